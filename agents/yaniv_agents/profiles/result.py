"""The result of ``profile_player``, and its wording for a terminal and a page."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

from yaniv_agents.calls.guide_file import guide_json
from yaniv_agents.calls.guide_text import PLAY_ON, GuideText, guide_text
from yaniv_agents.calls.profile import CardPlay, ProfileSpec
from yaniv_agents.calls.profile_file import PROFILE_FILE, profile_text, read_profile
from yaniv_agents.calls.reply import Reply
from yaniv_agents.calls.reply_file import REPLY_FILE, read_reply
from yaniv_agents.profiles.habits import Habit, Topic
from yaniv_agents.reports.measures import MARGIN, Measure
from yaniv_agents.reports.page import render_page
from yaniv_agents.reports.report import ESTIMATE_COLUMNS, Report
from yaniv_agents.reports.tables import Entry, TextTable, plain_text
from yaniv_agents.stats.intervals import Estimate
from yaniv_env.engine.rulebook import Episode
from yaniv_env.io.formats import Format, FrozenModel, json_text
from yaniv_env.rules import Rules
from yaniv_env.rules.text import title
from yaniv_env.specs import AgentSpec

FEWEST_HANDS, FEWEST_CHANCES = 20, 6
"""A reply takes this many hands, and a chance to call in this many of them."""
ADVICE_FILE = "general-advice.json"

_EQUITY = Measure("equity", "match equity")
_HEADINGS: dict[Topic, tuple[str, str]] = {
    "calls": ("When they call, and when they wait", "calls"),
    "fails": ("How often they fail", "Asaf"),
    "takes": ("What they take", "takes from the offer"),
    "score": ("Whether they play to the score", "calls"),
}
_TERMS = {
    "round": "A round is one turn for each player, counted from the deal.",
    "to spare": "Points to spare are those that a player can still score without going out.",
    "the risk": (
        "Where a line changes the risk, work out the risk by the general advice and change it by "
        "that many percentage points, even to below 0. Then compare it with the table's number as "
        f'usual, counting "{PLAY_ON}" in the table as 0%.'
    ),
}
_LIKELY, _UNLIKELY = 0.9, 0.1
_CHANCES_TO_SEE_SCORE = 20
_CLOSE_CARD_PLAY = 0.8


class Check(FrozenModel):
    """What a reply gains over the general advice against one opponent, on fresh deals.

    Attributes:
        opponent: Who it is, in words.
        games: How many hands or matches were played.
        gain: In points of margin a hand; or for matches, in match equity from 0 to 1, summed over
            the hands of a match. A negative gain is a loss.
    """

    opponent: str
    games: int
    gain: Estimate


class PlayerProfile(Report):
    """One player's habits, the profile that was fitted to them, and the reply to that profile.

    Attributes:
        player: Their name, as the records spell it.
        rules: The game, with the table size that the reply is for.
        records: The ``name`` and ``digest`` of each record that they played in.
        hands: How many hands they had a turn in.
        hands_with_chance: In how many of those they had a chance to call.
        habits: What they did, beside what the champion would have done.
        plays_to_score: The posterior probability that the scores change their calls noticeably, or
            None if the records hold no scores.
        card_play: The built-in agent whose throws and draws are most like theirs.
        agreement: For each built-in agent, the share of their turns that it would have played
            in the same way.
        episode: Whether the reply is for winning a ``"match"``, or for the margin in a ``"hand"``.
        advice_is_fitted: Whether the general advice was made for these rules, at some table size.
            If not, it is adapted from another game's and may be poor.
        agents: The ``name``, ``spec`` and ``files`` of the agent whose card play the reply is for,
            and then of any agent in the other seats.
        lines: The reply in words: what to check before following the general advice. It is empty
            if there were too few hands, or if nothing clearly gains.
        gain: What the reply gains against the profile, in the units of ``Check``. It is None if
            there are no ``lines``, or without ``confirm``.
        checks: That gain, and then the gain against each other opponent that was tried.
        seed: The seed of the run.
        versions: The software that made it.
        reply: The contents of ``reply.json``.
        profile: The contents of ``profile.json``.
    """

    FORMAT: ClassVar = Format("yaniv-profile-report")
    COLUMNS: ClassVar[dict[str, str | None]] = {
        **dict.fromkeys(("player", "topic", "situation", "of")),
        "cases": "Int64",
        **ESTIMATE_COLUMNS,
    }

    player: str
    rules: Rules
    records: list[dict[str, str]]
    hands: int
    hands_with_chance: int
    habits: list[Habit]
    plays_to_score: float | None
    card_play: CardPlay
    agreement: dict[str, Estimate]
    episode: Episode
    advice_is_fitted: bool
    agents: list[dict[str, str | None]]
    lines: list[str]
    gain: Estimate | None
    checks: list[Check]
    seed: int
    versions: dict[str, str]
    reply: dict[str, Any]
    profile: dict[str, Any]

    @property
    def too_few_hands(self) -> bool:
        """Whether too little was seen to fit a reply, so that it is the general advice."""
        return self.hands < FEWEST_HANDS or self.hands_with_chance < FEWEST_CHANCES

    @property
    def worst_check(self) -> Check | None:
        """The one of ``checks`` in which the reply does worst, or None if there are none."""
        return min(self.checks, key=lambda check: check.gain.mean, default=None)

    def as_agent(self) -> AgentSpec:
        """Return the profile as an agent, which plays as the output folder does.

        Returns:
            An agent spec.
        """
        return ProfileSpec(read_profile(self.profile))

    def as_rule(self) -> Reply:
        """Return the reply as a rule for calling.

        Returns:
            A rule that ``with_calls`` takes.
        """
        return read_reply(self.reply)

    def result_files(self) -> dict[str, Any]:
        """Render the files of the output folder.

        Returns:
            The contents of each file, by name.
        """
        playable = {
            PROFILE_FILE: profile_text(self.profile),
            REPLY_FILE: json_text(self.reply),
            ADVICE_FILE: guide_json(self.reply["guide"]),
        }
        return playable | super().result_files()

    def _estimates(self) -> Iterator[tuple[Any, ...]]:
        for habit in self.habits:
            labels = self.player, habit.topic, habit.situation
            yield *labels, "player", habit.cases, habit.rate
            yield (
                *labels,
                "champion",
                None if habit.topic == "fails" else habit.cases,
                habit.champion,
            )
        for name, share in self.agreement.items():
            yield self.player, "card play", f"like {name}", "player", None, share
        for check in self.checks:
            yield self.player, "gain", f"against {check.opponent}", "reply", check.games, check.gain

    def __str__(self) -> str:
        blocks: list[str | TextTable] = [f"{self._title}. {self._sources}", self._key]
        for heading, table, remark in self._sections():
            blocks += ["", heading, *filter(None, [table, remark])]
        blocks += ["", "The reply", self._reply_heading + self._advice_warning]
        blocks += _numbered(self.lines)
        if self.lines and self._terms:
            blocks.append(self._terms)
        if self.checks:
            blocks += ["", self._findings, self._check_table()]
        advice = guide_text(self.as_rule().guide)
        blocks += ["", "The general advice", self._terms_of(advice), *_numbered(advice.rules)]
        return plain_text(*blocks, "", _break_even_table(advice))

    def to_html(self) -> str:
        """Render the report.

        Returns:
            One HTML page that needs no other file.
        """
        advice = guide_text(self.as_rule().guide)
        return render_page(
            __package__,
            "profile.html",
            result=self,
            title=self._title,
            sources=self._sources,
            key=self._key,
            sections=list(self._sections()),
            reply_heading=self._reply_heading + self._advice_warning,
            terms=self._terms,
            findings=self._findings,
            check_table=self._check_table(),
            advice=advice,
            advice_terms=self._terms_of(advice),
            break_even_table=_break_even_table(advice),
        )

    @property
    def _title(self) -> str:
        return f"How {self.player} plays"

    @property
    def _sources(self) -> str:
        return (
            f"From {_counted(self.hands, 'hand')} in {_counted(len(self.records), 'record')}, with "
            f"a chance to call in {self.hands_with_chance:,} of them."
        )

    @property
    def _key(self) -> str:
        return (
            "Each share comes with its 95% interval. The champion was given the same positions. "
            "A row about calls counts only the first chance in each hand that fits it. An opponent "
            "looks low if the cards that they were seen to take could be part of a hand that beats "
            "the call. The profile holds many styles of calling, each of which fits these hands."
        )

    def _sections(self) -> Iterator[tuple[str, TextTable | None, str]]:
        """Yield the heading, the table and a closing remark for each topic."""
        remarks = {"takes": self._card_play_remark, "score": self._score_remark}
        for topic, (heading, verb) in _HEADINGS.items():
            rows: list[list[str | Entry]] = [
                [
                    each.situation,
                    f"{each.times} of {each.cases}",
                    *map(_share, (each.rate, each.champion)),
                ]
                for each in self.habits
                if each.topic == topic
            ]
            table = TextTable([verb, "count", "player", "champion"], rows) if rows else None
            yield heading, table, remarks.get(topic, "")

    @property
    def _card_play_remark(self) -> str:
        agreement = self.agreement[self.card_play]
        text = (
            f"The nearest built-in agent is {self.card_play}, which would have played "
            f"{_share(agreement)} of their turns in the same way. The profile plays its cards like "
            "that agent"
        )
        if agreement.high < _CLOSE_CARD_PLAY:
            return f"{text}, so results against it are only a rough guide to the real player."
        return f"{text}."

    @property
    def _score_remark(self) -> str:
        if self.plays_to_score is None:
            return "The records hold only single hands, so they cannot tell."
        uneven = sum(
            habit.cases
            for habit in self.habits
            if habit.topic == "score" and habit.situation.endswith(("ahead", "behind"))
        )
        if self.plays_to_score >= _LIKELY:
            verdict = "They play to the score"
        elif self.plays_to_score <= _UNLIKELY and uneven >= _CHANCES_TO_SEE_SCORE:
            verdict = "There is no sign that they play to the score"
        else:
            return "These hands are too few to tell whether they play to the score."
        return (
            f"{verdict}. The shares above also depend on the cards that they held. Allowing for "
            f"those, the probability that the scores change their calls noticeably is "
            f"{self.plays_to_score:.0%}."
        )

    @property
    def _reply_heading(self) -> str:
        if self.too_few_hands:
            return (
                f"There are too few hands for a reply to {self.player}. It takes {FEWEST_HANDS} "
                f"hands, with a chance to call in {FEWEST_CHANCES} of them. Follow the general "
                "advice."
            )
        own, *others = (agent["spec"] for agent in self.agents)
        setting = (
            f"{'matches' if self.episode == 'match' else 'single hands'} of {title(self.rules)}"
        )
        setting += f", if you play your cards like {own}"
        if others:
            setting += f". {self.player} plays next after you, and the rest play like {others[0]}"
        elif self.rules.players > 2:
            setting += f". All your opponents are taken to play like {self.player}"
        if not self.lines:
            return f"Follow the general advice. No change to it clearly gains in {setting}."
        text = (
            f"This is for {setting}. When you may call, follow the first line that applies. If "
            "none does, follow the general advice as it stands. The lines are cautious: they "
            "assume that a player who passes up a call will go on passing until their position "
            "improves."
        )
        if self.gain is not None and not self.gain.low > 0:
            text += " These lines did not clearly gain on fresh deals, so you may ignore them."
        return text

    def _terms_of(self, advice: GuideText) -> str:
        if self.episode == "hand":
            return f"{advice.terms} In a single hand, every score is 0."
        return advice.terms

    @property
    def _advice_warning(self) -> str:
        if self.advice_is_fitted:
            return ""
        return (
            " The general advice here was made for other rules, and may be poor in this game. Make "
            "it for yours with `yaniv thresholds --guide`, and pass that file as --guide."
        )

    @property
    def _terms(self) -> str:
        """Explain the words that the reply's lines use, and no others."""
        used = " ".join(self.lines)
        terms = [meaning for words, meaning in _TERMS.items() if words in used]
        if self.rules.players > 2:
            terms.insert(0, '"They" are the next to play of the opponents with the fewest cards.')
        return " ".join(terms)

    @property
    def _measure(self) -> Measure:
        return MARGIN if self.episode == "hand" else _EQUITY

    @property
    def _findings(self) -> str:
        if self.gain is None or self.worst_check is None:
            return ""
        unit = "points a hand" if self.episode == "hand" else "percentage points of match equity"
        show, worst = self._measure.show, self.worst_check
        text = (
            "On fresh deals against the profile, the reply's gain over the general advice is "
            f"{show(self.gain, signed=True)} {unit}. That is an average over the profile's styles, "
            "and the table shows how it varies among them. "
        )
        if self.episode == "match":
            text += "The gain in matches won can be smaller, above all against a weak player. "
        if worst.gain.mean >= 0:
            return f"{text}None of the estimates below is a loss."
        return (
            f"{text}If the profile is wrong, the reply can lose. The worst result among those "
            f"tried was {show(worst.gain, signed=True)} {unit}, against {worst.opponent}."
        )

    def _check_table(self) -> TextTable:
        rows: list[list[str | Entry]] = [
            [check.opponent, self._measure.entry(check.gain, signed=True), f"{check.games:,}"]
            for check in self.checks
        ]
        return TextTable(
            ["against", "gain", "hands" if self.episode == "hand" else "matches"], rows
        )


def _break_even_table(advice: GuideText) -> TextTable:
    rows = [[heading, *entries] for heading, entries in advice.rows.items()]
    return TextTable(["Their score", *advice.columns], rows)


def _numbered(lines: Iterable[object]) -> list[str]:
    return [f"{number}. {line}" for number, line in enumerate(lines, 1)]


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def _share(rate: Estimate) -> Entry:
    if math.isnan(rate.mean):
        return Entry("n/a")
    return Entry(f"{rate.mean:.0%}", f"{100 * rate.low:.0f} to {100 * rate.high:.0f}")
