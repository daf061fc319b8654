"""A slow, plain model of every game, written from the rules to check the engine against.

It imports nothing from the product, reads only the raw fields of ``Rules``, and has no
randomness: it is given each deal, and the outcome of each reshuffle.

    game = Reference(rules, episode="match")
    game.deal(hands, turned_up, stock, dealer=0)
    game.step(min(game.legal_actions()), game.oracle(drawn, stock_afterwards))

When ``hand_over`` is set and ``over`` is not, call ``deal`` again, without a dealer.
"""

from collections import Counter
from functools import lru_cache
from itertools import product
from statistics import fmean

JOKER, TAKE, DRAW, CALL, PASS = 52, 53, 106, 107, 108
ACE, SEVEN, JACK, QUEEN, KING, JOKER_RANK = 0, 6, 10, 11, 12, 13
QUEEN_OF_DIAMONDS = 13 + QUEEN
CLOCKWISE, COUNTER = 1, -1


def rank(card):
    return JOKER_RANK if card == JOKER else card % 13


def natural_ranks(cards):
    return {rank(card) for card in cards if card != JOKER}


def is_run(play):
    """Of the legal plays, only a run has natural cards of different ranks."""
    return len(natural_ranks(play)) > 1


def without(cards, card):
    index = cards.index(card)
    return cards[:index] + cards[index + 1 :]


def pack(rules):
    decks = rules.decks or (2 if rules.players >= rules.two_decks_from else 1)
    deck = [13 * suit + step for suit in range(rules.suits) for step in range(rules.ranks)]
    return sorted([*deck, *[JOKER] * rules.jokers] * decks)


def rank_ladder(rules):
    """The ranks that a run may climb, in order."""
    low, high = rules.ace != "high", rules.ace != "low" and rules.ranks == 13
    return (ACE,) * low + tuple(range(ACE + 1, rules.ranks)) + (ACE,) * high


@lru_cache(maxsize=20_000)
def sets_from(cards, fewest, most):
    """Every choice of ``fewest`` to ``most`` of these cards, each in one order only."""
    choices = [()]
    for card, held in Counter(cards).items():
        choices = [chosen + (card,) * count for chosen in choices for count in range(held + 1)]
    return [chosen for chosen in choices if fewest <= len(chosen) <= (most or len(cards))]


@lru_cache(maxsize=20_000)
def runs_from(suit_cards, jokers, ladder):
    """Every run, in rising order, that cards of one suit and some wild jokers can make."""
    held = {rank(card): card for card in suit_cards}
    runs = set()
    for start in range(len(ladder)):
        for end in range(start + 3, min(start + 13, len(ladder)) + 1):
            if sum(step not in held for step in ladder[start:end]) > jokers:
                break
            # A joker may stand for a card that is held, too.
            fillers = [
                [held[step], JOKER] if step in held else [JOKER] for step in ladder[start:end]
            ]
            for run in product(*fillers):
                if run.count(JOKER) <= min(jokers, len(run) - 2):
                    runs.add(run)
    return runs


@lru_cache(maxsize=256)
def plays(rules, hand):
    """A sorted hand's plays: singles and sets, which go down in any order, and runs."""
    jokers = tuple(card for card in hand if card == JOKER)
    sets = set(sets_from(jokers, rules.min_set, rules.max_set))
    for wanted in natural_ranks(hand):
        cards = tuple(card for card in hand if rank(card) == wanted)
        if rules.jokers_wild == "runs_and_sets":
            cards += jokers
        sets.update(sets_from(cards, rules.min_set, rules.max_set))

    runs = set()
    if rules.runs:
        wild = 0 if rules.jokers_wild == "none" else len(jokers)
        for suit in range(4):
            cards = frozenset(card for card in hand if card // 13 == suit)
            runs.update(runs_from(cards, wild, rank_ladder(rules)))

    if rules.singles == "always" or not (sets or runs):
        sets.update((card,) for card in hand)
    return sets, runs


def ways_on(rules, hand, throw):
    """The cards that may join ``throw`` from ``hand``, and whether it is a play already."""
    sets, runs = plays(rules, tuple(sorted([*hand, *throw])))
    for card in throw:
        sets = [without(rest, card) for rest in sets if card in rest]
        runs = [rest[1:] for rest in runs if rest and rest[0] == card]
    cards = {card for rest in sets for card in rest} | {rest[0] for rest in runs if rest}
    return cards, () in sets or () in runs


def slapped_down(rules, throw, card):
    """What ``throw`` becomes if ``card``, drawn after it, is slapped down; otherwise None."""
    if rules.slap_down == "none" or card == JOKER:
        return None
    if natural_ranks(throw) == {rank(card)} and len(throw) != rules.max_set:
        return [*throw, card]
    suits = {each // 13 for each in (*throw, card) if each != JOKER}
    if rules.slap_down == "rank_or_run" and is_run(throw) and len(suits) == 1:
        runs = runs_from(
            frozenset({*throw, card} - {JOKER}), throw.count(JOKER), rank_ladder(rules)
        )
        return next((list(run) for run in ((*throw, card), (card, *throw)) if run in runs), None)
    return None


def placing(own, everyone, field):
    """The place of the total ``own`` among ``everyone``, and its reward out of ``field`` places."""
    place = 1 + sum(total < own for total in everyone)
    shared = range(place, place + everyone.count(own))
    return place, fmean(1 - 2 * (each - 1) / (field - 1) for each in shared)


class Reference:
    """One table. Lists are by seat, and None stands for nobody or not yet."""

    def __init__(self, rules, episode="match", reward=None, events=None):
        self.rules = rules
        self.episode = episode
        self.reward = reward or {"hand": "margin", "match": "place"}[episode]
        self.events = Counter() if events is None else events
        self.seats = range(rules.players)
        self.direction = CLOCKWISE if rules.direction == "clockwise" else COUNTER
        self.scores = [0] * rules.players
        self.out = [False] * rules.players
        self.places = [None] * rules.players
        self.rewards = [0.0] * rules.players  # Paid by the latest step.
        self.drawn = []  # The (seat, card) pairs that the latest step drew from the stock.
        self.slapped = False  # In the latest step.
        self.hands_played = 0
        self.next_dealer = None
        self.hand_over = True
        self.over = False
        # The result of the latest hand. These outlast the next deal.
        self.hand_points = None
        self.winner = None
        self.ending = None  # "call", "asaf" or "stall".

    def deal(self, hands, turned_up, stock, dealer=None):
        """Start a hand. The stock is top first; a player who is out gets no cards."""
        rules = self.rules
        assert self.hand_over
        assert not self.over
        assert (turned_up is not None) == rules.turn_up
        self.dealt_in = [seat for seat in self.seats if not self.out[seat]]
        self.hands = [[] if hand is None else list(hand) for hand in hands]
        self.stock = list(stock)
        self.offer = [turned_up] if rules.turn_up else []
        self.offer_by = None
        self.throw = []
        self.pile = []
        assert self.all_cards() == pack(rules)
        assert list(map(len, self.hands)) == [0 if out else rules.hand_size for out in self.out]

        # known[viewer][holder] counts cards; known[seat][seat] is what everyone has seen.
        self.known = [[Counter() for _ in self.seats] for _ in self.seats]
        self.history = [[] for _ in self.seats]  # (throw, last action, slapped), latest first.
        self.wild_rank = rank(turned_up) if rules.turn_up_wild else None
        self.turn = 0
        self.phase = "turn"
        self.caller = None
        self.hand_over = False
        self.dealer = dealer if self.next_dealer is None else self.next_dealer
        assert dealer in (None, self.dealer)
        self.to_move = {
            "dealer": self.dealer,
            "left": self.after(self.dealer, CLOCKWISE)[0],
            "right": self.after(self.dealer, COUNTER)[0],
        }[rules.first_turn]

    def oracle(self, drawn, stock):
        """A ``shuffle`` for the coming step, from what it draws in order and the stock it leaves.

        ``stock`` may be None if the step ends the hand, when its order no longer matters.
        """
        coming = [*drawn[len(self.stock) :], *(() if stock is None else stock)]

        def shuffle(pile):
            order = coming[: len(pile)]
            del coming[: len(pile)]
            if stock is None:
                order += (Counter(pile) - Counter(order)).elements()
            return order

        return shuffle

    # Looking at the table.

    def all_cards(self):
        held = [card for hand in self.hands for card in hand]
        return sorted(held + self.throw + self.offer + self.pile + self.stock)

    def after(self, seat, direction):
        """The other players dealt in, going round from ``seat``."""
        seats = [(seat + direction * step) % len(self.seats) for step in self.seats[1:]]
        return [other for other in seats if other in self.dealt_in]

    def value(self, card):
        if rank(card) == self.wild_rank:
            return 0
        return {
            ACE: self.rules.ace_value,
            JACK: self.rules.jack_value,
            QUEEN: self.rules.queen_value,
            KING: self.rules.king_value,
            JOKER_RANK: self.rules.joker_value,
        }.get(rank(card), rank(card) + 1)

    def total(self, seat):
        return sum(self.value(card) for card in self.hands[seat])

    def not_drawn(self, seat):
        """The cards that the seat's latest draw cannot have been, since it was kept."""
        for throw, action, slapped in self.history[seat][:1]:
            if action == DRAW and not slapped:
                return [card for card in range(52) if slapped_down(self.rules, throw, card)]
        return []

    # What may be done.

    def legal_actions(self):
        """The set of action ids open to the player to move."""
        if self.hand_over:
            return set()
        call = {CALL} if not self.throw and self.may_call() else set()
        if self.phase == "end_call":
            return call | {PASS}
        hand = self.hands[self.to_move]
        if not hand and not self.throw:
            return {CALL}
        cards, complete = ways_on(self.rules, hand, self.throw)
        return call | cards | (self.ways_to_end() if complete else set())

    def may_call(self):
        rules, total = self.rules, self.total(self.to_move)
        first_turn = self.turn < len(self.dealt_in)
        if self.caller is not None or (first_turn and not rules.first_turn_call):
            return False
        opening = first_turn and self.phase == "turn" and rules.opening_call_limit is not None
        if rules.call_limit is None or (opening and total <= rules.opening_call_limit):
            return True
        return total < rules.call_limit if rules.call_strict else total <= rules.call_limit

    def ways_to_end(self):
        actions = {TAKE + card for card in self.takeable(self.to_move)}
        if self.stock or self.pile:
            actions.add(DRAW)
        if not actions or (self.rules.matching_waives_draw and self.throw_matches()):
            actions.add(PASS)
        return actions

    def takeable(self, seat):
        offer, pickup = self.offer, self.rules.pickup
        if not offer or self.offer_by == seat:
            return []
        if pickup == "last":
            return [offer[-1]]
        if pickup == "ends" or (pickup == "run_ends" and is_run(offer)):
            return [offer[0], offer[-1]]
        return offer

    def throw_matches(self):
        ranks = natural_ranks(self.throw) or {JOKER_RANK}
        return bool(self.offer) and ranks == {rank(self.offer[-1])}

    # Doing it.

    def step(self, action, shuffle=None):
        """Play one action. ``shuffle(pile)`` gives the new stock, top first, when one is needed."""
        assert action in self.legal_actions()
        self.rewards = [0.0] * len(self.seats)
        self.drawn, self.slapped = [], False
        if action < TAKE:
            self.add_to_throw(action)
        elif action == CALL:
            self.caller = self.to_move
            self.complete_turn()
        elif self.phase == "end_call":
            self.complete_turn()
        else:
            self.end_throw(action, shuffle)

    def add_to_throw(self, card):
        self.hands[self.to_move].remove(card)
        self.throw.append(card)
        for viewer in self.seats:
            if self.known[viewer][self.to_move][card]:
                self.known[viewer][self.to_move][card] -= 1

    def end_throw(self, action, shuffle):
        seat = self.to_move
        if not self.stock and not self.pile:
            self.events["empty stock"] += 1
        if action == DRAW:
            self.draw(seat, shuffle)
            self.slap_down(seat)
        elif action != PASS:
            self.take(seat, action - TAKE)
        self.history[seat].insert(0, (tuple(self.throw), action, self.slapped))
        self.pile += self.offer
        self.offer, self.offer_by, self.throw = self.throw, seat, []

        # After a call, the caller's hand is neither added to nor shown.
        others = [other for other in self.after(seat, self.direction) if other != self.caller]
        if self.rules.sevens:
            for card in self.offer:
                if rank(card) == SEVEN:
                    for other in others:
                        self.draw(other, shuffle)
        if self.rules.spy and QUEEN_OF_DIAMONDS in self.offer:
            self.events["spy"] += 1
            for other in others:
                self.known[seat][other] = Counter(self.hands[other])

        if not self.hands[seat]:
            self.events["empty hand"] += 1
        if self.rules.end_call and self.caller is None:
            self.phase = "end_call"
        else:
            self.complete_turn()

    def slap_down(self, seat):
        card = self.hands[seat][-1]
        longer = slapped_down(self.rules, self.throw, card)
        if longer is None:
            return
        self.hands[seat].pop()
        self.throw, self.slapped = longer, True
        rare = {
            "slap": True,
            "slapped last card": not self.hands[seat],
            "slapped seven": self.rules.sevens and rank(card) == SEVEN,
            "slap above a run": is_run(longer) and longer[-1] == card,
            "slap below a run": is_run(longer) and longer[-1] != card,
            "slap in last round": self.caller is not None,
        }
        self.events.update(event for event, happened in rare.items() if happened)

    def take(self, seat, card):
        self.offer.remove(card)
        self.hands[seat].append(card)
        for viewer in self.seats:
            self.known[viewer][seat][card] += 1

    def draw(self, seat, shuffle):
        if not self.stock and self.pile:
            self.events["reshuffle"] += 1
            self.stock = list(shuffle(list(self.pile)))
            assert sorted(self.stock) == sorted(self.pile), "the new stock is not the old pile"
            self.pile = []
        if not self.stock:
            self.events["empty stock"] += 1
            return
        card = self.stock.pop(0)
        self.hands[seat].append(card)
        self.drawn.append((seat, card))
        if len(self.hands[seat]) >= 15:
            self.events["big hand"] += 1

    def complete_turn(self):
        self.turn += 1
        self.phase = "turn"
        waiting = self.after(self.to_move, self.direction)
        if self.caller is None:
            if self.turn >= self.rules.max_turns * len(self.dealt_in):
                self.end_hand(*self.score_stall())
            else:
                self.to_move = waiting[0]
            return
        if self.caller in waiting:
            waiting = waiting[: waiting.index(self.caller)]
        waiting = [seat for seat in waiting if self.hands[seat]]
        if self.rules.last_round and waiting:
            self.to_move = waiting[0]
        else:
            self.end_hand(*self.score_call())

    # Scoring. ``min`` returns the first of equals, so the order of the seats breaks ties.

    def score_stall(self):
        winner = min([self.dealer, *self.after(self.dealer, self.direction)], key=self.total)
        return "stall", winner, [self.total(seat) for seat in self.seats]

    def score_call(self):
        rules, caller = self.rules, self.caller
        totals = [self.total(seat) for seat in self.seats]
        others = self.after(caller, self.direction)
        lowest = min(totals[seat] for seat in others)
        points = list(totals)
        challengers = [seat for seat in others if totals[seat] < totals[caller]]
        if rules.asaf_on_tie:
            challengers += [seat for seat in others if totals[seat] == totals[caller]]
        if not challengers:
            self.events["tied call"] += totals[caller] == lowest
            points[caller] = 0
            return "call", caller, points

        if totals[caller] == lowest:
            self.events["tied asaf"] += 1
        if rules.winner_tie == "after_caller":
            winner = min(others, key=self.total)
        else:
            from_dealer = [self.dealer, *self.after(self.dealer, CLOCKWISE)]
            from_dealer.remove(caller)
            winner = min(from_dealer, key=lambda seat: (totals[seat], len(self.hands[seat])))
        tied = [seat for seat in others if totals[seat] == lowest]
        forgiven = {"hands": [], "winner_zero": [winner], "zero": others, "lowest_zero": tied}
        self.events["several forgiven"] += rules.asaf_others == "lowest_zero" and len(tied) > 1
        self.events["extra penalty"] += rules.asaf_extra > 0 and len(challengers) > 1
        for seat in forgiven[rules.asaf_others]:
            points[seat] = 0
        points[caller] = {
            "hand_plus_penalty": totals[caller] + rules.asaf_penalty,
            "penalty": rules.asaf_penalty,
            "twice_highest": 2 * max(totals),
        }[rules.asaf_caller]
        points[caller] += rules.asaf_extra * len(challengers[1:])
        return "asaf", winner, points

    def end_hand(self, ending, winner, points):
        rules = self.rules
        self.ending, self.winner, self.hand_points = ending, winner, points
        self.events[ending] += 1
        self.hand_over = True
        self.hands_played += 1
        for seat in self.dealt_in:
            self.add_points(seat, points[seat])

        gone = [seat for seat in self.dealt_in if self.out[seat]]
        if len(gone) > 1:
            self.events["several out"] += 1
        if gone == self.dealt_in:
            self.events["all out"] += 1
        self.over = (
            self.episode == "hand"
            or len(self.dealt_in) - len(gone) <= 1
            or (rules.first_out_ends_match and bool(gone))
            or self.hands_played >= rules.max_hands
        )
        self.pay(leaving=self.dealt_in if self.over else gone)
        if not self.over:
            self.pass_the_deal()

    def add_points(self, seat, points):
        rules = self.rules
        score = self.scores[seat] + points
        if points > 0 and score in dict(rules.exact_totals):
            self.events[f"exact {score}"] += 1
            score = dict(rules.exact_totals)[score]
        self.scores[seat] = score
        on_limit = score == rules.score_limit
        self.out[seat] = score > rules.score_limit or (on_limit and rules.out_at_limit)

    def pay(self, leaving):
        # Whoever goes out has more than whoever stays, so totals alone put the dealt in in order.
        if self.episode == "hand":
            totals, field = self.hand_points, len(self.dealt_in)
        else:
            totals, field = self.scores, self.rules.players
        everyone = [totals[seat] for seat in self.dealt_in]
        for seat in self.dealt_in:
            own = self.hand_points[seat]
            others = [self.hand_points[other] for other in self.dealt_in if other != seat]
            prize = 0.0
            if seat in leaving:
                self.places[seat], prize = placing(totals[seat], everyone, field)
            rewards = {"margin": fmean(others) - own, "points": float(-own), "place": prize}
            self.rewards[seat] = rewards[self.reward]

    def pass_the_deal(self):
        due = {
            "winner": self.winner,
            "left": self.after(self.dealer, CLOCKWISE)[0],
            "next": self.after(self.dealer, self.direction)[0],
        }[self.rules.next_dealer]
        if self.out[due]:
            self.events["dealer out"] += 1
        in_order = [due, *self.after(due, self.direction)]
        self.next_dealer = next(seat for seat in in_order if not self.out[seat])
