"""Comparing training runs over seeds: reading their folders, measuring them, and the report."""
