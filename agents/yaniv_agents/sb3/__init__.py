"""Stable-Baselines3 zip files as agents. They are read as data, and SB3 itself is not imported."""
