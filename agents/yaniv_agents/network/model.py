"""The layers. One set of weights serves any game and table size.

A trunk reads the table and the players. Each legal action is then scored by one small network
that all actions share, so what is learnt about a card carries over to every other.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from yaniv_agents.network.features.encode import Floats, Inputs
from yaniv_agents.network.features.fields import (
    CHOICE,
    RANKS,
    SEAT,
    SECRET,
    TABLE,
    column,
    match_columns,
    width,
)
from yaniv_agents.network.shape import Shape
from yaniv_env.layout import RULE_FEATURES

ILLEGAL = -1e4
"""The logit of a slot with no action: never chosen, yet finite, so that entropy is too."""

_ACTIVE = column(SEAT, "active")
_READS = {
    "opponent": [SEAT],
    "entry": [TABLE, SEAT, SEAT],
    "choice": [CHOICE],
    "critic_seat": [SEAT, SECRET],
}
"""The features that each first layer starts with."""
_RULES_SCALE = 0.1
"""Some thirty inputs that seldom change would otherwise outpace the bias they add to."""


class Summary(NamedTuple):
    """What the trunk makes of a batch of decisions. Every head starts from it."""

    table: Tensor
    opponents: Tensor


class Belief(NamedTuple):
    """What the viewer makes of the hidden hands, as logits."""

    beaten: Tensor
    """That another player's total is now as low as the viewer's."""
    last_round: Tensor
    """What to add to that for a call which gives the others one more turn."""
    ranks: Tensor
    """For each opponent and rank, the weight of one unseen card as one of their hidden cards."""


def _linear(inputs: int, outputs: int, gain: float = 2**0.5) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.normal_(layer.weight, std=gain / inputs**0.5)
    nn.init.zeros_(layer.bias)
    return layer


def _reader(records: list[Any], more: int, outputs: int) -> nn.Linear:
    """A layer over features. Weights that single hands never train must add no noise in a match."""
    layer = _linear(sum(map(width, records)) + more, outputs)
    layer.weight.data[:, match_columns(*records)] = 0
    return layer


class Network(nn.Module):
    """A policy and a belief, and for training a critic that also sees the hidden hands."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        trunk, head, seat = shape.width, shape.head_width, shape.seat_width
        self.opponent = _reader(_READS["opponent"], 0, seat)
        self.entry = _reader(_READS["entry"], 2 * seat, trunk)
        self.rules = nn.Parameter(torch.zeros(trunk, len(RULE_FEATURES)))
        self.layers = nn.ModuleList(_linear(trunk, trunk, 1) for _ in range(shape.depth))

        self.context = _linear(trunk, head, 0.5)
        self.choice = _reader(_READS["choice"], 0, head)
        self.judge = _linear(head, head)
        self.score = _linear(head, 1, 0.01)

        self.belief_context = _linear(trunk, seat + 2, 0.5)
        self.belief_ranks = _linear(seat, RANKS, 0.1)

        self.critic_seat = _reader(_READS["critic_seat"], 1, head)
        self.critic_context = _linear(trunk + head, head, 1)
        self.critic_own = _linear(head, head, 1)
        self.value = _linear(head, 1, 0.1)

    def learn_only_scores(self) -> None:
        """Let gradients reach only the weights that read scores, so single hands play as before."""
        self.requires_grad_(False)
        for name, records in _READS.items():
            weights = self.get_parameter(f"{name}.weight").requires_grad_()
            free = torch.zeros_like(weights[0])
            free[match_columns(*records)] = 1
            weights.register_hook(free.mul)  # type: ignore[no-untyped-call]

    def tensor(self, array: Any) -> Tensor:
        """An array on the network's device."""
        return torch.as_tensor(array, device=self.rules.device)

    def forward(self, inputs: Inputs) -> Summary:
        """Read the table and the players."""
        seats = self.tensor(inputs.seats)
        opponents = self.opponent(seats[:, 1:]).relu()
        if opponents.shape[1] == 1:
            most = mean = opponents[:, 0]
        else:
            active = seats[:, 1:, _ACTIVE, None]
            present = opponents * active
            most, mean = present.max(1).values, present.sum(1) / active.sum(1)
        # The viewer and the next player matter enough to be read directly as well.
        joined = torch.cat([self.tensor(inputs.table), seats[:, :2].flatten(1), most, mean], 1)
        bias = self.entry.bias + self.rules @ self.tensor(inputs.rules) * _RULES_SCALE
        table = nn.functional.linear(joined, self.entry.weight, bias).relu_()
        for layer in self.layers:
            table = table + layer(table).relu_()
        return Summary(table, opponents)

    def logits(self, inputs: Inputs, summary: Summary) -> Tensor:
        """One for each entry of ``inputs.actions``."""
        context = self.context(summary.table).index_select(0, self.tensor(inputs.rows))
        choices = self.choice(self.tensor(inputs.choices)).add_(context).relu_()
        scores: Tensor = self.score(self.judge(choices).relu_())[:, 0].float()
        logits = scores.new_full((inputs.actions.size,), ILLEGAL)
        return logits.index_copy_(0, self.tensor(inputs.slots), scores).view(inputs.actions.shape)

    def belief(self, summary: Summary) -> Belief:
        """Guess at the hidden hands."""
        beaten, last_round, context = self.belief_context(summary.table).tensor_split((1, 2), 1)
        ranks = self.belief_ranks((summary.opponents + context[:, None]).relu_())
        return Belief(beaten[:, 0].float(), last_round[:, 0].float(), ranks.float())

    def values(self, inputs: Inputs, summary: Summary, secrets: Floats) -> Tensor:
        """Each player's expected return, in the order of ``inputs.seats``; 0 for those out."""
        seats = self.tensor(inputs.seats)
        active = seats[:, :, _ACTIVE]
        moving = torch.zeros_like(active)
        moving[:, 0] = 1
        joined = torch.cat([seats, self.tensor(secrets), moving[:, :, None]], 2)
        own = self.critic_seat(joined.flatten(0, 1)).relu_()
        by_seat = (*active.shape, -1)
        shares = (active / active.sum(1, keepdim=True)).to(own.dtype)
        everyone = (own.view(by_seat) * shares[:, :, None]).sum(1)
        context = self.critic_context(torch.cat([summary.table, everyone], 1))
        hidden = (self.critic_own(own).view(by_seat) + context[:, None]).relu_()
        values: Tensor = self.value(hidden)[:, :, 0] * active
        return values
