"""Rules that share a cell's sub-channels and watts among its slices."""

import numpy as np

from bilevel.slicing import Cell, SlicingProblem
from bilevel.slicing.formulas import subchannel_rates_mbps
from bilevel.slicing.repair import affordable_subchannels
from bilevel.variables import UNASSIGNED, Floats, Integers
from solvers.rules.rule import Rule


def subchannel_counts(cell: Cell, weights: Floats) -> Integers:
    """Share out the sub-channels that the power can pay for, by largest remainder."""
    total = affordable_subchannels(cell)
    quotas = total * weights / weights.sum()
    counts = quotas.astype(np.int64)
    counts[np.argsort(counts - quotas, kind="stable")[: total - counts.sum()]] += 1
    return counts


def leader_row(cell: Cell, owners: Integers, power_weights: Floats) -> Floats:
    """The decision that gives sub-channel k to `owners[k]` and all watts by these weights."""
    return np.concatenate([owners, power_weights / (power_weights.sum() or 1) * cell.total_power_w])


def _split_in_blocks(problem: SlicingProblem, weights: Floats) -> Floats:
    blocks = np.repeat(np.arange(problem.slice_count), subchannel_counts(problem.cell, weights))
    owners = np.full(problem.subchannel_count, UNASSIGNED)
    owners[: len(blocks)] = blocks
    return leader_row(problem.cell, owners, weights)


class Equal(Rule):
    """The same number of neighbouring sub-channels, and the same power, for every slice."""

    name = "equal"
    accepts = (SlicingProblem,)

    def decide(self, problem: SlicingProblem, rng: np.random.Generator) -> Floats:
        return _split_in_blocks(problem, np.ones(problem.slice_count))


class Demand(Rule):
    """Neighbouring sub-channels and power in proportion to each slice's summed desired rate."""

    name = "demand"
    accepts = (SlicingProblem,)

    def decide(self, problem: SlicingProblem, rng: np.random.Generator) -> Floats:
        demand_mbps = np.add.reduceat(problem.cell.desired_rate_mbps, problem.cell.first_user[:-1])
        return _split_in_blocks(problem, demand_mbps)


class MaxRate(Rule):
    """Each sub-channel to the slice with the highest price × rate, and power by count."""

    name = "max-rate"
    accepts = (SlicingProblem,)

    def decide(self, problem: SlicingProblem, rng: np.random.Generator) -> Floats:
        users = best_paying_users(problem)
        owners = np.where(users >= 0, problem.slice_of_user[users], UNASSIGNED)
        counts = np.bincount(owners[users >= 0], minlength=problem.slice_count)
        return leader_row(problem.cell, owners, counts.astype(float))


def best_paying_users(problem: SlicingProblem) -> Integers:
    """The user with the highest price × rate on each sub-channel, at an even share of the power.

    Where the power cannot pay for all sub-channels, those that earn least have no user.
    """
    cell, affordable = problem.cell, affordable_subchannels(problem.cell)
    power_w = min(cell.total_power_w / max(affordable, 1), cell.max_power_w)
    income = cell.price[problem.slice_of_user, np.newaxis] * subchannel_rates_mbps(cell, power_w)
    users = income.argmax(axis=0)
    users[np.argsort(-income.max(axis=0), kind="stable")[affordable:]] = UNASSIGNED
    return users
