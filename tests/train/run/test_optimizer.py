"""The optimisers, against their definitions."""

import copy

import pytest
import torch
from torch import nn

from yaniv_train.run.optimizer import Muon, Soap, orthogonalise


def layers():
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        return nn.Sequential(nn.Linear(12, 6), nn.ReLU(), nn.Linear(6, 1))


def update(module, optimizer, seed):
    inputs = torch.randn(32, 12, generator=torch.Generator().manual_seed(seed))
    optimizer.zero_grad()
    (module(inputs)[:, 0] - inputs[:, 0]).square().mean().backward()
    optimizer.step()


@pytest.mark.parametrize("shape", [(8, 20), (20, 8)])
def test_orthogonalising_keeps_the_directions_and_evens_their_sizes(shape):
    noise = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(noise, full_matrices=False)
    sizes = left.T @ orthogonalise(left * torch.logspace(0, -1.5, 8) @ right) @ right.T
    assert torch.allclose(sizes, sizes.diag().diag(), atol=1e-3)
    assert 0.65 < sizes.diag().min() <= sizes.diag().max() < 1.25


def test_a_hidden_layer_decays_and_steps_by_its_orthogonal_nesterov_momentum():
    module = layers()
    optimizer, weights, momentum = Muon(module, 0.1, 0.5), module[0].weight, 0
    for seed in range(3):
        before = weights.detach().clone()
        update(module, optimizer, seed)
        momentum = 0.9 * momentum + 0.1 * weights.grad
        step = orthogonalise(0.9 * momentum + 0.1 * weights.grad) * 0.1 * 0.2 * 12**0.5
        assert torch.allclose(weights, before * 0.95 - step, atol=1e-5)


def test_biases_and_output_rows_step_as_adam_does():
    ours, theirs = (nn.Sequential(copy.deepcopy(layers()[0]), layers()[2]) for _ in range(2))
    for module in (ours, theirs):
        module[0].weight.requires_grad_(False)
    muon = Muon(ours, 0.1, 0.5)
    adam = torch.optim.Adam(theirs.parameters(), 0.1, betas=(0.9, 0.99), eps=1e-6)
    for seed in range(3):
        update(ours, muon, seed)
        update(theirs, adam, seed)
    assert not torch.equal(ours[1].weight, layers()[2].weight)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_soap_evens_out_inputs_that_are_nearly_alike_and_leaves_silent_ones_alone():
    random = torch.Generator().manual_seed(0)
    inputs = torch.randn(256, 1, generator=random) + 0.02 * torch.randn(256, 12, generator=random)
    inputs[:, -1] = 0
    targets = (inputs[:, :6] - inputs[:, 5:11]) / 0.02

    def loss_after(kind):
        module = nn.Sequential(layers()[0])
        optimizer = kind(module)
        for _ in range(200):
            optimizer.zero_grad()
            (loss := (module(inputs) - targets).square().mean()).backward()
            optimizer.step()
        assert torch.equal(module[0].weight[:, -1], layers()[0].weight[:, -1])
        return loss.item()

    adam = loss_after(lambda module: torch.optim.Adam(module.parameters(), 0.2))
    assert loss_after(lambda module: Soap(module, 0.2, 0)) < adam / 2


@pytest.mark.parametrize("kind", [Muon, Soap])
@pytest.mark.parametrize("state", ["state_dict", "named_state"])
def test_its_saved_state_gives_the_same_next_step(kind, state):
    first = layers()
    optimizer = kind(first, 0.1, 0.5)
    update(first, optimizer, 0)
    second = copy.deepcopy(first)
    restored = kind(second, 0.1, 0.5)
    getattr(restored, f"load_{state}")(copy.deepcopy(getattr(optimizer, state)()))
    update(first, optimizer, 1)
    update(second, restored, 1)
    torch.testing.assert_close(first.state_dict(), second.state_dict(), rtol=0, atol=0)


def test_its_state_follows_weights_that_move_after_it_is_made():
    module = nn.Sequential(nn.Linear(4, 4, bias=False))
    optimizer = Muon(module, 0.1, 0)
    module.double()(torch.ones(1, 4).double()).sum().backward()
    optimizer.step()
    assert optimizer.state[module[0].weight]["momentum"].dtype == torch.float64
