// Keys, buttons and links, and the first drawing.

const views = game.seat === null ? [null, ...seats] : [game.seat];

/** Browsers refuse to change the address as often as a held key repeats. */
const ADDRESS_DELAY = 250;
let addressTimer;

function draw(newHand) {
  const { moment } = shown;
  if (newHand) drawTurns(moment.hand);
  drawTable(moment);
  drawMoment(moment);
  moveCursor(moment);
  markInLists(moment);
  byId("hand").value = moment.hand.index;
  for (const [name, target] of Object.entries(STEPS)) {
    const button = byId(`go-${name}`);
    button?.setAttribute("aria-disabled", within(target()) === moment.index);
  }
}

const within = (index) => Math.max(0, Math.min(index, moments.length - 1));

function go(index) {
  const last = shown.moment;
  shown.moment = moments[within(index)];
  if (shown.moment === last) return;
  draw(shown.moment.hand !== last.hand);
  clearTimeout(addressTimer);
  addressTimer = setTimeout(writeAddress, ADDRESS_DELAY);
}

/** A notebook's frame has no address of its own. */
function writeAddress() {
  if (location.protocol !== "about:") history.replaceState(null, "", `#${anchorOf(shown.moment)}`);
}

function showView(viewer) {
  shown.viewer = viewer;
  shown.nearest = viewer ?? shown.nearest;
  byId("view").value = views.indexOf(viewer);
  drawGraph();
  drawWorst();
  drawPlayers();
  draw(true);
}

const here = () => shown.moment.index;
const mistakeIndices = () => mistakes().map(({ moment }) => moment.index);

/** Where each step leads. Going back a hand first returns to the start of this one. */
const STEPS = {
  back: () => here() - 1,
  forward: () => here() + 1,
  "hand-back": () => moments[within(here() - 1)].hand.first,
  "hand-forward": () => shown.moment.hand.last + 1,
  start: () => 0,
  end: () => Infinity,
  mistake: () => mistakeIndices().find((index) => index > here()) ?? here(),
  "last-mistake": () => mistakeIndices().findLast((index) => index < here()) ?? here(),
};
const KEYS = {
  arrowleft: "back",
  arrowright: "forward",
  arrowup: "hand-back",
  arrowdown: "hand-forward",
  home: "start",
  end: "end",
  m: "mistake",
};

function onKey(event) {
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  // A menu keeps its own up and down.
  if (event.target.matches("select") && ["arrowup", "arrowdown"].includes(key)) return;
  if (key === "v") showView(views[(views.indexOf(shown.viewer) + 1) % views.length]);
  else if (key === "m" && event.shiftKey) go(STEPS["last-mistake"]());
  else if (key in KEYS) go(STEPS[KEYS[key]]());
  else return;
  event.preventDefault();
}

function onJump(click) {
  const button = click.target.closest("button");
  if (!button) return;
  go(+button.dataset.moment);
  byId("table").scrollIntoView({ block: "nearest" });
}

function followAddress() {
  const linked = moments.findIndex((moment) => `#${anchorOf(moment)}` === location.hash);
  if (linked >= 0) go(linked);
}

function listen() {
  document.addEventListener("keydown", onKey);
  window.addEventListener("hashchange", followAddress);
  window.addEventListener("resize", () => {
    drawGraph();
    moveCursor(shown.moment);
  });
  for (const [name, target] of Object.entries(STEPS)) {
    byId(`go-${name}`)?.addEventListener("click", () => go(target()));
  }
  for (const list of document.querySelectorAll("ol")) list.addEventListener("click", onJump);
  byId("hand").addEventListener("change", ({ target }) => go(hands[target.value].first));
  byId("view").addEventListener("change", ({ target }) => showView(views[target.value]));
  byId("graph").addEventListener("click", (pointer) => go(momentAt(pointer)));
}

function start() {
  const viewName = (seat) => (seat === null ? "all hands" : `what ${game.names[seat]} saw`);
  const option = (text, value) => html("option", { value }, text);
  const ending = moments.at(-1).event;
  fill(byId("title"), joined(seats.map(nameOf), seats.length > 2 ? ", " : " v "));
  fill(byId("outcome"), ` · ${counted(hands.length, "hand")} · `, endInWords(ending));
  fill(byId("view"), views.map(viewName).map(option));
  fill(byId("hand"), hands.map(handName).map(option));
  fill(byId("method"), review.method);
  byId("view").disabled = views.length === 1;
  byId("go-mistake").hidden = byId("mistake-keys").hidden = !review.verdicts.length;
  listen();
  showView(shown.viewer);
  followAddress();
}

start();
