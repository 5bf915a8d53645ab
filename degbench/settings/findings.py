"""The settings of gene-set tests, and of replications."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from degbench.settings.base import Settings, StringList

COLLECTION_NAMES = ("hallmark", "reactome")
MAX_FOREST_GENES = 60


def is_named_collection(entry: str) -> bool:
    return entry.lower() in COLLECTION_NAMES


class GeneSetSettings(Settings):
    """Which gene sets are tested in each contrast."""

    gene_sets: StringList = []
    """Test gene sets: hallmark, reactome, or a GMT file."""
    min_set_size: int = Field(1, ge=1)
    """Test only the sets with at least this many measured genes."""
    max_set_size: int | None = Field(None, ge=1)
    """Test only the sets with at most this many measured genes."""

    @field_validator("gene_sets")
    @classmethod
    def _merge_repeats(cls, entries: list[str]) -> list[str]:
        return list(dict.fromkeys(e.lower() if is_named_collection(e) else e for e in entries))

    @property
    def gene_set_files(self) -> list[str]:
        return [entry for entry in self.gene_sets if not is_named_collection(entry)]


class ReplicationSettings(Settings):
    """Contrasts of independent samples, combined by gene."""

    contrasts: StringList
    """Each as DATASET/CONTRAST, with its groups in the same order."""
    min_studies: int = Field(2, ge=1)
    """A gene replicates if it changes, in one direction, in at least this many of them."""
    forest_genes: StringList = Field([], max_length=MAX_FOREST_GENES)
    """The genes of the forest plot. By default, the strongest in each direction."""

    @model_validator(mode="after")
    def _check_count(self) -> Self:
        if len(set(self.contrasts)) < max(len(self.contrasts), 2):
            raise ValueError(f"it needs two or more different contrasts; got {self.contrasts}")
        if self.min_studies > len(self.contrasts):
            raise ValueError(
                f"'min_studies' is {self.min_studies}, but it has {len(self.contrasts)} contrasts"
            )
        return self


def _expand_list(value: Any) -> Any:
    return {"contrasts": value} if isinstance(value, list | str) else value


ReplicationBlock = Annotated[
    ReplicationSettings,
    BeforeValidator(_expand_list, json_schema_input_type=list[str] | ReplicationSettings),
]
