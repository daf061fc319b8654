"""A person against agents, in the terminal. ``yaniv play`` is the way in."""
