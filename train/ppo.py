"""PPO by self-play, whole in one file. Copy it and edit it.

python train/ppo.py [--steps N] [--seed N]

One network plays every seat. To a seat, all that happens between two of its own decisions is the
environment, and `SelfPlay` says which decision follows which and what was paid in between.
"""

import time
from typing import Any, NamedTuple

import torch
import typer
from torch import Tensor, nn

from yaniv_agents import Features, arena
from yaniv_env import Engine, Rules, View
from yaniv_train import SelfPlay

RULES = Rules.preset("yaniv", players=2)
TABLES = 512
HORIZON = 16  # decisions at each table between updates
MINIBATCH = 512
LEARNING_RATE = 4e-3
GAE_LAMBDA = 0.8
CLIP = 0.2
ENTROPY_BONUS = 0.03
VALUE_WEIGHT = 0.5
SHAPING = 0.5
MOST_CHOICES = RULES.hand_size + 4  # legal actions at once; raise it for rules that let hands grow

KEPT = 2 * HORIZON * TABLES
"""A decision waits until its seat's next one, which may come in the following rollout."""


class Network(nn.Module):
    """A trunk reads the table, and one small scorer rates each legal action in its light."""

    stateless = True  # So the arena need not copy it.

    def __init__(self, players: int, width: int = 64, head: int = 32) -> None:
        super().__init__()
        table, seat, choice = (len(Features.columns(x)) for x in ("table", "seats", "choices"))
        self.trunk = nn.Sequential(nn.Linear(table + players * seat, width), nn.ReLU())
        self.context, self.choice = nn.Linear(width, head), nn.Linear(choice, head)
        self.score = nn.Sequential(nn.ReLU(), nn.Linear(head, head), nn.ReLU(), nn.Linear(head, 1))
        self.value = nn.Sequential(nn.Linear(width, head), nn.ReLU(), nn.Linear(head, 1))

    def forward(self, features: Features) -> tuple[Tensor, Tensor]:
        """The log-probability of each choice, and the mover's value."""
        summary = self.trunk(torch.cat([features.table, features.seats.flatten(1)], 1))
        rows, columns = features.legal.nonzero(as_tuple=True)
        hidden = self.choice(features.choices[rows, columns]) + self.context(summary)[rows]
        logits = torch.full(features.legal.shape, -1e4)
        logits[rows, columns] = self.score(hidden)[:, 0]
        return logits.log_softmax(1), self.value(summary)[:, 0]

    @torch.no_grad()
    def act(self, view: View, mask: Any) -> Any:
        """The likeliest actions. This makes it an agent."""
        features = describe(view, mask)
        return features.actions.gather(1, self(features)[0].argmax(1, keepdim=True))[:, 0].numpy()


def describe(view: View, mask: Any) -> Features:
    """The project's features, as tensors with a fixed number of choices."""
    return Features(*map(torch.from_numpy, Features.of(view, mask).padded(MOST_CHOICES)))


def potential(view: View) -> Tensor:
    """Random play almost never ends a hand, so shedding points is rewarded on the way.

    Paying the change in a potential, which is 0 when the hand is over, changes no best policy.
    """
    return torch.from_numpy(-SHAPING * view.total / 15).float()


class Decisions(NamedTuple):
    """What is kept of each decision, beside its features."""

    chosen: Tensor
    log_probability: Tensor
    value: Tensor
    potential: Tensor


class Buffer:
    """The latest decisions, each filed under its number."""

    def __init__(self, example: Features) -> None:
        self.features = Features(*(x.new_zeros(KEPT, *x.shape[1:]) for x in example))
        self.decisions = Decisions(torch.zeros(KEPT, dtype=torch.int64), *torch.zeros(3, KEPT))

    def put(self, numbers: Any, features: Features, decisions: Decisions) -> None:
        """File one decision of each table."""
        slots = torch.from_numpy(numbers % KEPT)
        for store, new in zip(self.features + self.decisions, features + decisions, strict=True):
            store[slots] = new


@torch.no_grad()
def play_rollout(network: Network, play: SelfPlay, buffer: Buffer) -> None:
    """Sample `HORIZON` decisions at every table."""
    for _ in range(HORIZON):
        view = play.view()
        features = describe(view, play.mask)
        log_probabilities, value = network(features)
        chosen = torch.multinomial(log_probabilities.exp(), 1)
        log_probability = log_probabilities.gather(1, chosen)[:, 0]
        decisions = Decisions(chosen[:, 0], log_probability, value, potential(view))
        buffer.put(play.decisions, features, decisions)
        play.step(features.actions.gather(1, chosen)[:, 0].numpy())


def estimate_advantages(play: SelfPlay, buffer: Buffer) -> tuple[Tensor, Tensor]:
    """The slots of the decisions that are settled, and for every slot its advantage, with γ = 1."""
    numbers, rewards, following = map(torch.from_numpy, play.collect().transitions)
    slots, after, goes_on = numbers % KEPT, following % KEPT, following >= 0
    worth = buffer.decisions.value + buffer.decisions.potential
    errors = rewards + goes_on * worth[after] - worth[slots]
    # Each pass carries the errors one decision further back. An unsettled decision has none.
    advantages = torch.zeros(KEPT)
    for _ in range(HORIZON):
        advantages[slots] = errors + GAE_LAMBDA * goes_on * advantages[after]
    return slots, advantages


def loss_of(network: Network, buffer: Buffer, slots: Tensor, advantages: Tensor) -> Tensor:
    """PPO's clipped objective, the critic's error and the entropy bonus, on one minibatch."""
    old = Decisions(*(x[slots] for x in buffer.decisions))
    log_probabilities, value = network(Features(*(x[slots] for x in buffer.features)))
    ratio = (log_probabilities.gather(1, old.chosen[:, None])[:, 0] - old.log_probability).exp()
    scaled = (advantages - advantages.mean()) / (advantages.std() + 1e-6)
    gain = torch.minimum(ratio * scaled, ratio.clamp(1 - CLIP, 1 + CLIP) * scaled)
    entropy = -(log_probabilities.exp() * log_probabilities).sum(1)
    error = value - (old.value + advantages)
    loss: Tensor = VALUE_WEIGHT * error.square() - gain - ENTROPY_BONUS * entropy
    return loss.mean()


def main(steps: int = 1_000_000, seed: int = 0, hands: int = 4000) -> None:
    """Learn from so many decisions, and then play the baselines."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # The layers are too small to share out.
    play = SelfPlay(Engine(RULES, TABLES, seed, episode="hand"))
    network, buffer = Network(RULES.players), Buffer(describe(play.view(), play.mask))
    optimizer = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99), fused=True)
    iterations = max(steps // (TABLES * HORIZON), 1)
    for iteration in range(iterations):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - iteration / iterations)
        play_rollout(network, play, buffer)
        slots, advantages = estimate_advantages(play, buffer)
        for some in slots[torch.randperm(len(slots))].tensor_split(len(slots) // MINIBATCH):
            optimizer.zero_grad()
            torch.autograd.backward(loss_of(network, buffer, some, advantages[some]))
            optimizer.step()
        if (iteration + 1) % max(iterations // 10, 1) == 0:
            certainty = buffer.decisions.log_probability[slots].exp().mean()
            spent = f"{play.steps * TABLES:>10,} steps {time.process_time():5.0f} s of CPU"
            print(f"{spent}   mean probability of the action taken {certainty:.2f}")
    agents = network, "greedy", "lookahead"
    print(arena(*agents, rules=RULES, hands=hands, schedule="gauntlet", workers=1))


if __name__ == "__main__":
    typer.run(main)
