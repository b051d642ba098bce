"""One slice's follower as a mixed-integer nonlinear program, for SCIP."""

import math

import numpy as np


def build_model(scip, cell, owner, subchannels, budget_w):
    """Every variable has the tightest simple bounds, and logarithms have arguments near 1."""
    model = scip.Model()
    model.hideOutput()
    users = range(cell.first_user[owner], cell.first_user[owner + 1])
    low_w, high_w, need = cell.min_power_w, cell.max_power_w, cell.min_rate_mbps[owner]
    mbps_per_nat = cell.bandwidth_mhz / math.log(2)
    holds = {(u, k): model.addVar(vtype="B") for u in users for k in subchannels}
    power = {pair: model.addVar(ub=high_w) for pair in holds}
    for k in subchannels:
        model.addCons(scip.quicksum(holds[u, k] for u in users) == 1)
    model.addCons(scip.quicksum(power.values()) <= budget_w)

    terms = []
    for u in users:
        rate = 0
        for k in subchannels:
            snr, held = cell.snr_per_w[u, k], holds[u, k]
            model.addCons(power[u, k] >= low_w * held)
            model.addCons(power[u, k] <= high_w * held)
            # The logarithm is 0 on a sub-channel that the user does not hold.
            nats = model.addVar(lb=math.log(low_w + 1 / snr), ub=max(math.log(high_w + 1 / snr), 0))
            model.addCons(nats <= scip.log(power[u, k] + held / snr + 1 - held))
            rate += mbps_per_nat * (math.log(snr) * held + nats)
        desired = cell.desired_rate_mbps[u]
        most = max(mbps_per_nat * np.log1p(cell.snr_per_w[u, subchannels] * high_w).sum(), need)
        covered, ratio = model.addVar(vtype="B"), model.addVar(lb=need / desired, ub=most / desired)
        model.addCons(ratio * desired <= rate + need * (1 - covered))
        share = model.addVar(ub=1)
        model.addCons(share * budget_w == scip.quicksum(power[u, k] for k in subchannels))
        term = model.addVar(ub=max(most / desired, 1))
        model.addCons(term <= max(most / desired, 1) * covered)
        model.addCons(term <= scip.exp(share * scip.log(ratio)))
        terms.append(term)
    model.setObjective(scip.quicksum(terms), "maximize")
    model.setParam("limits/gap", 1e-6)
    return model
