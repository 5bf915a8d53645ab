"""What a contrast tests: a difference of groups, a slope, or an interaction."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal, NamedTuple

import numpy as np
import pandas as pd

from degbench.common.arrays import Ints
from degbench.common.errors import InputError, format_list
from degbench.common.notes import Note
from degbench.design import covariates
from degbench.design.groups import build_factor
from degbench.methods.model.slope_ranges import split_amounts
from degbench.settings.contrast import ContrastSettings, InteractionSettings
from degbench.sources.fields import find_field

type DesignKind = Literal["groups", "slope", "interaction"]


class Arrangement(NamedTuple):
    """The groups and columns of the samples that are kept."""

    groups: Ints
    labels: tuple[str, ...]
    columns: pd.DataFrame
    """Main effects, if any, and then the tested columns."""
    effect: str
    """What a change is, such as `drug minus control`."""


class Hypothesis(ABC):
    kind: ClassVar[DesignKind]
    fields: dict[str, str]
    """Each tested field, with the setting that names it."""
    levels: Ints
    """For each candidate sample, its condition, or −1 if it is not compared."""
    block_level_count = 2
    """The conditions that a block of matched samples must have."""
    notes: list[Note]

    @abstractmethod
    def arrange_samples(self, levels: Ints) -> Arrangement:
        """`levels` are those of the kept samples, in ascending order."""

    @abstractmethod
    def describe_direction(self, sized_labels: list[str], effect: str) -> str: ...


class Groups(Hypothesis):
    kind = "groups"

    def __init__(self, samples: pd.DataFrame, settings: ContrastSettings, scope: str) -> None:
        self.field = find_field(samples, str(settings.by), "by")
        keyed = [(patterns, "groups") for patterns in settings.groups]
        keyed = keyed or [(settings.reference, "reference"), (settings.test, "test")]
        self.levels, self.labels, self.notes = build_factor(samples[self.field], keyed, scope)
        self.fields, self.block_level_count = {self.field: "by"}, len(keyed)

    def arrange_samples(self, levels: Ints) -> Arrangement:
        reference, *others = self.labels
        names = [f"{label} minus {reference}" for label in others]
        columns = pd.DataFrame(levels[:, None] == np.arange(1, len(self.labels)), columns=names)
        effect = names[0] if len(others) == 1 else f"the largest from {reference}"
        return Arrangement(levels, self.labels, columns, effect)

    def describe_direction(self, sized_labels: list[str], effect: str) -> str:
        reference, *others = sized_labels
        if len(others) == 1:
            change = f"{others[0]} minus {reference}"
            return f"Changes are test minus reference: {change}, by '{self.field}'"
        return (
            f"The F test has no direction, and its fold change is {effect}. It asks whether any "
            f"of {format_list(sized_labels)} differ, by '{self.field}'"
        )


class Interaction(Hypothesis):
    kind = "interaction"

    def __init__(
        self, samples: pd.DataFrame, first: Groups, settings: InteractionSettings, scope: str
    ) -> None:
        self.first, self.field = first, find_field(samples, settings.by, "interaction.by")
        keyed = [(settings.reference, "interaction.reference"), (settings.test, "interaction.test")]
        second, self.labels, notes = build_factor(samples[self.field], keyed, scope)
        self.levels = np.where(np.minimum(first.levels, second) < 0, -1, first.levels + 2 * second)
        self.fields, self.notes = first.fields | {self.field: "interaction.by"}, first.notes + notes

    def arrange_samples(self, levels: Ints) -> Arrangement:
        (reference, test), change = self.labels, " minus ".join(self.first.labels[::-1])
        effect = f"({change}) in {test} minus ({change}) in {reference}"
        names = [change, f"{test} minus {reference}", effect]
        columns = pd.DataFrame(np.transpose([levels % 2, levels // 2, levels == 3]), columns=names)
        labels = tuple(
            f"{group} in {level}" for level in self.labels for group in self.first.labels
        )
        return Arrangement(levels, labels, columns, effect)

    def describe_direction(self, sized_labels: list[str], effect: str) -> str:
        return (
            f"Changes are differences between two changes: {effect}. The groups are "
            f"{format_list(sized_labels)}, by '{self.first.field}' and '{self.field}'"
        )


class Slope(Hypothesis):
    kind = "slope"

    def __init__(self, samples: pd.DataFrame, name: str, settings: ContrastSettings) -> None:
        self.field = find_field(samples, name, "slope")
        cells, self.fields = samples[self.field], {self.field: "slope"}
        is_missing, self.notes = covariates.find_missing(
            cells, "numeric", settings.missing_covariates, "slope"
        )
        amounts, self.unit = covariates.parse_amounts(cells[~is_missing], "slope")
        self.levels = np.full(len(cells), -1)
        self.amounts, self.levels[~is_missing] = np.unique(amounts, return_inverse=True)

    def arrange_samples(self, levels: Ints) -> Arrangement:
        amounts = self.amounts[levels]
        if len(amounts) < 4 or not np.ptp(amounts):
            raise InputError(
                f"`slope` needs at least four samples and two values of '{self.field}', but there "
                f"are {len(amounts)} samples and {len(np.unique(amounts))} values."
            )
        groups = split_amounts(amounts)
        limits = (amounts[groups == group][[0, -1]] for group in range(groups.max() + 1))
        labels = tuple(" to ".join(dict.fromkeys(f"{x:.10g}" for x in pair)) for pair in limits)
        effect = f"per unit of {self.field}" + f" ({self.unit})" * bool(self.unit)
        return Arrangement(groups, labels, pd.DataFrame({self.field: amounts}), effect)

    def describe_direction(self, sized_labels: list[str], effect: str) -> str:
        return (
            f"Changes are slopes, {effect}: a positive one rises with it. Its ranges are "
            f"{format_list(sized_labels)}"
        )


def build_hypothesis(samples: pd.DataFrame, settings: ContrastSettings, scope: str) -> Hypothesis:
    """`samples` are those that satisfy `where`, which `scope` describes."""
    if settings.slope:
        return Slope(samples, settings.slope, settings)
    groups = Groups(samples, settings, scope)
    return (
        Interaction(samples, groups, settings.interaction, scope)
        if settings.interaction
        else groups
    )
