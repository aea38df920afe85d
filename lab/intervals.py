"""An interval for a difference that is paired by case."""

from collections.abc import Sequence

import numpy as np

CONFIDENCE = 0.95
# Unrounded, 0.1 + 0.2 - 0.3 would exclude zero.
DECIMALS = 12
_MOST_SUBSETS = 4095


def paired_interval(differences: Sequence[float]) -> tuple[float, float] | None:
    """For the mean of one difference per case: the values that a sign-flip test would not reject.

    Those lie between two order statistics of the means of the cases' subsets. Repeats of a case count once, and the
    test is exact for equal arms however few or lumpy the scores are. Below six cases there is no such interval.
    """
    cases = len(differences)
    if 2**cases - 1 <= _MOST_SUBSETS:
        members = (np.arange(1, 2**cases)[:, None] >> np.arange(cases)) & 1
    else:
        # NumPy promises that this generator's stream never changes, so a ledger always gives the same interval.
        members = np.random.RandomState(0).randint(0, 2, (_MOST_SUBSETS, cases), dtype=np.int8)
        members = members[members.any(axis=1)]
    beyond = int((len(members) + 1) * (1 - CONFIDENCE) / 2)
    if not beyond:
        return None
    means = np.sort(members @ np.array(differences, dtype=float) / members.sum(axis=1)).round(DECIMALS)
    return float(means[beyond - 1]) + 0.0, float(means[-beyond]) + 0.0
