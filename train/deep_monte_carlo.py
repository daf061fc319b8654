"""Deep Monte Carlo by self-play, as in DouZero, whole in one file. Copy it and edit it.

python train/deep_monte_carlo.py [--steps N] [--seed N]

A network rates each legal action. Every seat plays the best, or now and then a random one. When a
hand ends, the rating of each action taken is moved towards what its seat was paid. There is no
policy gradient, no critic and no bootstrapping.
"""

import time
from typing import Any

import torch
import typer
from torch import Tensor, nn

from yaniv_agents import Features, arena
from yaniv_env import Engine, Rules, View
from yaniv_train import SelfPlay

RULES = Rules.preset("yaniv", players=2)
TABLES = 512
HORIZON = 8  # decisions at each table between updates
MINIBATCH = 512
LEARNING_RATE = 2e-3
EPSILON = 0.1  # the chance of a random action at the start; it falls evenly to 0
SHORT_HANDS = 4  # turns for each player, in the first part of the run
WARM_UP = 0.1  # that part's share of the steps


class Network(nn.Module):
    """A rating is the worth of the table, plus what one small scorer makes of the action."""

    stateless = True  # So the arena need not copy it.

    def __init__(self, players: int, width: int = 64, head: int = 32) -> None:
        super().__init__()
        table, seat, choice = (len(Features.columns(x)) for x in ("table", "seats", "choices"))
        self.trunk = nn.Sequential(nn.Linear(table + players * seat, width), nn.ReLU())
        self.context, self.choice = nn.Linear(width, head), nn.Linear(choice, head)
        self.score = nn.Sequential(nn.ReLU(), nn.Linear(head, head), nn.ReLU(), nn.Linear(head, 1))
        self.value = nn.Linear(width, 1)

    def forward(self, situations: Tensor, choices: Tensor, rows: Tensor) -> Tensor:
        """The rating of each of `choices`, which is made in the situation that `rows` names."""
        summary = self.trunk(situations)
        score = self.score(self.choice(choices) + self.context(summary)[rows])
        rating: Tensor = (score + self.value(summary)[rows])[:, 0]
        return rating

    @torch.no_grad()
    def choose(self, features: Features, epsilon: float) -> tuple[Tensor, Tensor]:
        """Each row's best choice, or with a chance of `epsilon` any, as indices of `features`."""
        rows, columns = features.legal.nonzero(as_tuple=True)
        ratings = torch.full(features.legal.shape, -torch.inf)
        ratings[rows, columns] = self(
            situations_of(features), features.choices[rows, columns], rows
        )
        chosen = ratings.argmax(1)
        if epsilon:
            exploring = torch.rand(len(chosen)) < epsilon
            chosen = torch.where(exploring, features.legal.float().multinomial(1)[:, 0], chosen)
        return torch.arange(len(chosen)), chosen

    def act(self, view: View, mask: Any) -> Any:
        """The best actions. This makes it an agent."""
        features = describe(view, mask)
        return features.actions[self.choose(features, 0)].numpy()


def describe(view: View, mask: Any) -> Features:
    """The project's features, as tensors."""
    return Features(*map(torch.from_numpy, Features.of(view, mask)))


def situations_of(features: Features) -> Tensor:
    """The table and the players, as one row for each decision."""
    return torch.cat([features.table, features.seats.flatten(1)], 1)


class Hands:
    """Self-play that keeps each decision until its hand is over."""

    def __init__(self, rules: Rules, seed: int) -> None:
        self.play = SelfPlay(Engine(rules, TABLES, seed, episode="hand"))
        self.waiting: list[list[Tensor]] = []
        """For each step: the tables whose hand goes on, with the seat, situation and choice."""

    def roll_out(self, network: Network, epsilon: float) -> list[Tensor]:
        """Play `HORIZON` steps. It returns the situations, choices and returns of ended hands."""
        finished: list[tuple[Tensor, ...]] = []
        for _ in range(HORIZON):
            features = describe(self.play.view(), self.play.mask)
            chosen = network.choose(features, epsilon)
            taken = situations_of(features), features.choices[chosen]
            self.waiting.append([chosen[0], torch.from_numpy(self.play.seats), *taken])
            self.play.step(features.actions[chosen].numpy())
        rollout = self.play.collect()
        over, rewards = torch.from_numpy(rollout.over), torch.from_numpy(rollout.rewards)
        # Going backwards, each table's decisions belong to the hand that ended next.
        ended, paid = torch.zeros(TABLES, dtype=torch.bool), torch.zeros_like(rewards[0])
        for back, step in enumerate(reversed(self.waiting), 1):
            if back <= HORIZON:
                ended |= over[-back]
                paid = torch.where(over[-back, :, None], rewards[-back], paid)
            done = ended[step[0]]
            tables, seats, situations, choices = (x[done] for x in step)
            finished.append((situations, choices, paid[tables, seats]))
            step[:] = [x[~done] for x in step]
        self.waiting = [step for step in self.waiting if len(step[0])]
        return [torch.cat(each) for each in zip(*finished, strict=True)]


def learn(network: Network, optimizer: torch.optim.Optimizer, batch: list[Tensor]) -> float:
    """One pass of regression on the returns. It gives the mean squared error."""
    situations, choices, returns = batch
    total, order = 0.0, torch.randperm(len(returns))
    for some in order.tensor_split(max(len(order) // MINIBATCH, 1)) if len(order) else ():
        ratings = network(situations[some], choices[some], torch.arange(len(some)))
        loss = nn.functional.mse_loss(ratings, returns[some])
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        total += loss.item() * len(some) / len(order)
    return total


def main(steps: int = 2_000_000, seed: int = 0, hands: int = 4000) -> None:
    """Learn from so many decisions, and then play the baselines."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # The layers are too small to share out.
    network = Network(RULES.players)
    optimizer = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99), fused=True)
    # Random play almost never ends a hand. One that is cut short is scored by the points held,
    # which teaches the network to shed them, and then real hands end too.
    short, whole = Hands(RULES.replace(max_turns=SHORT_HANDS), 2 * seed), Hands(RULES, 2 * seed + 1)
    iterations = max(steps // (TABLES * HORIZON), 1)
    for iteration in range(iterations):
        left = 1 - iteration / iterations
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * left
        tables = short if iteration < WARM_UP * iterations else whole
        error = learn(network, optimizer, tables.roll_out(network, EPSILON * left))
        if (iteration + 1) % max(iterations // 10, 1) == 0:
            done, seconds = (iteration + 1) * TABLES * HORIZON, time.process_time()
            print(f"{done:>10,} steps {seconds:5.0f} s of CPU   squared error {error:.2f}")
    agents = network, "greedy", "lookahead"
    print(arena(*agents, rules=RULES, hands=hands, schedule="gauntlet", workers=1))


if __name__ == "__main__":
    typer.run(main)
