"""The reference cases for counts."""

import json
from functools import cache, cached_property

import numpy as np
import pandas as pd

from degbench.methods.model.linear_model import LinearModel
from degbench.methods.model.spec import MethodOptions, ModelSpec
from tests.support import DATA

COVARIATES = {
    "cornea_3v3": [],
    "endometrium_age": ["age"],
    "mammary_stage": ["stage"],
    "pickrell_40v29": [],
}


class Case:
    def __init__(self, name):
        self.directory, self.covariates = DATA / "counts" / name, COVARIATES[name]
        self.input, self.expected = self.read_table("input"), self.read_table("expected")
        self.samples = self.read_table("samples", "").sort_values("group", kind="stable")
        self.kept = self.input.index[self.read_table("filter")["keep_design"].astype(bool)]
        self.rows = self.kept.get_indexer(self.expected.index)
        """The genes of `expected`, among those of `spec`."""
        self.hyperparameters = json.loads((self.directory / "hyperparameters.json").read_bytes())

    def read_table(self, name, suffix=".gz"):
        path = self.directory / f"{name}.tsv{suffix}"
        return pd.read_csv(path, sep="\t", index_col=0, dtype={"gene": str})

    @cached_property
    def spec(self):
        groups, covariates = (self.samples["group"] == "B").to_numpy(int), None
        if self.covariates:
            columns = pd.get_dummies(self.samples[self.covariates], drop_first=True)
            covariates = columns.to_numpy(float)
        counts = np.array(self.input.loc[self.kept, self.samples.index].T, float, order="C")
        model = LinearModel.from_groups(groups, covariates)
        return ModelSpec.from_counts(counts, model, MethodOptions())


load_case = cache(Case)
