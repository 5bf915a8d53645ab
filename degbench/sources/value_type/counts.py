"""Recognise sequencing counts, and the normalised values that are derived from them."""

import re
from dataclasses import replace

import numpy as np

from degbench.common.arrays import Floats
from degbench.common.distributions import subsample_rows
from degbench.sources.counts.names import NOT_NORMALIZED, find_normalized_unit, is_count_name
from degbench.sources.dataset import Dataset, ValueType
from degbench.sources.value_type.declared import find_quote

COUNT_ADVICE = (
    "Give the study's GEO accession as `source`, which fetches its counts, or give a table of "
    "counts with a sample sheet."
)
_ARRAY_PROBE = r".*_[as]t|AFFX.*|ILMN_\d+|A_\d+_P\d+"
_SEQUENCED_FEATURE = r"ENS[A-Z]*[GT]\d+.*"
_ESTIMATED_COUNTS = re.compile(r"(?i)num[ _.]?reads|(expected|est)[ _.]?count|merged\.\w+_counts")
_DECLARED_UNIT = r"\b([FR]PKM|TPM|CPM|normali[sz]ed (read |gene )?counts)"
_COUNT_NAME = re.compile(r"(?<![a-z])((raw|read|est|expected|num)?counts?|(num)?reads|umis?)\b")
_DECLARED_COUNTS = r"\b(raw|read|estimated|expected|UMI|barcode|tag)[ _]counts?\b"
_ABUNDANCE_UNIT = r"(?i)[fr]pkm|[tc]pms?"
_RAW_LABEL = r"(?i)raw|norm(?![a-z])|counts?.(and.)?([fr]pkm|[tc]pm)|pk?m.*count"
_MIN_ROW_COUNT, _MIN_CERTAIN_ROW_COUNT = 60, 500


def _compute_noise_profile(rows: Floats) -> tuple[Floats, Floats] | None:
    """Return the squared CV of Poisson noise and the observed one, from weak to strong rows."""
    rows = rows[(rows > 0).all(axis=1)]
    if len(rows) < _MIN_ROW_COUNT or rows.shape[1] < 4:
        return None
    logs = np.log(rows)
    depths = np.exp(np.median(logs - logs.mean(axis=1, keepdims=True), axis=0))
    scaled = rows / depths
    means = scaled.mean(axis=1)
    # Medians are robust to changed genes. This is the median of a sample variance over its mean.
    median_bias = (1 - 2 / (9 * (rows.shape[1] - 1))) ** 3
    squared_cv = scaled.var(axis=1, ddof=1) / means**2 / median_bias
    bins = np.array_split(np.argsort(means), np.clip(len(rows) // 50, 3, 10))
    poisson = np.array([np.median(1 / means[indices]) for indices in bins]) * np.mean(1 / depths)
    observed = np.array([np.median(squared_cv[indices]) for indices in bins])
    return (poisson, observed) if observed.all() else None


def _has_poisson_noise(rows: Floats) -> bool:
    """Whether variance = mean + φ·mean² throughout, with a substantial first term.

    For counts, that term's coefficient is 1. For intensities, it depends on arbitrary units.
    """
    if not (profile := _compute_noise_profile(rows)):
        return False
    poisson, observed = profile
    terms = np.column_stack([poisson, np.ones_like(poisson)]) / observed[:, None]
    weights = np.linalg.lstsq(terms, np.ones_like(poisson), rcond=None)[0]
    is_good_fit = np.abs(terms @ weights - 1).max() < 0.25
    return bool(is_good_fit and 0.7 < weights[0] < 1.5 and terms[0, 0] > 0.25)


def has_count_distribution(dataset: Dataset) -> bool:
    """Whether whole numbers are counts by their values alone, whatever their ids and names."""
    rows = subsample_rows(dataset.values, 500_000)
    ones, fives = (np.mean(rows == count) for count in (1, 5))
    # Above a floor, rounded intensities are evenly frequent.
    if np.mean(rows == 0) > 0.01 and ones > max(0.01, 10 / rows.size, 1.5 * fives):
        return True
    return len(dataset.probes) >= _MIN_CERTAIN_ROW_COUNT and _has_poisson_noise(rows)


def _has_ensembl_ids(dataset: Dataset) -> bool:
    return bool(dataset.probes.index.str.fullmatch(_SEQUENCED_FEATURE).any())


def _list_labels(dataset: Dataset) -> list[str]:
    """What the values are called: by their column in a per-sample file, or else by their file."""
    description = dataset.description
    return [description.quantity, *(file.name for file in description.files[:1])]


def find_abundance_unit(dataset: Dataset) -> str:
    """FPKM, TPM or the like, if the labels or else the metadata name one."""
    units = [*map(find_normalized_unit, _list_labels(dataset)), _find_declared_unit(dataset)]
    return next((unit for unit in units if re.fullmatch(_ABUNDANCE_UNIT, unit)), "")


def _find_declared_unit(dataset: Dataset) -> str:
    processing = tuple(NOT_NORMALIZED.sub(" ", text) for text in dataset.description.processing)
    return find_quote(replace(dataset.description, processing=processing), _DECLARED_UNIT)


def is_mostly_whole(values: Floats) -> bool:
    """Estimated counts are, and normalised values are not, whatever their names suggest."""
    positive = values[values > 0]
    return not positive.size or bool(np.mean(positive % 1 == 0) > 0.3)


def _compute_whole_fraction(rows: Floats) -> float:
    """Among the small positive values; 0 if there are few."""
    small = rows[(rows > np.nanmin(rows)) & (rows < 100)]
    return float(np.mean(small % 1 == 0)) if small.size > 50 else 0


def _find_normalized_evidence(dataset: Dataset, rows: Floats, is_whole: bool) -> str:
    """The evidence that rules out counts."""
    sums = np.nansum(dataset.values, axis=0)
    # Rounding and filtering lower the sums. Counts that were subsampled have exact ones.
    tolerance = 0.02 if np.any(rows == 0) else 0.001
    is_subsampled = is_whole and (len(sums) < 2 or not np.ptp(sums))
    if np.all(abs(sums / 1e6 - 1) < tolerance) and not is_subsampled:
        return "each sample sums to a million, as TPM and CPM do"
    quantity, *file_names = _list_labels(dataset)
    units = [find_normalized_unit(name) for name in dataset.samples.index]
    is_like_counts = is_mostly_whole(rows)  # `Tpm` is also a cell type, and `norm` is normal tissue
    if all(units) and re.fullmatch(_ABUNDANCE_UNIT, units[0]) and not is_like_counts:
        return f"the names of the samples say '{units[0]}'"
    if is_count_name(quantity) and (is_whole or _ESTIMATED_COUNTS.search(quantity)):
        return ""
    for label in (quantity, *file_names):
        unit = find_normalized_unit(label)
        if not unit or (is_like_counts and re.search(_RAW_LABEL, label)):
            continue
        # Arrays are normalised too.
        if re.fullmatch(_ABUNDANCE_UNIT, unit) or _is_from_sequencing(dataset, rows):
            return f"'{label}' names normalised values"
    return ""


def _is_from_sequencing(dataset: Dataset, rows: Floats) -> bool:
    description = dataset.description
    if description.is_sequencing or description.quantity:
        return True
    is_named = any(re.search(r"(?i)counts?(?![a-z])", label) for label in _list_labels(dataset))
    return bool(np.mean(rows == 0) > 0.01 and (is_named or _has_ensembl_ids(dataset)))


def _find_estimate_evidence(dataset: Dataset, rows: Floats) -> str:
    """The evidence that fractional values are counts, for which no setting is needed."""
    if label := next(filter(_ESTIMATED_COUNTS.search, _list_labels(dataset)), ""):
        return f"'{label}' names estimated counts"
    if (fraction := _compute_whole_fraction(rows)) > 0.3 and _is_from_sequencing(dataset, rows):
        return f"they are from sequencing, and {fraction:.0%} of those below 100 are whole numbers"
    return ""


def _find_grouped_count(values: Floats) -> float | None:
    """A value such as 1.234, if all fractions may be counts of 1,000 or more with a separator."""
    if np.nanmax(values) >= 1000 or not (fractions := values[values % 1 > 0]).size:
        return None
    is_grouped = fractions.min() > 1 and np.allclose(fractions, fractions.round(3), 0, 1e-9)
    has_three_digits = not np.allclose(fractions, fractions.round(2), 0, 1e-9)
    return float(fractions[0]) if is_grouped and has_three_digits else None


def _find_certain_evidence(dataset: Dataset, rows: Floats) -> str:
    """The evidence that whole numbers are counts, for which no setting is needed."""
    zeros, ones = (np.mean(rows == count) for count in (0, 1))
    if dataset.description.is_sequencing:
        return "GEO describes the study as sequencing"
    if dataset.description.quantity:
        return f"they were read as '{dataset.description.quantity}'"
    if _has_ensembl_ids(dataset):
        return "its row ids are those of read-counting tools"
    if zeros > 0.01 and ones > max(0.01, 10 / rows.size):  # floored intensities have few ones
        return f"{zeros:.0%} of them are 0 and {ones:.1%} are 1"
    if len(dataset.probes) >= _MIN_CERTAIN_ROW_COUNT and _has_poisson_noise(rows):
        return "their variance follows their mean as that of counts does"
    return ""


def _find_likely_evidence(dataset: Dataset, rows: Floats, is_whole: bool) -> str:
    names = [*dataset.samples.index, *(file.name for file in dataset.description.files[:1])]
    quote = find_quote(dataset.description, _DECLARED_COUNTS)
    quote = quote or next((n for n in names if _COUNT_NAME.search(n.lower().replace("_", " "))), "")
    if is_whole and quote:
        return f"they are whole numbers, and '{quote}' names counts"
    if not is_whole and (whole_fraction := _compute_whole_fraction(rows)) > 0.3:
        return f"{whole_fraction:.0%} of those below 100 are whole numbers, as estimated counts are"
    if (is_whole or quote or np.mean(rows == 0) > 0.001) and _has_poisson_noise(rows):
        return "their variance follows their mean as that of counts does"
    if is_whole and len(dataset.probes) < _MIN_CERTAIN_ROW_COUNT and np.nanquantile(rows, 0.1) < 10:
        profile = _compute_noise_profile(rows)
        if not profile or profile[1][0] > 0.7 * profile[0][0]:  # counts vary at least as Poisson
            return "they are whole numbers, many below 10, in too few rows to judge their noise"
    return ""


def is_from_arrays(dataset: Dataset) -> bool:
    description = dataset.description
    if description.value_type:
        return True
    if description.is_sequencing or find_quote(description, _DECLARED_COUNTS):
        return False
    has_array_probes = dataset.probes.index[:2000].str.fullmatch(_ARRAY_PROBE).mean() > 0.5
    return bool(description.platform or has_array_probes)


def _classify_fractional_values(dataset: Dataset, rows: Floats) -> ValueType | None:
    """For sequencing data with no sign of being counts. FPKM has no sure sign either."""
    if not _is_from_sequencing(dataset, rows):
        return None
    sums = np.nansum(dataset.values, axis=0)
    description, is_named = dataset.description, any(map(is_count_name, _list_labels(dataset)))
    if not is_named and (quote := _find_declared_unit(dataset)):
        evidence = f"the metadata say '{quote}'"
    elif len(sums) > 2 and np.ptp(sums) < 0.02 * sums.mean():
        evidence = "the samples have nearly equal sums"
    elif not (is_named or description.is_sequencing or description.quantity):
        # Arrays and proteomes can have Ensembl ids and zeros too.
        return ValueType(
            warning="The values are fractional, and are taken as intensities. If they are "
            "estimated counts, set `scale: counts`; if TPM or FPKM, say so in the file's name."
        )
    else:
        conflict = (
            "the values are fractional, and may be estimated counts or normalised values. For "
            "counts set `scale: counts`, and for FPKM, TPM and the like `scale: linear`"
        )
        return ValueType("linear", conflict, is_normalized_abundance=True)
    evidence = f"They are normalised sequencing values: {evidence}."
    return ValueType("linear", evidence=evidence, is_normalized_abundance=True)


def detect_counts(dataset: Dataset) -> ValueType | None:
    """Likely counts have a conflict. Other whole numbers have only a warning, and no scale."""
    if is_from_arrays(dataset):
        return None
    rows = subsample_rows(dataset.values, 500_000)
    if np.isnan(rows).all() or np.nanmin(rows) < 0:
        return None
    is_whole = not np.any(np.floor(rows) < rows)
    if not is_whole and np.nanmax(rows) < 100:  # logarithms, or fractions
        return None
    if evidence := _find_normalized_evidence(dataset, rows, is_whole):
        evidence = f"They are normalised sequencing values, not counts: {evidence}."
        is_certain = not is_whole or np.allclose(np.nansum(dataset.values, axis=0), 1e6, 0.02)
        return ValueType(
            "linear", evidence=evidence, rules_out_counts=is_certain, is_normalized_abundance=True
        )
    if is_whole and (evidence := _find_certain_evidence(dataset, rows)):
        evidence = f"They are sequencing counts: all are whole numbers, and {evidence}."
        return ValueType("counts", evidence=evidence)
    if not is_whole and (evidence := _find_estimate_evidence(dataset, rows)):
        if example := _find_grouped_count(dataset.values):
            conflict = (
                f"none reaches 1000, and '{example:.3f}' may have a thousands separator. Save the "
                "file without separators or, if these are fractional counts, set `scale: counts`"
            )
            return ValueType("counts", conflict)
        return ValueType("counts", evidence=f"They are sequencing counts: {evidence}.")
    fractional = None if is_whole else _classify_fractional_values(dataset, rows)
    if fractional and fractional.scale and not fractional.conflict:
        return fractional
    if evidence := _find_likely_evidence(dataset, rows, is_whole):
        conflict = (
            f"the values look like read counts: {evidence}. If they are, set `scale: counts`; "
            "if they are intensities or normalised values, set `scale: linear`"
        )
        return ValueType(
            "counts", conflict, is_normalized_abundance=bool(fractional and fractional.scale)
        )
    warning = (
        "All values are whole numbers, and are taken as rounded intensities. If they are read "
        "counts, set `scale: counts`."
    )
    return ValueType(warning=warning) if is_whole else fractional
