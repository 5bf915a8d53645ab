"""The settings of calibration, and the names of its stages and outputs."""

from pydantic import Field

from degbench.settings.base import Settings
from degbench.settings.studies import FoldChanges, Fraction, GeneCount, Sizes

STAGES = ("errors", "power")
CALIBRATION_TABLES = ("calibration", "error_rates", "power", "sample_sizes", "depth", "verdicts")
CALIBRATION_PLOTS = ("calibration_errors", "calibration_power")


class CalibrationSettings(Settings):
    """The simulation of each method on each contrast's own noise."""

    enabled: bool = True
    draws: int = Field(300, ge=200, le=100_000)
    """Draws from each null."""
    power_draws: int = Field(20, ge=2, le=100_000)
    """Draws for each size and kind of gene."""
    genes: GeneCount = 1500
    """Genes per draw, sampled anew each time."""
    fold_changes: FoldChanges = [1.5, 2, 4]
    """The planted genes take these in equal shares. The advice is for the middle one."""
    planted_share: float = Field(0.1, ge=0.01, le=0.5)
    sizes: Sizes = Field([3, 4, 6, 9, 14, 22, 35, 60, 100], min_length=2)
    """The samples per group at which power is simulated."""
    target_power: Fraction = 0.8
