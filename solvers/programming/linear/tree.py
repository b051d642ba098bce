"""Best-first branch and bound over the high-point relaxation. Subclasses say how to branch."""

import heapq
import itertools
import math
import time
from abc import ABC, abstractmethod
from typing import Generic, TypeVar

import numpy as np

from bilevel.linear import LinearProblem
from bilevel.linear.follower import Reply
from bilevel.linear.matrices import Ranges, at_most, joined
from bilevel.linear.program import TOLERANCE, Answer, Limit, Program
from bilevel.linear.relaxation import all_constraints
from bilevel.variables import Floats
from solvers.programming.linear.conditions import follower_conditions
from solvers.run import Run

Node = TypeVar("Node")

_HIGHS_SHARE = 0.8
"""Of the time left. HiGHS looks at its clock seldom, and a late answer does not count."""

_REMEMBERED_REPLIES = 10_000


def limit_for(run: Run) -> Limit:
    return Limit(deadline_s=time.perf_counter() + _HIGHS_SHARE * (run.budget - run.elapsed))


class Tree(ABC, Generic[Node]):
    """Costs are the leader's, scaled and minimised.

    A region is a range for each column, then for each row, and last for the follower's cost.
    """

    def __init__(self, problem: LinearProblem, run: Run) -> None:
        self.problem, self.run, self.matrices = problem, run, problem.matrices
        matrix, rows = all_constraints(self.matrices)
        own_cost = np.append(np.zeros(self.matrices.x.stop), problem.exact_follower.cost)
        self.everywhere = joined(self.matrices.bounds, rows, at_most([np.inf]))
        self.conditions = follower_conditions(self.matrices)
        self._program = Program(np.vstack([matrix, own_cost]), self.matrices.whole, warm=True)
        self._replies: dict[bytes, Reply] = {}
        self._reported_any = False
        self.best = math.inf
        """The least cost of a decision whose response is proved."""
        self.floor = math.inf
        """The least bound of a node that was given up."""
        self.bound = -math.inf
        self.nodes = 0
        self.finished = False
        """Whether no node is left waiting, and none was cut short."""

    @abstractmethod
    def root(self) -> Node: ...

    @abstractmethod
    def answer(self, node: Node) -> Answer:
        """What `relax` gives for the node's region."""

    def known_bound(self, node: Node) -> float:
        """What is known of a new node's bound, besides its parent's."""
        return -math.inf

    @abstractmethod
    def branch(self, node: Node, point: Floats, bound: float) -> list[Node | None]:
        """Children that hold all its bi-level feasible points. None is a part that is given up."""

    @property
    def limit(self) -> Limit:
        return limit_for(self.run)

    @property
    def cutoff(self) -> float:
        """A node with this bound or more holds nothing better than `best`."""
        return (
            self.best - TOLERANCE * max(1.0, abs(self.best)) if self.best < math.inf else math.inf
        )

    def search(self) -> None:
        order = itertools.count(0, -1)  # The newest of equal nodes first: it dives to a solution.
        waiting = [(-math.inf, next(order), self.root())]
        cut_short = False
        while waiting and waiting[0][0] < self.cutoff:
            self._prove(waiting[0][0])
            if (remaining_s := self.run.remaining) == 0:
                return
            inherited, _, node = heapq.heappop(waiting)
            answer = self.answer(node)
            bound = max(inherited, answer.bound)
            for child in self._children(node, answer, bound):
                if child is not None:
                    if (least := max(bound, self.known_bound(child))) < self.cutoff:
                        heapq.heappush(waiting, (least, next(order), child))
                elif bound < self.cutoff:
                    self.floor = min(self.floor, bound)
            cut_short |= self.run.remaining < (1 - _HIGHS_SHARE) * remaining_s
        self.finished = not cut_short
        self._prove(math.inf)

    def _children(self, node: Node, answer: Answer, bound: float) -> list[Node | None]:
        if answer.point is None or bound >= self.cutoff:
            return [None]
        if self.nodes == 1:
            self._prove(bound)
        if answer.status == "stopped":
            self.offer(answer.point)
            return [None]
        return self.branch(node, answer.point, bound)

    def relax(self, ranges: Ranges) -> Answer:
        """The leader's best point in a region, whatever the follower would answer there."""
        cost = self.matrices.leader.cost
        self.nodes += 1
        if (ranges.lower > ranges.upper + TOLERANCE).any():
            return Answer("infeasible", math.inf)
        ranges = Ranges(np.minimum(*ranges), ranges.upper)
        region = ranges.part(slice(len(cost))), ranges.part(slice(len(cost), None))
        answer = self._program.solve(cost, *region, self.limit, self.cutoff)
        if answer.status != "unbounded":
            return answer
        anywhere = self._program.solve(0 * cost, *region, self.limit)
        return anywhere if anywhere.status == "infeasible" else anywhere._replace(bound=-math.inf)

    def _prove(self, least_waiting: float) -> None:
        least = min(least_waiting, self.floor)
        self.bound = self.best if least >= self.cutoff else least
        self.run.bound(self.bound * self.matrices.leader.value_per_cost + 0.0)

    def offer(self, point: Floats) -> Reply:
        """Ask the follower about a point's decision, and report it if it is the best so far."""
        x = point[self.matrices.x]
        if (key := x.tobytes()) in self._replies:
            return self._replies[key]
        if len(self._replies) == _REMEMBERED_REPLIES:
            self._replies.clear()
        reply = self._replies[key] = self.problem.exact_follower.reply(x, self.limit)
        result = self.run.evaluate(x, reply.row)
        if result.violation == 0 and result.follower_violation[0] == 0:
            cost = float(result.value) / self.matrices.leader.value_per_cost
            proved = reply.gap <= TOLERANCE
            if cost < self.best and (proved or not self._reported_any):
                self.best = cost if proved else self.best
                self._reported_any = True
                self.run.report(self.problem.solution(x, reply.row))
        return reply
