"""Every whole turn's value, by the rollouts that ``search`` uses."""

import numpy as np

from yaniv_agents.advice.result import Holding, RankedTurn
from yaniv_agents.network.model import Network
from yaniv_agents.search.policy import NO_ACTION, believe, complete_turns, preferences
from yaniv_agents.search.rollouts import Results, roll_out
from yaniv_agents.search.worlds import draw_worlds
from yaniv_agents.stats.intervals import Estimate, Floats, Tally
from yaniv_env.actions import TAKE
from yaniv_env.engine.batch import Engine
from yaniv_env.engine.rulebook import rulebook
from yaniv_env.engine.throws import exposed
from yaniv_env.readable import SeatView, Turn
from yaniv_env.seeds import derive_seed, table_seeds
from yaniv_env.specs.protocol import Actions, Masks
from yaniv_env.view import View

_TURNS_A_ROUND = 16
"""Shared out among the worlds of each past, so that a large table takes no longer."""
_ROUNDS = 3
_FINALISTS = 6
_FIRST_TRIALS = 768
"""Pairs of a turn and a past in the first pass, which picks the finalists."""


class Ranking:
    """The turns open in ``views``, which are one decision with different pasts."""

    def __init__(self, network: Network, views: View, mask: Masks, seed: int, wins: bool) -> None:
        self._network, self._views, self._mask, self._wins = network, views[:], mask, wins
        self._views.key[:] = table_seeds(seed, "advice", len(views))
        self._seat = SeatView(views, mask)
        self._count = max(_TURNS_A_ROUND // (len(self._seat.opponents) + 1), 2)
        beliefs = believe(network, self._views)
        self.worlds: Engine = draw_worlds(
            self._views, beliefs, self._count, derive_seed(seed, "advice")
        )

    def turns(self) -> list[RankedTurn]:
        """Best first. The finalists come before the rest, which are tried in fewer worlds."""
        turns, plans, favourite = self._options()
        pasts = len(self._views)
        few = min(max(_FIRST_TRIALS // len(turns), 4), pasts // 4)
        values, wins = np.full((2, len(turns), pasts), np.nan)
        values[:, :few], _, wins[:, :few] = self._try(plans, 0, few)
        calls = [index for index, turn in enumerate(turns) if turn.draw == "call"]
        leaders = np.argsort(-values[:, :few].mean(axis=1), kind="stable")[:_FINALISTS]
        finalists = np.unique([*leaders, *calls, favourite])
        values[finalists, few:], asaf, wins[finalists, few:] = self._try(
            plans[finalists], few, pasts
        )
        # The pasts that picked the finalists flatter them, so those are left out of their values.
        best = finalists[values[finalists, few:].mean(axis=1).argmax()]
        ranked = []
        for index, turn in enumerate(turns):
            used = slice(few, None) if index in finalists else slice(few)
            behind = Tally.of(values[best, used] - values[index, used]).mean()
            value = _estimate(values[index], values[best], used, few)
            win = _chance(_estimate(wins[index], wins[best], used, few)) if self._wins else None
            risk = float(asaf[np.searchsorted(finalists, index)].mean()) if index in calls else None
            worlds, own = len(values[index, used]) * self._count, index == favourite
            ranked.append(RankedTurn(str(turn), value, behind, risk, own, worlds, win))
        return sorted(ranked, key=lambda each: (-each.worlds, each.behind.mean))

    def holdings(self) -> list[Holding]:
        """What each opponent's cards add up to in the worlds."""
        totals = self.worlds.totals()
        found = []
        for opponent in self._seat.opponents:
            own = totals[:, opponent.seat]
            low, high = np.quantile(own, [0.1, 0.9], method="nearest")
            found.append(Holding(opponent.cards, float(own.mean()), int(low), int(high)))
        return found

    def _options(self) -> tuple[list[Turn], Actions, int]:
        """The turns that differ in effect, their actions, and which is the network's own."""
        seat, pasts = self._seat, len(self._views)
        first = preferences(self._network, self._views, np.repeat(self._mask, pasts, axis=0))[0]
        tables = self.worlds.fork(np.arange(pasts) * self._count)
        # An imagined past may change the network's mind, so it votes once for each.
        own, votes = np.unique(
            complete_turns(self._network, tables, first[:, 0]), axis=0, return_counts=True
        )
        preferred = sorted(action for action in own[votes.argmax()] if action != NO_ACTION)
        turns = list({self._effect(turn): turn for turn in reversed(seat.turns)}.values())[::-1]
        actions = [turn.actions()[len(seat.begun) :] for turn in turns]
        plans = np.full((len(turns), max(map(len, actions))), NO_ACTION)
        for plan, played in zip(plans, actions, strict=True):
            plan[: len(played)] = played
        return turns, plans, [sorted(played) for played in actions].index(preferred)

    def _effect(self, turn: Turn) -> tuple[object, ...]:
        """The order of a throw matters only for which cards the next player may take."""
        cards = [action for action in turn.actions() if action < TAKE]
        offered = exposed(rulebook(self._views.rules)[0], cards, len(cards)) if cards else 0
        return tuple(sorted(cards)), offered, turn.draw

    def _try(self, plans: Actions, start: int, stop: int) -> Results:
        """Each plan's mean results in each of some pasts."""
        chosen = np.tile(np.arange(start * self._count, stop * self._count), (len(plans), 1))
        results = roll_out(self._network, self.worlds, chosen, plans, _ROUNDS, wins=self._wins)
        by_past = (each.reshape(len(plans), -1, self._count).mean(axis=2) for each in results)
        return Results(*by_past)


def _estimate(own: Floats, best: Floats, used: slice, few: int) -> Estimate:
    """The mean over the pasts ``used``, less their luck as the best turn's later pasts show it."""
    found, luck = Tally.of(own[used]).mean(), best[used].mean() - best[few:].mean()
    return Estimate(*(float(each - luck) for each in (found.mean, found.low, found.high)))


def _chance(found: Estimate) -> Estimate:
    return Estimate(*np.clip([found.mean, found.low, found.high], 0, 1).tolist())
