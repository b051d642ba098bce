"""One slice's follower as a mixed-integer nonlinear program, for SCIP."""

import math

import numpy as np


def allocation_model(scip, cell, owner, subchannels, budget_w):
    """A model with no objective, and each user's rate and power in it.

    Every variable has the tightest simple bounds, and logarithms have arguments near 1.
    """
    model = scip.Model()
    model.hideOutput()
    model.setParam("limits/gap", 1e-6)
    users = range(cell.first_user[owner], cell.first_user[owner + 1])
    low_w, high_w = cell.min_power_w, cell.max_power_w
    mbps_per_nat = cell.bandwidth_mhz / math.log(2)
    holds = {(u, k): model.addVar(vtype="B") for u in users for k in subchannels}
    power = {pair: model.addVar(ub=high_w) for pair in holds}
    for k in subchannels:
        model.addCons(scip.quicksum(holds[u, k] for u in users) == 1)
    model.addCons(scip.quicksum(power.values()) <= budget_w)

    rates = dict.fromkeys(users, 0)
    for (u, k), held in holds.items():
        snr = cell.snr_per_w[u, k]
        model.addCons(power[u, k] >= low_w * held)
        model.addCons(power[u, k] <= high_w * held)
        # The logarithm is 0 on a sub-channel that the user does not hold.
        nats = model.addVar(lb=math.log(low_w + 1 / snr), ub=max(math.log(high_w + 1 / snr), 0))
        model.addCons(nats <= scip.log(power[u, k] + held / snr + 1 - held))
        rates[u] += mbps_per_nat * (math.log(snr) * held + nats)
    return model, rates, {u: scip.quicksum(power[u, k] for k in subchannels) for u in users}


def build_model(scip, cell, owner, subchannels, budget_w):
    """With the paper's objective."""
    model, rates, powers = allocation_model(scip, cell, owner, subchannels, budget_w)
    need, terms = cell.min_rate_mbps[owner], []
    for u, rate in rates.items():
        desired, top_snr = (
            cell.desired_rate_mbps[u],
            cell.snr_per_w[u, subchannels] * cell.max_power_w,
        )
        most = max(cell.bandwidth_mhz * np.log2(1 + top_snr).sum(), need)
        covered, ratio = model.addVar(vtype="B"), model.addVar(lb=need / desired, ub=most / desired)
        model.addCons(ratio * desired <= rate + need * (1 - covered))
        share = model.addVar(ub=1)
        model.addCons(share * budget_w == powers[u])
        term = model.addVar(ub=max(most / desired, 1))
        model.addCons(term <= max(most / desired, 1) * covered)
        model.addCons(term <= scip.exp(share * scip.log(ratio)))
        terms.append(term)
    model.setObjective(scip.quicksum(terms), "maximize")
    return model
