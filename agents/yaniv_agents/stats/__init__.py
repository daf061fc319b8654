"""Intervals, ratings and the luck correction."""
