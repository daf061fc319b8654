"""The packages' names load on first use."""

import subprocess
import sys

PROGRAM = """
import sys, yaniv_agents, yaniv_env, yaniv_train

assert yaniv_env.Rules.preset("dhumbal").jokers == 0
assert not {"numba", "pandas", "torch"} & sys.modules.keys()
assert "arena" in dir(yaniv_agents) and not hasattr(yaniv_train, "arena")
assert yaniv_env.yaniv_v0.env is yaniv_env.env
"""


def test_importing_the_packages_loads_nothing_heavy(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
