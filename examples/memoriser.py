"""A learned solver: it finds the one decision that earns most on average in training."""

import numpy as np

from bilevel import InputError, catalog
from rl import models
from solvers import Solver


class Memoriser(Solver):
    name = "memoriser"
    follower_use = "exact in training"
    options = models.ModelOptions()

    def train(self, problem, training):
        draw = catalog.generator(problem)
        lessons = [draw(training.seed, i, "train") for i in range(4)] if draw else [problem]
        rows = problem.leader.space.sample(np.random.default_rng(training.seed), 100)
        problem.repair_leader(rows)
        total = sum(each.evaluate(rows, each.respond(rows).rows).value for each in lessons)
        return {"decision": rows[total.argmax() if problem.sense == "max" else total.argmin()]}

    def prepare(self):
        if self.options.model is None:
            raise InputError("memoriser needs model=FOLDER, which rl.train writes")
        self.decision = models.load(self.options.model).weights["decision"]

    def solve(self, problem, run):
        run.report(problem.solution(self.decision))
