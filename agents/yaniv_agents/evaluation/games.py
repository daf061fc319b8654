"""Game records of a run's first games."""

from collections.abc import Iterator

from yaniv_agents.evaluation.plan import Part
from yaniv_agents.evaluation.sums import PartPlayer
from yaniv_agents.jobs.play import Indices
from yaniv_env.engine.batch import Engine
from yaniv_env.record import GameRecord, record_game
from yaniv_env.specs.protocol import Actions


def first_games(
    player: PartPlayer, parts: list[Part], wanted: int
) -> Iterator[tuple[str, GameRecord]]:
    """File names and records for the first ``wanted`` games of one lineup's parts.

    Each part is played again whole, because a network's choices can depend on its batch.
    """
    plan = player.plan
    for part in parts:
        first = part.start * plan.rules.players
        if first >= wanted:
            return
        seats, seeds = plan.seats(part), plan.seeds(part)
        lineup = "mixed" if plan.schedule == "mixed" else "v".join(str(n + 1) for n in part.lineup)
        for table, actions in enumerate(_actions(player, part, min(wanted - first, len(seeds)))):
            names = [player.roster.names[part.lineup[side]] for side in seats[table]]
            record = record_game(plan.rules, plan.episode, int(seeds[table]), actions, names)
            yield f"{lineup}-{first + table:04}.jsonl", record


def _actions(player: PartPlayer, part: Part, count: int) -> list[list[int]]:
    played: list[list[int]] = [[] for _ in range(count)]

    def note(engine: Engine, rows: Indices, tables: Indices, actions: Actions) -> None:
        kept = tables < count
        for table, action in zip(tables[kept].tolist(), actions[kept].tolist(), strict=True):
            played[table].append(action)

    player.play(part, [note])
    return played
