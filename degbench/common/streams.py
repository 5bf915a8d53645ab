"""Random streams that depend on the seed and a key, and never on cores or the order of jobs.

Keys are frozen: changing one changes results. Never build a key from a display label.
"""

from hashlib import sha256

import numpy as np


def create_stream(seed: int, *key: str | int) -> np.random.Generator:
    digest = int.from_bytes(sha256(repr(key).encode()).digest()[:16])
    return np.random.Generator(np.random.SFC64([seed, digest]))
