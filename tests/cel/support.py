"""Constants that the CEL tests share."""

from tests.cel_builders import Chip
from tests.support import SHARED

CHIP = Chip()
CHANGES = {f"{index}_at": (-2, 2)[index % 2] for index in range(10)}
NAMES = [f"GSM{number}_liver.CEL.gz" for number in (1, 12, 123, 2, 3, 4)]
GROUPS = {"by": "group", "reference": "a", "test": "b"}
HGFOCUS = SHARED / "data/cel/hgfocus-study"
REFERENCE = SHARED / "reference/rma"
