"""Match the members of gene sets to a contrast's genes."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from degbench.analysis.gene_rows import get_gene_names, select_genes
from degbench.analysis.model import ContrastModel
from degbench.common.arrays import Bools, Floats
from degbench.common.errors import InputError, format_list
from degbench.methods.sets.statistics import Membership
from degbench.settings.findings import GeneSetSettings
from degbench.sources.annotation.gene_info import get_gene_ids
from degbench.sources.dataset import SYMBOL_TOPIC, Dataset
from degbench.sources.gene_sets.collections import Collection

# Of a collection's genes or of the data set's, whichever are fewer.
_MIN_SHARED_FRACTION = 0.2
_MIN_GENES, _MAX_MISSING_FRACTION = 10, 0.2
_VERSION = re.compile(r"(?<=\d{6})\.\d+$")


type Texts = NDArray[np.object_]


@dataclass(frozen=True)
class MatchedSets:
    sets: pd.DataFrame
    """`set`, `size`, `listed`, `collection` and `description`."""
    genes: pd.Series
    """The genes' names, indexed by their columns among the tested probes."""
    membership: Membership
    """A set that is not tested has no genes here."""
    coverage: list[str]
    """A sentence for each collection, and one on any genes left out."""
    credits: list[str]


def _fold_ids(ids: Iterable[str]) -> list[str]:
    upper = map(str.upper, ids)
    return [_VERSION.sub("", text) if text.startswith("ENS") else text for text in upper]


def _index_aliases(dataset: Dataset) -> dict[str, int]:
    """Map each symbol, gene id and probe id, as it is and folded, to a probe that has it."""
    # A number may be a row number, which would match an unrelated Entrez id.
    probe_ids = dataset.probes.index.where(~dataset.probes.index.str.isdigit(), "")
    aliases: dict[str, int] = {}
    for column in (probe_ids, get_gene_ids(dataset.probes), dataset.probes["symbol"]):
        rows = np.flatnonzero(column != "")
        ids = column.array[rows].tolist()
        for keys in (_fold_ids(ids), ids):  # the fly's Dl and dl are two genes
            aliases.update(zip(keys, rows.tolist(), strict=True))
    return aliases


def _check_descriptions(collection: Collection, aliases: dict[str, int]) -> None:
    """Without its column of descriptions, a file would lose the first gene of each set."""
    sets = collection.sets
    cells = [
        item.description
        for item, key in zip(sets, _fold_ids(item.description for item in sets), strict=True)
        if key in aliases and item.description not in item.members and key not in item.name.upper()
    ]
    if 2 * len(cells) > len(sets):
        raise InputError(
            f"{collection.name} has genes ({format_list(cells, 3)}) in its second column, where a "
            "GMT file has descriptions. Insert a column there; it may be blank."
        )


def _check_overlap(
    collection: Collection, members: Texts, found_count: int, names: pd.Series, dataset: Dataset
) -> None:
    if found_count >= _MIN_SHARED_FRACTION * min(len(members), names.nunique()) and found_count:
        return
    remedy = "Use sets of this organism, with the data set's kind of id."
    if not (dataset.probes["symbol"] != "").any():
        remedy = (
            "The data set has no symbols: give `annotation` or, for Entrez or Ensembl ids, "
            "`organism`; or use sets with its kind of id."
        )
        causes = (n.text for n in dataset.notes if n.topic == SYMBOL_TOPIC and n.warning)
        remedy += "".join(f" {SYMBOL_TOPIC}: {cause}" for cause in causes)
    raise InputError(
        f"`gene_sets`: the data set has only {found_count:,} of the {len(members):,} genes of "
        f"{collection.name}. They have ids such as {format_list(members[:3])}, and its genes "
        f"{format_list(names[names != ''].unique()[:3])}. {remedy}"
    )


def _describe_species(collection: Collection, members: Texts, symbols: Texts) -> str:
    """`symbols` are those of the data set that `members` matched.

    Mouse and rat genes mostly have their human orthologue's symbol, in another case.
    """
    pairs = zip(members, symbols, strict=True)
    if 2 * sum(a != b and a.upper() == b.upper() for a, b in pairs) <= len(members):
        return ""
    subject = "These sets are human" if collection.credit else "The symbols differ in case"
    return f" {subject}, so genes were matched by name, which only approximates orthology."


def _select_usable(values: Floats) -> tuple[Bools, list[str]]:
    """Take the complete rows or, if most are incomplete, those with few missing values."""
    fractions, texts = np.isnan(values).mean(axis=0), []
    limit = 0 if np.median(fractions) == 0 else _MAX_MISSING_FRACTION
    if limit:
        texts.append(f"A gene's mean took the place of missing values, up to {limit:.0%} of them.")
    if count := np.count_nonzero(fractions > limit):
        texts.append(f"Rows left out for their missing values: {count:,}.")
    return fractions <= limit, texts


def match_sets(
    collections: Sequence[Collection], model: ContrastModel, settings: GeneSetSettings
) -> MatchedSets:
    """Raises `InputError` for a collection that shares few ids with the data set."""
    dataset, names = model.dataset, get_gene_names(model.dataset.probes)
    aliases, lookups = _index_aliases(dataset), []
    for collection in collections:
        _check_descriptions(collection, aliases)
        listed = np.fromiter(chain.from_iterable(item.members for item in collection.sets), object)
        codes, members = pd.factorize(listed)
        probes = np.array(
            [
                aliases.get(a, aliases.get(b, -1))
                for a, b in zip(members, _fold_ids(members), strict=True)
            ]
        )
        _check_overlap(collection, members, int((probes >= 0).sum()), names, dataset)
        lookups.append((codes, members, probes))
    # A row without a symbol counts as a gene if a set lists its id.
    is_listed = np.isin(np.arange(len(names)), np.concatenate([item[-1] for item in lookups]))
    names = names.mask((names == "") & is_listed, names.index.array)
    is_usable, omissions = _select_usable(model.selection.values)
    genes = select_genes(model, names, is_usable)["symbol"].drop_duplicates()
    if len(genes) < _MIN_GENES:
        raise InputError(
            f"`gene_sets` needs {_MIN_GENES} tested genes, and there are {len(genes)}. "
            f"{' '.join(omissions)}".strip()
        )
    columns = np.append(pd.Index(genes).get_indexer(names), -1)
    matrices, coverage = [], []
    for collection, (codes, members, probes) in zip(collections, lookups, strict=True):
        lengths, indices = [len(item.members) for item in collection.sets], columns[probes]
        pairs = np.array([np.repeat(np.arange(len(lengths)), lengths), indices[codes]])
        rows, cells = pairs[:, pairs[1] >= 0]
        matrix = csr_array((np.ones(len(rows)), (rows, cells)), (len(lengths), len(genes)))
        matrices.append(matrix.sign())
        text = f"Of the {len(members):,} genes of {collection.name}, {(indices >= 0).sum():,} were"
        symbols = names.array[probes[probes >= 0]].to_numpy()
        coverage.append(
            f"{text} measured.{_describe_species(collection, members[probes >= 0], symbols)}"
        )
    coverage += omissions
    membership = vstack(matrices, "csr")
    sets = pd.DataFrame(
        [(s.name, len(s.members), c.name, s.description) for c in collections for s in c.sets],
        columns=["set", "listed", "collection", "description"],
    )
    sets.insert(1, "size", sizes := np.diff(membership.indptr))
    is_tested = (sizes >= settings.min_set_size) & (sizes <= (settings.max_set_size or np.inf))
    if not is_tested.any():
        raise InputError(
            f"`gene_sets`: no set can be tested. They have {sizes.min():,} to {sizes.max():,} "
            f"measured genes; see `min_set_size` and `max_set_size`. {' '.join(coverage)}"
        )
    membership.data *= np.repeat(is_tested, sizes)
    membership.eliminate_zeros()
    credits = [collection.credit for collection in collections if collection.credit]
    return MatchedSets(sets, genes, membership, coverage, credits)
