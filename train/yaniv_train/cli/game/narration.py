"""Telling the person what has happened, from the events that their seat witnessed."""

from collections.abc import Iterator

from yaniv_env.record.events import Event
from yaniv_env.rules import Rules
from yaniv_train.cli.game.terminal import Terminal
from yaniv_train.cli.game.wording import Names, card_count, faces, in_order, listed, ordinal


class Narrator:
    """Once the person is out of the match, it tells only how each hand ends."""

    def __init__(self, terminal: Terminal, rules: Rules, names: Names) -> None:
        self._terminal, self._rules, self._names = terminal, rules, names
        self._dealt: Event = {}
        self._scores: list[int] = []

    @property
    def playing(self) -> bool:
        """The person was dealt into the latest hand."""
        return self._dealt["cards"][self._names.me] is not None

    def tell(self, event: Event) -> None:
        """Show one event. A deal comes first."""
        match event["event"]:
            case "deal":
                self._deal(event)
            case "turn" if self.playing:
                for sentence in self._turn(event):
                    self._terminal.say(sentence, "bold" if event["call"] else "")
            case "result" if self.playing:
                self._showdown(event)
            case "result":
                self._summary(event)
            case "end":
                self._end(event)
        self._scores = event.get("scores", self._scores)

    def _deal(self, event: Event) -> None:
        was_playing = not self._dealt or self.playing
        self._dealt = event
        if self.playing:
            self._terminal.heading(f"Hand {event['hand_number'] + 1}")
            deeds = ["deal"]
            if event["offer"] and not event["turn"]:
                deeds.append(f"turn up {faces(event['offer'])}")
            self._terminal.say(f"{self._names.does(event['dealer'], *deeds)}.")
        elif was_playing:
            self._terminal.heading("The others play on")

    def _turn(self, event: Event) -> Iterator[str]:
        names, seat = self._names, event["seat"]
        deeds = [f"throw {faces(event['throw'])}"] if event["throw"] else []
        if event["ending"] == "take":
            deeds.append(f"take {faces(event['card'])}")
        elif event["ending"] == "draw":
            deeds.append(f"draw {faces(event['card'] or 'from the stock')}")
        elif event["ending"] == "pass" and deeds:
            deeds.append("skip the draw")
        if deeds:
            yield f"{names.does(seat, *deeds)}."
        for draw in event["sevens"]:
            cards = in_order(draw["cards"]) if draw["cards"] else card_count(draw["count"])
            yield f"  Sevens: {names.does(draw['seat'], f'draw {cards}')}."
        for hand in event["spied"]:
            yield f"  Spy: {names[hand['seat']]} holds {in_order(hand['cards'])}."
        if event["call"]:
            last_round = " Everyone else has one last turn." * self._rules.last_round
            yield f"{names.does(seat, 'call')}!{last_round}"

    def _showdown(self, event: Event) -> None:
        rows: list[tuple[str, ...]] = [("", "cards", "total", "points", "score")]
        for offset in range(self._rules.players):
            seat = self._rules.seat_at(self._names.me, offset)
            if (hand := event["hands"][seat]) is not None:
                numbers = event["totals"][seat], f"+{event['points'][seat]}", event["scores"][seat]
                rows.append((self._names[seat], in_order(hand), *map(str, numbers)))
        self._terminal.say()
        self._terminal.columns(rows, "<*>>>", header=True)
        self._terminal.say()
        for sentence in (*self._verdict(event), *self._milestones(event)):
            self._terminal.say(sentence)

    def _verdict(self, event: Event) -> Iterator[str]:
        names, rules = self._names, self._rules
        caller, winner, totals = event["caller"], event["winner"], event["totals"]
        if event["result"] == "stall":
            yield f"Nobody called in {rules.max_turns} turns each, so all score their own hands."
            return
        if event["result"] == "call":
            yield f"The call stands: {names.whose(caller)} {totals[caller]} is the lowest total."
            yield f"{names.does(caller, 'win the hand', 'score 0')}."
            return
        beats = "ties" if totals[winner] == totals[caller] else "beats"
        yield (
            f"Asaf! The call fails: {names.whose(winner)} {totals[winner]} {beats} "
            f"{names.whose(caller)} {totals[caller]}."
        )
        reason = {
            "hand_plus_penalty": f"{totals[caller]} in hand plus a penalty of {rules.asaf_penalty}",
            "penalty": "the penalty",
            "twice_highest": "twice the highest hand",
        }[rules.asaf_caller]
        yield f"{names.does(caller, 'score')} {event['points'][caller]}: {reason}."
        scores = f"score {event['points'][winner]}"
        rest = len(totals) - totals.count(None) > 2 and rules.asaf_others == "zero"
        yield f"{names.does(winner, 'win the hand', scores)}{', as do the rest' * rest}."

    def _milestones(self, event: Event) -> Iterator[str]:
        """Exact totals, and who has passed the limit."""
        rules = self._rules
        for seat, score in enumerate(event["scores"]):
            reached = self._scores[seat] + event["points"][seat]
            if reached != score:
                landing = self._names.does(seat, f"land on exactly {reached}")
                yield f"{landing}, which drops to {score}."
            if event["hands"][seat] is not None and score > rules.highest_score:
                out = self._names.does(seat, f"are out with {score}")
                ends = ", and that ends the match" * rules.first_out_ends_match
                yield f"{out} (the most allowed is {rules.highest_score}){ends}."

    def _summary(self, event: Event) -> None:
        names, winner = self._names, event["winner"]
        how = {"call": "calls and wins", "asaf": "wins by Asaf", "stall": "wins a stalled hand"}
        opening = f"Hand {self._dealt['hand_number'] + 1}: {names[winner]} {how[event['result']]}."
        self._terminal.say(" ".join([opening, *self._milestones(event)]))

    def _end(self, event: Event) -> None:
        names, places = self._names, event["places"]
        seats = sorted(range(len(places)), key=places.__getitem__)
        self._terminal.heading("The match is over")
        rows = [(ordinal(places[s]), names[s], str(self._scores[s])) for s in seats]
        self._terminal.columns(rows, "<<>")
        self._terminal.say()
        first = [seat for seat in seats if places[seat] == 1]
        if len(first) > 1:
            self._terminal.say(f"{listed(names[s] for s in first)} share first place.", "bold")
        else:
            self._terminal.say(f"{names.does(first[0], 'win the match')}!", "bold")
