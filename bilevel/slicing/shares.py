"""Sharing a number of users among slices."""

import heapq
from collections.abc import Sequence


def share_users(total: int, proportions: Sequence[int]) -> list[int]:
    """One for each slice, the rest by Sainte-Laguë's rule. No slice shrinks as `total` grows."""
    counts = [1] * len(proportions)
    turns = sorted((1.5 / share, at) for at, share in enumerate(proportions))
    for _ in range(total - len(counts)):
        _, at = turns[0]
        counts[at] += 1
        heapq.heapreplace(turns, ((counts[at] + 0.5) / proportions[at], at))
    return counts
