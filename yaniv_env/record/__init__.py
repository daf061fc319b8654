"""Game records: a hand or a match with its cards written out, so that it replays anywhere."""

from yaniv_env.record.game import GameRecord
from yaniv_env.record.recorder import Recorder, record_game

__all__ = ["GameRecord", "Recorder", "record_game"]
