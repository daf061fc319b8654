"""Masked PPO by self-play, or against fixed opponents."""
