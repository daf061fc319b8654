// The game as a list of moments: the table before each turn, each hand's result, and the end.
//
// `events` are those of GameRecord.events, each deal and turn with the `table` after it.
// `review` is null for a plain replay. Otherwise it has:
//   chances   each seat's chance of winning the match, by the number of a deal, result or end event
//   verdicts  one for each decision judged, with the number of its `event`
//   players   each seat's losses in all, or null
//   method    a sentence or two for the foot of the page

const game = JSON.parse(byId("game").textContent);
const review = game.review ?? { chances: {}, verdicts: [], players: [], method: "" };
const seats = game.names.map((_, seat) => seat);

const GRADES = { inaccuracy: "?!", mistake: "?", blunder: "??" };
const KINDS = {
  early_call: "early call",
  missed_call: "missed call",
  throw: "the throw",
  draw: "the draw",
};

function listMoments() {
  const verdicts = game.events.map(() => []);
  for (const verdict of review.verdicts) verdicts[verdict.event].push(verdict);
  const moments = [];
  const hands = [];
  let hand, table, scores, caller, chances, result;
  game.events.forEach((event, number) => {
    chances = review.chances[number] ?? chances;
    scores = event.scores ?? scores;
    if (event.event === "deal") {
      hands.push((hand = { deal: event, index: hands.length, first: moments.length }));
      [caller, result] = [event.caller, undefined];
    } else {
      if (event.event === "result") result = event;
      const moment = { event, hand, table, scores, caller, chances, result };
      hand.last = moments.length;
      moments.push({ ...moment, index: moments.length, verdicts: verdicts[number] });
      if (event.call) caller = event.seat;
    }
    table = event.table ?? table;
  });
  return { moments, hands };
}

const { moments, hands } = listMoments();

/** What is on show: a moment, the seat whose view it is or null for all, and the nearest seat. */
const shown = { moment: moments[0], viewer: game.seat, nearest: game.seat ?? 0 };

const isTurn = (moment) => moment.event.event === "turn";
const sees = (seat) => shown.viewer === null || shown.viewer === seat;
const handName = (hand) => `Hand ${hand.deal.hand_number + 1}`;
const nameOf = (seat) => html("bdi", { class: "name", title: game.names[seat] }, game.names[seat]);
const dotOf = (seat) => html("span", `dot seat-${seat}`);

/** A verdict names the mover's cards, so another seat's view has none. */
const verdictsAt = (moment) => (sees(moment.event.seat) ? moment.verdicts : []);

const everyMistake = moments.flatMap((moment) =>
  moment.verdicts.filter((verdict) => verdict.grade).map((verdict) => ({ moment, verdict })),
);
const mistakes = () => everyMistake.filter(({ verdict }) => sees(verdict.seat));

/** The card that a turn brought in, if the viewer saw it. */
const cardGained = (turn) => (turn.ending === "draw" && !sees(turn.seat) ? null : turn.card);

/** A verdict's turn, such as a throw and then "take" with a card, in the form of an event. */
function parseTurn(text) {
  const [, thrown, ending, card] = text.match(/^(.*?) ?(take|draw|pass|call) ?(.*)$/);
  return {
    throw: thrown,
    ending: ending === "call" ? null : ending,
    card,
    call: ending === "call",
  };
}

function turnInWords(turn, card = turn.card) {
  const endings = {
    take: () => ["take ", cardsInText(card)],
    draw: () => (card ? ["draw ", cardsInText(card)] : "draw"),
    slap: () => ["slap down ", cardsInText(card)],
    pass: () => (turn.throw ? "no draw" : "pass"),
  };
  const call = turn.call && html("b", "", "call");
  const ending = turn.ending && html("span", "ending", endings[turn.ending]());
  const parts = [turn.throw && cardsInText(turn.throw), ending, call];
  return html("span", "words", joined(parts, ", "));
}

function resultInWords({ result, caller, winner }) {
  if (result === "call") return [nameOf(caller), " calls and wins the hand"];
  const lead = result === "asaf" ? "Asaf! " : "The hand stalls: ";
  return [lead, nameOf(winner), " wins the hand"];
}

function endInWords({ finished, places }) {
  if (!finished) return "Saved unfinished";
  const winners = seats.filter((seat) => places[seat] === 1);
  const verb = winners.length > 1 ? "share" : "wins";
  return [joined(winners.map(nameOf), " and "), ` ${verb} the ${game.episode}`];
}

function momentName({ event, hand }) {
  if (event.event === "end") return "The end";
  return `${handName(hand)}, ${event.event === "turn" ? `turn ${event.turn + 1}` : "result"}`;
}

/** What follows the # in a link to a moment. */
function anchorOf({ event, hand }) {
  if (event.event === "end") return "end";
  const part = event.event === "turn" ? `turn-${event.turn + 1}` : "result";
  return `hand-${hand.deal.hand_number + 1}-${part}`;
}
