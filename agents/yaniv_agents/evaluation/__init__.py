"""Measuring agents: the play loop, statistics, workers, leagues and reports."""
