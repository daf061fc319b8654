"""The study behind ``docs/when-to-call.md``. Run it with ``python -m studies.when_to_call``."""
