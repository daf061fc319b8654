"""Agents for Yaniv, and the means to compare them."""
