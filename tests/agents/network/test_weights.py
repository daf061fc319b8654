"""Weights files: old ones open and play the same, and bad ones get a clear error."""

import json

import pytest
import safetensors.torch
import torch

from support import DATA
from support.games import EVERY_GAME, advance
from yaniv_agents import make_agent
from yaniv_agents.network.features.encode import encode
from yaniv_agents.network.weights import load_weights, save_weights
from yaniv_env import Engine, YanivError

SAMPLE = DATA / "weights_v1.safetensors"


def outputs(network):
    """Sums that any change to a feature or a layer would move."""
    sums = []
    for rules in EVERY_GAME:
        engine = advance(Engine(rules, 16, seed=2), 150)
        inputs = encode(engine.view(), engine.action_mask())
        summary = network(inputs)
        logits = network.logits(inputs, summary).flatten()[inputs.slots]
        sums += [each.abs().sum().item() for each in (logits, *network.belief(summary))]
    return sums


def test_weights_of_version_1_give_the_outputs_that_they_gave():
    expected = json.loads((DATA / "weights_v1_outputs.json").read_text())
    assert outputs(load_weights(SAMPLE)[0]) == pytest.approx(expected, rel=1e-4)


def with_header(**changes):
    data = SAMPLE.read_bytes()
    size = int.from_bytes(data[:8], "little")
    header = json.loads(json.loads(data[8 : 8 + size])["__metadata__"]["yaniv"]) | changes
    return safetensors.torch.save(safetensors.torch.load(data), {"yaniv": json.dumps(header)})


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: b"", "cut off"),
        (lambda: SAMPLE.read_bytes()[:-9], "cut off"),
        (lambda: b"cos\nsystem\n(S'true'\ntR.", "no safetensors file"),
        (lambda: safetensors.torch.save({"weight": torch.ones(2)}), "not a yaniv-weights file"),
        (lambda: (DATA / "checkpoint_v1.safetensors").read_bytes(), "not a yaniv-weights file"),
        (lambda: with_header(version=2), "upgrade"),
        (lambda: with_header(shape={"width": 10**9}), "damaged header"),
        (lambda: with_header(shape={"width": 99}), "do not fit"),
        (lambda: with_header(rules=[{"players": 9}]), "damaged header"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, make, message):
    (file := tmp_path / "bad.safetensors").write_bytes(make())
    with pytest.raises(YanivError, match=message):
        make_agent(file)


def test_weights_that_are_not_finite_are_refused(tmp_path):
    network, header = load_weights(SAMPLE)
    network.rules.data[0, 0] = torch.nan
    save_weights(tmp_path / "weights.safetensors", network, header)
    with pytest.raises(YanivError, match="not finite"):
        make_agent(tmp_path)
