"""Training for Yaniv agents, and the ``yaniv`` command."""
