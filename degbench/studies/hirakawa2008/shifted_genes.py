"""The data model that both simulations of Hirakawa et al. 2008 use."""

import numpy as np

from degbench.methods.model.spec import ModelSpec
from degbench.settings.studies import ShiftedGenesSettings
from degbench.studies.loop import Draw, Study, build_grid
from degbench.studies.records import Cell

PANEL_TITLE = "N = {size}, s = {changed}"


class ShiftedGenesStudy[SettingsT: ShiftedGenesSettings](Study[SettingsT]):
    factor_keys = ("model", "changed", "size")
    requires_p_values = False

    def list_cells(self) -> list[Cell]:
        settings = self.settings
        return build_grid(model=settings.models, changed=settings.changed, size=settings.sizes)

    def draw_data(self, cell: Cell, rng: np.random.Generator) -> Draw:
        settings, changed_count = self.settings, cell["changed"]
        values = rng.standard_normal((2, cell["size"], settings.genes))
        spread = settings.spread if cell["model"] == "random" else 0
        values *= abs(rng.normal(settings.sd, spread, settings.genes))
        values[1, :, :changed_count] += rng.normal(settings.shift, settings.spread, changed_count)
        spec = self.reseed_spec(ModelSpec.from_groups(*values), rng)
        return Draw(spec, np.arange(settings.genes) < changed_count)

    def describe_design(self) -> str:
        return (
            f"{self.settings.genes:,} Gaussian genes, of which s are shifted by about"
            f" {self.settings.shift:g}; N samples per group; a standard deviation of"
            f" {self.settings.sd:g}, constant or drawn per gene;"
            f" {self.settings.describe_replicates()}."
        )
