"""The path that a GPU takes, as far as it can be followed without one."""

from unittest import mock

import numpy as np
import pytest
import torch

from yaniv_agents.network.weights import load_weights
from yaniv_train import TrainConfig, train
from yaniv_train.run import devices, processes
from yaniv_train.run.loop import first_network
from yaniv_train.run.processes import Processes
from yaniv_train.selfplay import actors, trainer
from yaniv_train.selfplay.learner import SelfPlayLearner

SMALL = {"tables": 32, "horizon": 4, "shape": {"width": 16, "head_width": 8}, "rules": "declare"}


def learner_on(device, **settings):
    config = TrainConfig(**{"workers": 1, **SMALL, **settings})
    return SelfPlayLearner(config, first_network(config)[0].to(device), Processes())


def test_padded_batches_in_one_buffer_give_the_same_play_and_gradients(monkeypatch):
    plain = learner_on("cpu", episode="both")
    monkeypatch.setattr(actors, "is_staged", lambda network: True)
    staged = learner_on("cpu", episode="both")
    for ours, theirs in zip(staged.minibatches(0), plain.minibatches(0), strict=True):
        assert np.array_equal(ours.chosen, theirs.chosen)
        assert ours.returns == pytest.approx(theirs.returns, abs=1e-5)
        staged.network.load_state_dict(plain.network.state_dict())
        torch.testing.assert_close(staged.update(theirs), plain.update(theirs))
        gradients = [[w.grad for w in each.network.parameters()] for each in (staged, plain)]
        torch.testing.assert_close(*gradients)


def test_batches_come_in_few_shapes():
    learner = learner_on("cpu", tables=256)
    inputs = [batch.inputs for number in range(6) for batch in learner.minibatches(number)]
    padded = [learner.model.in_few_shapes(each) for each in inputs]
    assert len({len(each.choices) for each in inputs}) > 6
    assert len({(each.choices.shape, each.actions.shape) for each in padded}) <= 3


@pytest.mark.parametrize("optimizer", ["soap", "muon"])
def test_an_update_stays_on_its_device_and_never_reads_from_it(optimizer, monkeypatch):
    """A tensor on ``meta`` has no values, so any wait for one raises."""
    batches = learner_on("cpu").minibatches(0)
    learner = learner_on("meta", optimizer=optimizer)
    for batch in batches:
        assert learner.update(batch).is_meta
    state = learner.optimizer.named_state()
    assert all(each.is_meta for name, each in state.items() if not name.endswith("/step"))


def test_bfloat16_trains_with_several_actors(tmp_path, monkeypatch):
    monkeypatch.setattr(actors, "is_staged", lambda network: True)
    config = TrainConfig(**SMALL, workers=3, precision="bfloat16", steps=384)
    assert load_weights(train(config, tmp_path, progress=False))[1].runs[0].steps == 384


def test_auto_suits_what_was_left_alone_to_a_gpu(monkeypatch):
    assert trainer._suited(TrainConfig(device="cpu")) == {}
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)
    assert devices.chosen_device("auto").type == "cuda"
    suited = trainer._suited(TrainConfig(device="auto", keep=0.5))
    assert suited == {"tables": 32_768, "precision": "bfloat16"}


@pytest.mark.parametrize(("gpu", "backend"), [(False, "gloo"), (True, "cpu:gloo,cuda:nccl")])
def test_processes_always_have_a_backend_for_the_cpu(monkeypatch, gpu, backend):
    for name, value in {"TORCHELASTIC_RUN_ID": "1", "WORLD_SIZE": "2", "RANK": "1"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: gpu)
    with mock.patch.object(processes, "distributed") as distributed, Processes():
        distributed.init_process_group.assert_called_once_with(backend)
