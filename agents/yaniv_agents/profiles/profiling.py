"""``profile_player``: from records to a player's habits, their profile, and a reply to it."""

import functools

import numpy as np

from yaniv_agents.calls.guide import Guide
from yaniv_agents.calls.guide_file import (
    PUBLISHED,
    check_guide_suits,
    guide_data,
    load_guide,
    published_guide,
)
from yaniv_agents.calls.profile import Profile, ProfileSpec, usual_limit
from yaniv_agents.calls.profile_file import PROFILE_FILE, profile_data
from yaniv_agents.calls.reply import Line, Reply, decide
from yaniv_agents.calls.reply_file import REPLY_FILE, reply_data
from yaniv_agents.calls.wrapping import with_calls
from yaniv_agents.experiment.estimates import interval
from yaniv_agents.experiment.recorded import RecordedGames
from yaniv_agents.experiment.roster import Roster
from yaniv_agents.experiment.runner import ProgressLike, Runner
from yaniv_agents.profiles.caution import cautious_opponent
from yaniv_agents.profiles.fitting import fit_styles, score_probability
from yaniv_agents.profiles.habits import habits_of
from yaniv_agents.profiles.observing import CARD_PLAYS, Observations
from yaniv_agents.profiles.replying import fit_lines
from yaniv_agents.profiles.result import (
    ADVICE_FILE,
    FEWEST_CHANCES,
    FEWEST_HANDS,
    Check,
    PlayerProfile,
)
from yaniv_agents.profiles.sampling import Sampler
from yaniv_agents.reports.report import REPORT_FILES
from yaniv_env.engine.arguments import one_of
from yaniv_env.engine.rulebook import Episode
from yaniv_env.errors import YanivError, brief, whole_number
from yaniv_env.io.files import PathLike
from yaniv_env.record.loading import RecordsLike
from yaniv_env.rules import Rules
from yaniv_env.rules.text import describe_mismatch
from yaniv_env.seeds import derive_seed
from yaniv_env.specs import AgentSpec
from yaniv_env.specs.calling import FixedThreshold

DEFAULT_HANDS = 40_000
MAX_HANDS = 1_000_000

_PROBE_HANDS = 16


def profile_player(
    *records: RecordsLike,
    player: str,
    agent: AgentSpec = "counter",
    players: int | None = None,
    others: AgentSpec | None = None,
    episode: Episode | None = None,
    guide: PathLike | None = None,
    hands: int = DEFAULT_HANDS,
    confirm: bool = True,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    progress: ProgressLike = None,
) -> PlayerProfile:
    """Learn how one player calls from their recorded games, and work out how to call against them.

    Args:
        *records: ``GameRecord`` objects, ``.jsonl`` files, folders of them, or records by name.
            They must have the same rules, but may mix single hands, matches, unfinished games and
            table sizes. A game that is given twice counts once.
        player: The player's name in the records, in any letter case.
        agent: The card play of whoever will use the reply. The reply replaces its way of calling.
        players: The table size for the reply; by default the one at which the player has played
            most.
        others: At a table of more than two, who has the other seats. The profiled player is then
            the next to play after you. By default the profile has all the other seats.
        episode: Whether the reply is for winning a ``"match"``, or for the margin in a single
            ``"hand"``. By default it is for matches if the player's records hold any.
        guide: The file of the general advice, as ``yaniv thresholds --guide`` writes it. By
            default it is the published guide that best suits the rules.
        hands: About how many simulated hands the reply is fitted to. They are fewer against a
            player who waits very long.
        confirm: Whether to measure, on fresh deals, what the reply gains and what it loses if the
            profile is wrong. That takes one and a half times as many hands again.
        seed: Decides the fit, the deals and the agents' own chance.
        workers: Processes on this machine; None for one a core. The result does not depend on it.
        scheduler: The address of a Dask scheduler, in place of ``workers``.
        out: A folder for the results, which is then an agent spec that plays the profile. An
            interrupted run resumes from it.
        overwrite: Whether to replace what ``out`` holds.
        progress: True for a bar, or a function to call with the parts done and planned so far.

    Returns:
        The player's habits, the profile and the reply.

    Raises:
        YanivError: If a record cannot be read, the records differ in their rules, none of them has
            the player, another argument is not valid, ``out`` holds something else, or an agent
            fails.
    """
    hands, seed = whole_number("hands", hands, 1, MAX_HANDS), whole_number("seed", seed, 0)
    runner = Runner(workers, scheduler, progress)
    games = RecordedGames.load(records)
    name = games.find_player(player)
    games = games.with_player(name)
    rules = games.tables[0] if players is None else games.tables[0].replace(players=players)
    if others is not None and rules.players == 2:
        raise YanivError("a table of 2 has no other seats: leave out others, or give more players")
    usual = "match" if games.has_matches else "hand"
    episode = one_of("episode", usual if episode is None else episode, Episode)
    advice = published_guide(rules) if guide is None else load_guide(guide)
    check_guide_suits(advice, rules, f"the guide {guide}")
    roster = Roster([agent] if others is None else [agent, others], rules, seed)
    sampler = Sampler(agent, others, advice, rules, episode, seed)
    settings = {"records": games.to_json(), "player": name, "episode": episode, "hands": hands}
    with runner:
        observe = functools.partial(_observe, name, seed)
        seen = Observations.joined(runner.run(observe, list(games.batches())))
        if not seen.hands:
            raise YanivError(f"{brief(name)} has no turn in the records: name games with more play")
        runner.open_folder(
            out,
            overwrite,
            settings=settings | {"guide": guide_data(advice)},
            rosters=[roster],
            files=[*REPORT_FILES, PROFILE_FILE, REPLY_FILE, ADVICE_FILE],
            probe_hands=_PROBE_HANDS,
        )
        chances = seen.chances
        styles = fit_styles(
            chances, chances["called"], chances["hand"], rules, derive_seed(seed, "profile")
        )
        profile = Profile(name, rules, seen.hands, seen.nearest_card_play(), styles)
        hands_with_chance = len(np.unique(chances["hand"]))
        lines, checks = list[Line](), list[Check]()
        if seen.hands >= FEWEST_HANDS and hands_with_chance >= FEWEST_CHANCES:
            opponent = cautious_opponent(profile, advice)
            count = sampler.games_for(runner, opponent, hands)
            lines = fit_lines(
                sampler.play(runner, "fit", {"profile": (opponent, count)})["profile"]
            )
            if lines and confirm:
                checks = _checks(runner, sampler, profile, lines, count)
        result = PlayerProfile(
            player=name,
            rules=rules,
            records=games.to_json(),
            hands=seen.hands,
            hands_with_chance=hands_with_chance,
            habits=habits_of(seen, rules, scores=games.has_scores),
            plays_to_score=score_probability(styles, chances) if games.has_scores else None,
            card_play=profile.card_play,
            agreement={each: interval(seen.turns[each], seen.turns["hand"]) for each in CARD_PLAYS},
            episode=episode,
            advice_is_fitted=_is_fitted(advice if guide is not None else None, rules),
            agents=roster.to_json(),
            lines=[str(line) for line in lines],
            gain=checks[0].gain if checks else None,
            checks=checks,
            seed=seed,
            versions=roster.versions,
            reply=reply_data(Reply(name, rules, advice, tuple(lines))),
            profile=profile_data(profile),
        )
        runner.finish(result)
    return result


def _is_fitted(own_guide: Guide | None, rules: Rules) -> bool:
    """Tell whether the user's guide, or else a published one, was made for these rules."""
    guides = [own_guide] if own_guide else map(load_guide, PUBLISHED.glob("*.json"))
    return any(
        not describe_mismatch(each.rules.model_copy(update={"players": rules.players}), rules)
        for each in guides
    )


def _observe(player: str, seed: int, batch: RecordedGames) -> Observations:
    moves = batch.moves(seed)
    return Observations.of(moves, batch.made_by(moves, player))


def _checks(
    runner: Runner, sampler: Sampler, profile: Profile, lines: list[Line], games: int
) -> list[Check]:
    """Measure the reply on fresh deals: against the profile, and then against other players."""
    fifth, limit = len(profile) // 5, usual_limit(profile.rules)
    patient, eager = (profile.with_styles(ends) for ends in (slice(fifth), slice(-fifth, None)))

    def calling_on(total: int) -> AgentSpec:
        return with_calls(profile.card_play, FixedThreshold(total))

    opponents: dict[str, AgentSpec] = {
        "the profile": ProfileSpec(profile),
        "its most patient fifth": ProfileSpec(patient),
        "its most eager fifth": ProfileSpec(eager),
        f"a player who always calls on {limit} or less": calling_on(limit),
        f"a player who waits for {max(limit // 4, 1)} or less": calling_on(max(limit // 4, 1)),
        "the champion": "champion",
    }
    sizes = [max(games // share, 2) for share in (2, *[5] * (len(opponents) - 1))]
    wanted = dict(zip(opponents, zip(opponents.values(), sizes, strict=True), strict=True))
    return [
        Check(
            opponent=name,
            games=sample.games,
            gain=sample.gain(decide(lines, sample.columns), over=decide([], sample.columns)),
        )
        for name, sample in sampler.play(runner, "fresh", wanted).items()
    ]
