"""Only a command: the tuning of the baselines, which is in ``evaluation/tuning.py``."""

if __name__ == "__main__":
    from yaniv_agents.evaluation.tuning import app

    app()
