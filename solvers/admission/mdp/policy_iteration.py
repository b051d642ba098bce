"""Policy iteration on the admission MDP, for the revenue per unit time in the long run.

A slice draws a level when it arrives and whenever it switches. Both are one event here: among
the *other* slices, it takes the level drawn, or its lowest and a penalty. So a policy is a table
by the others' state and a slot, in which a class's first slot stands for its deployments.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from bilevel.admission import Scenario
from bilevel.variables import Flags, Floats
from solvers.admission.mdp.states import EMPTY, NO_ROOM, States

_RESIDUAL = 1e-11
_TIE = 1e-9
"""Of the largest value. A decision changes only for more, so that rounding cannot cause a cycle."""
_ROUNDING = 1e-13
_MOST_KRYLOV_STEPS = 300
_MOST_ITERATIONS = 200


class Optimum(NamedTuple):
    accept: Flags
    steady_rate: float
    fifo_steady_rate: float


def optimise(scenario: Scenario, states: States) -> Optimum:
    chain = _Chain(scenario, states)
    accept, unknowns, rates = states.added != NO_ROOM, np.zeros(len(states.counts)), []
    for _ in range(_MOST_ITERATIONS):
        unknowns = chain.evaluate(accept, unknowns)
        rates.append(float(unknowns[EMPTY] * chain.unit_rate))
        improved = chain.improve(accept, np.append(0.0, unknowns[1:]))
        if np.array_equal(improved, accept):
            return Optimum(accept, rates[-1], rates[0])
        accept = improved
    raise ArithmeticError(f"policy iteration did not settle in {_MOST_ITERATIONS} iterations")


class _Chain:
    def __init__(self, scenario: Scenario, states: States) -> None:
        self._scenario, self._states = scenario, states
        self.unit_rate = min(c.service_rate for c in scenario.classes)
        """Gives the steady rate the unit of the values, whatever the time scale."""
        self._income = np.zeros(len(states.counts))
        self._penalties, self._leaving = [], []
        for index, slots in enumerate(states.class_slots):
            levels, added = states.levels[slots], states.added[:, slots]
            price, penalty = scenario.tariff[index]
            self._income += price * (states.counts[:, slots] @ levels)
            period = 1 / (scenario.switch_rate + scenario.classes[index].service_rate)
            self._penalties.append(penalty * (levels - levels[0]) * period)
            others, level = np.nonzero(added != NO_ROOM)
            state = added[others, level]
            count = states.counts[state, slots.start + level]
            self._leaving.append(self._matrix(count, state, others))
        # Switches are frequent, so each of their decisions is worth that much less.
        switch_tie = max(_TIE * min(self.unit_rate / scenario.switch_rate, 1), _ROUNDING)
        self._ties = np.full(len(states.levels), switch_tie)
        self._ties[states.first_slot[:-1]] = _TIE
        slices = np.add.reduceat(states.counts, states.first_slot[:-1], axis=1)
        self._slow_slices = slices[:, np.argsort([c.service_rate for c in scenario.classes])]
        """For each state, the slices of the classes whose coming and going is not factorised."""

    def _matrix(self, entries: Floats, row: np.ndarray, column: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array((entries, (row, column)), (len(self._income),) * 2, np.float64)

    def evaluate(self, accept: Flags, guess: Floats) -> Floats:
        """Each state's value over that of EMPTY, whose place holds the steady rate instead."""
        flow, reward = self._flow(accept)
        system = (sparse.diags_array(flow.sum(axis=1)) - flow).tocsc()
        rate_column = sparse.csc_array(np.full((len(reward), 1), self.unit_rate))
        return self._solve(sparse.hstack([rate_column, system[:, 1:]]).tocsr(), reward, guess)

    def _flow(self, accept: Flags) -> tuple[sparse.csr_array, Floats]:
        """The rates between states, and each state's revenue per unit time."""
        scenario, flows, reward = self._scenario, [], self._income.copy()
        for index, slots in enumerate(self._states.class_slots):
            slice_class, leaving = scenario.classes[index], self._leaving[index]
            shares, added = scenario.actual_probabilities[index], self._states.added[:, slots]
            drawing = sparse.diags_array(slice_class.arrival_rate * accept[:, slots.start]).tocsr()
            if slice_class.elastic:
                drawing += scenario.switch_rate * leaving
            granted = accept[:, slots]
            others, level = np.nonzero((added[:, :1] != NO_ROOM) & (shares > 0))
            target = added[others, level * granted[others, level]]
            flows += [drawing @ self._matrix(shares[level], others, target)]
            flows += [slice_class.service_rate * leaving]
            reward -= drawing @ (~granted @ (shares * self._penalties[index]))
        return sum(flows[1:], flows[0]), reward

    def _solve(self, system: sparse.csr_array, reward: Floats, guess: Floats) -> Floats:
        """A whole factorisation fills in badly, so iterate, with only the fast events factorised.

        Those are the switches, and one more class, the fastest left, each time that this fails.
        """
        while self._slow_slices.size:
            block = np.unique(self._slow_slices, axis=0, return_inverse=True)[1]
            entries = system.tocoo(copy=True)
            entries.data *= block[entries.row] == block[entries.col]
            entries.eliminate_zeros()
            if (unknowns := _iterate(system, entries.tocsc(), reward, guess)) is not None:
                return unknowns
            self._slow_slices = self._slow_slices[:, :-1]
        return np.asarray(linalg.spsolve(system.tocsc(), reward))

    def improve(self, accept: Flags, value: Floats) -> Flags:
        gain = np.empty(accept.shape)
        for index, slots in enumerate(self._states.class_slots):
            granted = value[self._states.added[:, slots]]
            refused = granted[:, :1] - self._penalties[index]
            granted = np.where(self._states.added[:, slots] == NO_ROOM, refused, granted)
            gain[:, slots] = granted - refused
            drawn = np.maximum(granted, refused) @ self._scenario.actual_probabilities[index]
            gain[:, slots.start] = drawn - value
        decisive = (np.abs(gain) > self._ties * np.abs(value).max()) & (
            self._states.added != NO_ROOM
        )
        return np.where(decisive, gain > 0, accept)


def _iterate(
    system: sparse.csr_array, fast_events: sparse.csc_array, reward: Floats, guess: Floats
) -> Floats | None:
    # The diagonal dominates, and free pivoting would spoil the ordering.
    fast = linalg.splu(
        fast_events, "MMD_AT_PLUS_A", diag_pivot_thresh=0.01, options={"SymmetricMode": True}
    )
    operator = linalg.LinearOperator(system.shape, lambda x: fast.solve(system @ x), dtype=float)
    target = fast.solve(reward)
    unknowns, _ = linalg.bicgstab(
        operator, target, guess, rtol=_RESIDUAL, maxiter=_MOST_KRYLOV_STEPS
    )
    # BiCGSTAB's own residual can drift far from the true one.
    error = np.linalg.norm(operator @ unknowns - target)
    return unknowns if error <= 100 * _RESIDUAL * np.linalg.norm(target) else None
