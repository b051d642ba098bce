"""Collecting `ppo`'s experience in compiled code.

At each decision that is kept, both answers are tried on the same future. The two branches run side
by side until they come together again, or until they differ in a deployment, where the critic takes
over. So the difference between them holds little of the future's noise.
"""

from typing import Final, NamedTuple

import numpy as np

from bilevel.admission.simulator import Simulation, advance, branch, fits, request, reward, waiting
from bilevel.admission.trace import Records
from bilevel.compiled import inner_kernel, lean_kernel
from rl.admission.actor import Actor, logit
from rl.admission.features import add_to_link, note, observe
from rl.admission.layers import Singles, sample

STEP: Final = np.dtype(
    [
        ("time", np.float64),
        ("is_scale", np.bool_),
        ("accepted", np.bool_),
        ("ends_episode", np.bool_),
        ("logit", np.float32),
        ("worth", np.float64),  # The request's income if it is accepted.
        ("gain", np.float64),  # What the accepting branch earned more than the refusing one.
        ("earned", np.float64),  # In this episode so far, this decision included.
    ],
    align=True,
)
AS_DECIDED, IF_ACCEPTED, IF_REFUSED = range(3)

_LONGEST_BRANCH_ROWS: Final = 64


class Experience(NamedTuple):
    """The decisions that are kept to learn from."""

    steps: Records
    observations: Singles
    links: Singles
    """Shape (steps, 3, features): the link after the decision, and at the end of each branch."""

    def part(self, chosen: slice) -> "Experience":
        return Experience(self.steps[chosen], self.observations[chosen], self.links[chosen])


@inner_kernel
def _copy(source: Singles, target: Singles) -> None:
    for position in range(len(target)):
        target[position] = source[position]


@inner_kernel
def _answer(actor: Actor, state: Simulation, accept: bool, link: Singles) -> float:
    """Answer the request that was last observed, and describe the link that this leaves."""
    _copy(actor.observation, link)
    if accept:
        _, class_index, is_scale, bandwidth, duration = request(state)
        add_to_link(actor.encoder, class_index, is_scale, bandwidth, duration, link)
    return advance(state, accept)


@inner_kernel
def _follow(actor: Actor, state: Simulation, link: Singles) -> tuple[bool, float]:
    observe(actor.encoder, state, actor.observation)
    accept = fits(state) and logit(actor) > 0
    return accept, _answer(actor, state, accept, link)


@inner_kernel
def _compare(actor: Actor, yes: Simulation, no: Simulation, links: Singles) -> float:
    """Accept the observed request in `yes` and refuse it in `no`. Returns what `yes` gains."""
    row = yes.rows[yes.link[0].row]
    gain = _answer(actor, yes, True, links[IF_ACCEPTED]) - _answer(
        actor, no, False, links[IF_REFUSED]
    )
    apart_until_row, apart_for_good = row.release, row.parent < 0
    while waiting(yes) and not apart_for_good:
        if yes.link[0].row >= apart_until_row:
            _copy(links[IF_ACCEPTED], links[IF_REFUSED])
            break
        row = yes.rows[yes.link[0].row]
        one, earned_yes = _follow(actor, yes, links[IF_ACCEPTED])
        other, earned_no = _follow(actor, no, links[IF_REFUSED])
        gain += earned_yes - earned_no
        if one != other:
            apart_until_row, apart_for_good = max(apart_until_row, row.release), row.parent < 0
    return gain


@lean_kernel
def collect(
    actor: Actor,
    state: Simulation,
    twins: tuple[Simulation, Simulation],
    uniforms: Singles,
    scale_share: float,
    out: Experience,
) -> tuple[int, int]:
    """Sample actions until the episode ends or `out` is full.

    It keeps each deployment that fits, and `scale_share` of the scale requests that do. Returns how
    many it kept, and the sum over decisions of the requests in service, which measures the work.
    """
    earned, count, serving, draws = 0.0, 0, 0, 0
    while waiting(state) and count < len(out.steps) and draws < len(uniforms):
        asked = request(state)
        note(actor.encoder, asked)
        if not fits(state):
            earned += advance(state, False)
            continue
        serving += observe(actor.encoder, state, actor.observation)
        odds = logit(actor)
        accept = sample(odds, uniforms[draws, 0])
        if asked.is_scale and uniforms[draws, 1] >= scale_share:
            earned += advance(state, accept)
        else:
            step, links = out.steps[count], out.links[count]
            step.time, step.is_scale, step.accepted = asked.time, asked.is_scale, accept
            step.worth = reward(state, True)
            _copy(actor.observation, out.observations[count])
            for twin in twins:
                branch(state, twin, _LONGEST_BRANCH_ROWS)
            earned += _answer(actor, state, accept, links[AS_DECIDED])
            step.logit, step.earned, step.ends_episode = odds, earned, False
            step.gain = _compare(actor, twins[0], twins[1], links)
            count += 1
        draws += 1
    if count:
        out.steps[count - 1].ends_episode = True
    return count, serving
