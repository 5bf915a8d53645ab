"""Permutations of two groups' labels. Each distinct split is stored once."""

from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np

from degbench.common.arrays import Bools, Ints


@dataclass(frozen=True)
class Permutations:
    splits: Bools
    """Distinct splits × samples, true for the test group."""
    split_indices: Ints
    """Each permutation's row of `splits`."""
    signs: Ints
    """−1 for a permutation that is the complement of its split."""
    enumerated: bool = False

    def __len__(self) -> int:
        return len(self.split_indices)

    @property
    def multiplicities(self) -> Ints:
        return np.bincount(self.split_indices)

    @property
    def observed_split(self) -> Ints:
        """The row of the split that has the test samples last, if there is one."""
        return np.flatnonzero((self.splits == np.sort(self.splits[0])).all(axis=1))

    @property
    def observed_fraction(self) -> float:
        return float(self.multiplicities[self.observed_split].sum() / len(self))

    def unfold(self) -> Permutations:
        """Return the same permutations, with each complement as a split of its own."""
        labels = self.splits[self.split_indices] ^ (self.signs < 0)[:, None]
        splits, indices = np.unique(labels, axis=0, return_inverse=True)
        return Permutations(splits, indices.ravel(), np.ones_like(self.signs), self.enumerated)

    @classmethod
    def from_labels(cls, labels: Bools, enumerated: bool = False) -> Permutations:
        """From permutations × samples, true for the test group."""
        is_complement = labels[:, 0] & (2 * labels[0].sum() == labels.shape[1])
        labels = labels ^ is_complement[:, None]
        packed = np.packbits(labels, axis=1)
        keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel()
        _, first_indices, split_indices = np.unique(keys, return_index=True, return_inverse=True)
        return cls(labels[first_indices], split_indices, np.where(is_complement, -1, 1), enumerated)

    @classmethod
    def from_random_labels(
        cls, sizes: tuple[int, ...], count: int, rng: np.random.Generator
    ) -> Permutations:
        """Return the observed labels and `count` − 1 permutations, drawn with replacement."""
        labels = np.tile(np.arange(sum(sizes)) >= sizes[0], (count, 1))
        labels[1:] = rng.permuted(labels[1:], axis=1)
        return cls.from_labels(labels)

    @classmethod
    def enumerate_or_sample(
        cls, sizes: tuple[int, ...], count: int, rng: np.random.Generator
    ) -> Permutations:
        """Return all permutations if they have at most `count` distinct splits, else a sample."""
        if comb(sum(sizes), sizes[1]) > count * (2 if sizes[0] == sizes[1] else 1):
            return cls.from_random_labels(sizes, count, rng)
        test_indices = np.array(list(combinations(range(sum(sizes)), sizes[1])))
        labels = np.zeros((len(test_indices), sum(sizes)), dtype=bool)
        np.put_along_axis(labels, test_indices, True, axis=1)
        return cls.from_labels(labels, enumerated=True)
