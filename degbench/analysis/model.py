"""A contrast's design and values, and the `ModelSpec` that they define."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from degbench.analysis.file_names import get_change_column
from degbench.common.arrays import Bools, Floats
from degbench.common.errors import InputError, MethodError, format_list
from degbench.common.notes import Note
from degbench.design.builder import Design, build_design
from degbench.methods.model.spec import MethodOptions, ModelSpec
from degbench.methods.model.structure import fit_structure
from degbench.preprocessing.dataset import PreprocessedDataset
from degbench.preprocessing.selection import ContrastValues, select_values
from degbench.quality.arrays import flag_arrays, tabulate_quality
from degbench.quality.flags import flag_samples
from degbench.quality.libraries import flag_libraries
from degbench.quality.replicates import check_independence, find_copies
from degbench.settings.contrast import AnalysisSettings, ContrastSettings, Normalization
from degbench.sources.annotation.controls import find_control_probes
from degbench.sources.dataset import REPEAT_SEPARATOR, Dataset, RowName, update_dataset


@dataclass(frozen=True)
class ContrastModel:
    dataset: Dataset
    """Without its values, which halves the memory that a large contrast holds."""
    design: Design
    selection: ContrastValues
    settings: ContrastSettings
    analysis: AnalysisSettings

    @classmethod
    def from_dataset(
        cls,
        data: PreprocessedDataset,
        settings: ContrastSettings,
        analysis: AnalysisSettings,
        is_reported: bool = True,
    ) -> Self:
        """Unless `is_reported`, skip what only adds notes or refusals and changes no value."""
        samples = data.dataset.samples
        design = build_design(samples, settings)
        selection = select_values(data, design, settings.min_expression, is_reported)
        notes = []
        if data.dataset.preprocessing.technical_replicates.lower() != "none":
            ids = samples.index[design.sample_indices]
            found = find_copies(selection.values, design.group, data.dataset.row_name == "gene")
            if sets := [ids[members] for members in found]:
                del selection
                copies = tuple(sample for members in sets for sample in members[1:])
                design = build_design(samples, settings, copies)
                selection = select_values(data, design, settings.min_expression, is_reported)
                text = (
                    "Of samples with nearly identical values, only the first was kept. They are: "
                    f"{format_list(map(' = '.join, sets))}. `technical_replicates: none` keeps all."
                )
                notes.append(Note("Duplicates", text, True, copies))
        if is_reported and data.dataset.preprocessing.technical_replicates.lower() == "auto":
            check_independence(selection, samples.iloc[design.sample_indices], design)
        dataset = update_dataset(data.dataset, notes, values=np.empty((0, 0)))
        return cls(dataset, design, selection, settings, analysis)

    @cached_property
    def is_control(self) -> Bools:
        """For each probe of the data set, whether it checks the array and measures no gene."""
        return find_control_probes(self.dataset.probes.index)

    @cached_property
    def is_gene(self) -> Bools:
        """For each tested probe, whether its call counts as a finding."""
        return ~self.is_control[self.selection.tested]

    @cached_property
    def blank_groups(self) -> pd.Series:
        """By row number of the probe: the groups without a value, where another mostly has one."""
        names = np.full(self.spec.gene_count, "", object)
        counts = [np.isfinite(part[0]).sum(axis=0) for part in self.spec.group_values]
        sizes = self.design.model.group_sizes
        is_present = np.any([2 * n > size for n, size in zip(counts, sizes, strict=True)], axis=0)
        for label, count in zip(self.design.labels, counts, strict=True):
            names[is_present & (count == 0)] += f"{REPEAT_SEPARATOR}{label}"
        table = pd.Series(names, np.flatnonzero(self.selection.tested))[names != ""]
        return table.astype("str").str.removeprefix(REPEAT_SEPARATOR)

    @property
    def normalization(self) -> Normalization:
        """The setting `normalize`, or `none` where `auto` kept the values."""
        setting, offsets = self.dataset.preprocessing.normalize, self.selection.offsets
        is_aligned = not offsets.empty and offsets["removed"].all()
        return "none" if setting == "auto" and not is_aligned else setting

    @property
    def row_name(self) -> RowName:
        return self.dataset.row_name

    @property
    def change_column(self) -> str:
        return get_change_column(self.selection.is_logged)

    @property
    def tested_probes(self) -> pd.Index:
        return self.dataset.probes.index[self.selection.tested]

    @property
    def samples(self) -> pd.DataFrame:
        return self.dataset.samples.iloc[self.design.sample_indices]

    @cached_property
    def array_quality(self) -> pd.DataFrame:
        return tabulate_quality(self.dataset.description.arrays, self.samples)

    @cached_property
    def spec(self) -> ModelSpec:
        model, analysis = self.design.model, self.analysis
        threshold, is_logged = self.settings.treat_threshold, self.selection.is_logged
        options = MethodOptions(
            analysis.permutations, analysis.seed, threshold, is_logged=is_logged
        )
        try:
            model = fit_structure(self.selection.values, model, bool(self.design.random_field))
        except MethodError as error:
            raise InputError(f"`adjust_for`: for '{self.design.random_field}', {error}.") from None
        return ModelSpec.from_matrix(self.selection.values, model, options, self.selection.counts)

    @cached_property
    def notes(self) -> list[Note]:
        """The decisions so far, and the sample flags."""
        flags = flag_samples(self.selection.values, self.dataset.samples, self.design)
        return [
            *self.dataset.notes,
            *self.design.notes,
            *self.selection.notes,
            *self._describe_blocks(),
            *flag_libraries(self.selection.libraries, self.design),
            *flags,
            *flag_arrays(self.array_quality, self.design.group),
            *self._describe_probes(),
        ]

    def _describe_blocks(self) -> Iterator[Note]:
        if (correlation := self.spec.model.correlation) is not None:
            text = f"The correlation within '{self.design.random_field}' is {correlation:.3f}."
            yield Note("Random block", text)

    def _describe_probes(self) -> Iterator[Note]:
        if count := self.is_control.sum():
            text = f"{count:,} were not counted as findings. They are listed last, as `control`."
            yield Note("Control probes", text)
        if len(blank := self.dataset.probes.iloc[self.blank_groups.index]):
            names = blank["symbol"].where(blank["symbol"] != "", blank.index)
            text = (
                f"{len(blank):,} {self.row_name}s have no value in one whole group, but do in "
                f"another: {format_list(names)}. They may be switched off there, which no test can "
                "show. The column `blank_in` names the group."
            )
            yield Note("Blank in one group", text, warning=True)

    def tabulate_values(self, values: Floats, probes: pd.Index | None = None) -> pd.DataFrame:
        """Tabulate `values`, which are samples × tested probes, for `probes` or for all."""
        rows = slice(None) if probes is None else self.tested_probes.get_indexer(probes)
        table = pd.DataFrame(values[:, rows].T, columns=self.samples.index, copy=False)
        table.insert(0, "probe", self.tested_probes[rows], allow_duplicates=True)
        return table
