"""The hand-written TD3 update against the textbook one, with autograd and torch's Adam."""

import copy
import itertools

import numpy as np
import pytest
import torch
from torch import nn

import bilevel
from rl.slicing.episodes.followers import FollowerEpisodes, PaperFollowers, random_decisions
from rl.slicing.td3.core import Td3
from rl.slicing.td3.products import product
from rl.slicing.td3.settings import MaddpgSettings, Matd3Settings

STATES, SEEDS, RATE = 5, 2, 1e-2


def module(layers, index):
    parts = []
    for weight, bias in layers:
        linear = nn.Linear(*weight.shape[1:])
        linear.weight.data, linear.bias.data = weight[index].T.clone(), bias[index, 0].clone()
        parts += [linear, nn.ReLU()]
    return nn.Sequential(*parts[:-1])


class Textbook:
    """A copy of one seed of a Td3."""

    def __init__(self, td3, seed, sizes, settings):
        agents = [seed * len(sizes) + agent for agent in range(len(sizes))]
        twins = range(settings.critics)
        self.sizes, self.settings, self.updates = sizes, settings, 0
        self.actors = nn.ModuleList(module(td3.actors.layers, agent) for agent in agents)
        self.critics = nn.ModuleList(
            nn.ModuleList(module(td3.critics.layers, agent * len(twins) + twin) for twin in twins)
            for agent in agents
        )
        self.both = nn.ModuleList([self.actors, self.critics])
        self.targets = copy.deepcopy(self.both)
        self.optimisers = [torch.optim.Adam(each.parameters(), RATE) for each in self.both]

    def logits(self, actors, states):
        return [actor(states).split(self.sizes, 1)[agent] for agent, actor in enumerate(actors)]

    def descend(self, which, loss):
        self.both.zero_grad()
        loss.backward()
        self.optimisers[which].step()

    def update(self, states, actions, rewards, after, normal):
        settings, loss = self.settings, 0.0
        smoothing = (settings.smoothing * normal).clamp(-0.5, 0.5)
        following = torch.cat(self.logits(self.targets[0], after), 1).tanh() + smoothing
        following = torch.cat([after, following.clamp(-1, 1)], 1)
        for twins, targets in zip(self.critics, self.targets[1], strict=True):
            lowest = torch.stack([target(following) for target in targets]).amin(0).detach()
            for critic in twins:
                values = critic(torch.cat([states, actions], 1))
                loss += nn.functional.mse_loss(values, rewards + settings.gamma * lowest)
        self.descend(1, loss)
        self.updates += 1
        if self.updates % settings.delay == 0:
            self.descend(0, self.actor_loss(states, actions))
            for target, own in zip(self.targets.parameters(), self.both.parameters(), strict=True):
                target.data.lerp_(own.data, settings.tau)

    def actor_loss(self, states, actions):
        logits, joint, loss = self.logits(self.actors, states), self.settings.joint_climb, 0.0
        for agent, twins in enumerate(self.critics):
            parts = [each.tanh().detach() for each in logits]
            parts = parts if joint else list(actions.split(self.sizes, 1))
            parts[agent] = logits[agent].tanh()
            judges = twins if joint else twins[:1]
            loss -= torch.stack([judge(torch.cat([states, *parts], 1)) for judge in judges]).mean()
            loss += self.settings.logit_penalty * logits[agent].square().sum(1).mean()
        return loss


@pytest.mark.parametrize(
    ("sizes", "settings"),
    [
        ([4], Matd3Settings(config="paper", width=16, tau=0.3, smoothing=0.4)),
        ([3, 2], Matd3Settings(config="paper", width=16, tau=0.3)),
        ([3, 2], MaddpgSettings(config="paper", width=16, tau=0.3)),
        ([3, 2], Matd3Settings(width=16, logit_penalty=0.05)),
    ],
    ids=["dctd3", "matd3", "maddpg", "tuned"],
)
def test_updates_equal_the_textbooks(sizes, settings, monkeypatch):
    generator = torch.Generator().manual_seed(0)
    td3 = Td3(STATES, sizes, settings, [generator] * SEEDS)
    books = [Textbook(td3, seed, sizes, settings) for seed in range(SEEDS)]
    widths = [STATES, sum(sizes), 1, STATES]
    batch = torch.empty(SEEDS, settings.batch, sum(widths))
    normal = torch.randn(SEEDS, settings.batch, sum(sizes), generator=generator)
    monkeypatch.setattr(td3, "_sample", batch.clone)
    monkeypatch.setattr(td3, "_normal", lambda like: normal.clone())
    for _ in range(6):
        batch.uniform_(-1, 1, generator=generator)
        td3.update(RATE, RATE)
        for seed, book in enumerate(books):
            book.update(*batch[seed].split(widths, 1), normal[seed])
    for seed, book in enumerate(books):
        states = batch[seed, :, :STATES]
        ours = td3.trained_actors(seed).actions(states.numpy()).sum(axis=0)
        theirs = torch.cat(book.logits(book.actors, states), 1).tanh().detach()
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize("transposed", [False, True])
def test_products_equal_torchs_at_every_edge_of_a_tile(transposed):
    generator = torch.Generator().manual_seed(0)
    for rows, depth, columns in itertools.product([1, 4, 7, 13], [1, 5], [1, 15, 16, 63, 64, 130]):
        for lefts in (2, 6):
            left = torch.randn(lefts, rows, depth + 3, generator=generator)[..., 1:-2]
            right = torch.randn(6, depth, columns, generator=generator)
            if transposed:
                left, right = (each.mT.contiguous().mT for each in (left, right))
            fenced = torch.full((8, rows, columns), 7.0)
            product(left, right, out=fenced[1:-1])
            wanted = left.repeat_interleave(6 // lefts, dim=0) @ right
            torch.testing.assert_close(fenced[1:-1], wanted)
            assert (fenced[[0, -1]] == 7).all()


@pytest.mark.parametrize("hidden", [[16], [8, 8]])
def test_the_compiled_episode_of_the_followers_equals_its_steps_one_by_one(hidden):
    problem, rng = bilevel.load("paper"), np.random.default_rng(0)
    leader = random_decisions(problem, rng, 40)
    leader[0, :5] = -1
    compiled, stepped = PaperFollowers(problem, leader), PaperFollowers(problem, leader)
    widths = [compiled.observe().shape[2], *hidden, *compiled.action_sizes]
    actors = [
        tuple(rng.normal(0, 0.2, (3, rows, outputs)).astype(np.float32) for rows in (inputs, 1))
        for inputs, outputs in itertools.pairwise(widths)
    ]
    start = compiled.decisions()
    compiled.play(actors)
    FollowerEpisodes.play(stepped, actors)
    np.testing.assert_allclose(compiled.decisions(), stepped.decisions(), atol=1e-5)
    assert (compiled.decisions() != start).mean() > 0.5


def test_it_learns_to_give_up_a_reward_now_for_a_larger_one_later():
    """An action costs 0.3 of itself and becomes the next state, which pays in full."""
    rng, chosen = np.random.default_rng(0), {}
    states, actions = rng.uniform(-1, 1, (2, 1, 2000, 1)).astype(np.float32)
    for gamma in (0.0, 0.8):
        settings = Matd3Settings(config="paper", width=16, gamma=gamma, tau=0.1)
        td3 = Td3(1, [1], settings, [torch.Generator().manual_seed(0)])
        td3.store(states, actions, (states - 0.3 * actions)[..., 0], actions)
        for _ in range(300):
            td3.update(RATE, RATE)
        chosen[gamma] = td3.trained_actors(0).actions(states).mean()
    assert chosen[0.0] < -0.9 < 0.9 < chosen[0.8]
