"""How profiles are judged. Like the planted opponents, this was fixed before the model.

- The game is two-player Yaniv. ``OBSERVER`` plays each planted opponent, and the games are recorded
  until they hold one of ``SIZES`` hands. The last match is then left unfinished.
- There are two trials. In one the records are matches, and a gain is in match equity, summed over a
  match. In the other they are single hands, and a gain is in points of margin a hand.
- Each set of records gives one profile and one reply, with the default settings.
- A reply is scored against the true opponent, on deals that nothing was fitted to. Its gain is over
  the general advice, with the same card play on the same deals.
- The yardstick is the best reply to the true opponent. That is the best, on those same deals, of:
  a reply of the same kind fitted to a large sample of the true opponent; the best call chart fitted
  to that sample; and every fixed threshold.
- The share is the replies' gain summed over the ten opponents, divided by the yardsticks' gain.
- The opponents in ``held_out.py`` are judged in the same way, and summed separately.
- A habit's true value is measured in a large sample of the same games against ``OBSERVER``.
"""

from yaniv_env import Rules

RULES = Rules.preset("yaniv", players=2)
OBSERVER = "counter"
SIZES = (10, 30, 100)
DEVELOPMENT_SEEDS = (0, *range(100, 200))
"""The model's settings were chosen on these seeds. Figures are reported on ``SEED``."""
SEED = 1
