"""Splits of stretches of rows: the past trains and the future tests."""

from itertools import pairwise
from typing import Protocol

import numpy as np

from ..model.encoding import Targets
from ..model.source import Array


class InOrder(Protocol):
    def with_targets(self, targets: Targets) -> tuple[Array, Array, Array]:
        """The samples whose targets are all known, and the times of each one's first and last."""


def split_in_order(
    source: InOrder, targets: Targets, validation: float, test: float
) -> list[Array]:
    """No target value is in two parts."""
    samples, firsts, lasts = source.with_targets(targets)
    first_test = len(samples) - round(test * len(samples))
    places = [0, first_test - round(validation * len(samples)), first_test, len(samples)]
    cuts = np.append(np.sort(firsts), np.inf)[places]
    return [samples[(firsts >= start) & (lasts < end)] for start, end in pairwise(cuts)]
