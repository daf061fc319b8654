"""Behaviour cloning: teach a small network to play as a dataset does, then try it in the arena.

yaniv dataset greedy --turns 500000 --episode hand --observations --out greedy.parquet
python train/clone.py greedy.parquet greedy
"""

import numpy as np
import torch
import typer
from torch import nn

from yaniv_agents import arena
from yaniv_agents.datasets import Dataset
from yaniv_env import View
from yaniv_env.actions import ACTIONS
from yaniv_env.layout import observation_size
from yaniv_env.specs.protocol import Actions, Masks


class Clone(nn.Module):
    """An agent that plays the action which it finds likeliest."""

    stateless = True

    def __init__(self, players: int, width: int = 256) -> None:
        super().__init__()
        inputs = observation_size(players) + ACTIONS
        hidden = nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        self.layers = nn.Sequential(*hidden, nn.Linear(width, ACTIONS))

    def forward(self, view: View, masks: Masks) -> torch.Tensor:
        """A logit for each action."""
        legal = torch.from_numpy(masks)
        inputs = torch.cat([torch.from_numpy(view.observation()), legal], dim=1)
        return torch.where(legal, self.layers(inputs), -1e9)

    @torch.no_grad()
    def act(self, view: View, mask: Masks) -> Actions:
        """One action for each row."""
        return np.asarray(self(view, mask).argmax(dim=1))


def main(file: str, rival: str, epochs: int = 2, hands: int = 10_000, seed: int = 0) -> None:
    """Learn from FILE, and play RIVAL."""
    torch.manual_seed(seed)
    dataset, generator = Dataset(file), np.random.default_rng(seed)
    clone, turns = Clone(dataset.rules.players), 0
    optimizer = torch.optim.AdamW(clone.parameters(), weight_decay=0.1, fused=True)
    for epoch in range(epochs):
        for view, masks, actions, _ in dataset.decisions():
            optimizer.param_groups[0]["lr"] = 3e-3 * (1 - turns / (epochs * len(dataset)))
            turns += int(np.sum((view.throw_size == 0) & (view.end_call == 0)))
            choices = generator.permutation(np.flatnonzero(masks.sum(axis=1) > 1))
            for start in range(0, len(choices), 512):
                rows = choices[start : start + 512]
                logits = clone(view[rows], masks[rows])
                loss = nn.functional.cross_entropy(logits, torch.from_numpy(actions[rows]))
                optimizer.zero_grad()
                torch.autograd.backward(loss)
                optimizer.step()
        print(f"epoch {epoch + 1}: loss {loss.item():.3f}")
    print(arena(clone, rival, rules=dataset.rules, hands=hands, seed=seed, workers=1))


if __name__ == "__main__":
    typer.run(main)
