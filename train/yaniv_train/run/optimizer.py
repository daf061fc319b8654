"""Muon for the hidden layers' weights, and Adam for the rest.

``torch.optim.Muon`` always works in bfloat16, which most processors can only emulate, slowly.
"""

from typing import Any

import torch
from torch import Tensor

from yaniv_agents.network.model import Network

MOMENTUM = 0.9
_QUINTIC = (3.4445, -4.7750, 2.0315)
"""The Newton-Schulz coefficients that Jordan et al. give for Muon."""
_ITERATIONS = 4
_SMALL = 64
"""Up to this size a product in bfloat16 takes longer to set up than one in float32 to do."""
_ADAM_SIZE = 0.2
"""The typical size of one entry of Adam's step. Muon's is scaled to it, to share one rate."""


def has_bfloat16(device: torch.device) -> bool:
    """Whether bfloat16 is faster than float32 there."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    features = torch.cpu.get_capabilities()
    return device.type == "cpu" and any(features.get(name) for name in ("avx512_bf16", "amx_bf16"))


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Bring every singular value near 1, so that rare directions are learnt as fast as common."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    linear, cubic, quintic = _QUINTIC
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=linear)
    return matrix


class Optimizer:
    """Both optimisers behind one ``step``."""

    def __init__(self, network: Network, weight_decay: float) -> None:
        self._matrices: dict[str, Tensor] = {}
        self._others: dict[str, Tensor] = {}
        for name, weights in network.named_parameters():
            hidden = name.endswith(".weight") and weights.shape[0] > 1
            (self._matrices if hidden else self._others)[name] = weights
        self._all = list(network.parameters())
        self._weight_decay = weight_decay
        self._dtype = torch.bfloat16 if has_bfloat16(network.rules.device) else torch.float32
        self._momenta = {name: torch.zeros_like(each) for name, each in self._matrices.items()}
        self._adam = torch.optim.Adam(
            self._others.values(), betas=(MOMENTUM, 0.99), eps=1e-6, fused=True
        )

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Apply the gradients, and clear them."""
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
        used = {name: each.grad for name, each in self._matrices.items() if each.grad is not None}
        matrices, gradients = [self._matrices[name] for name in used], list(used.values())
        momenta = [self._momenta[name] for name in used]
        torch._foreach_lerp_(momenta, gradients, 1 - MOMENTUM)
        torch._foreach_lerp_(gradients, momenta, MOMENTUM)
        torch._foreach_div_(gradients, torch._foreach_add(torch._foreach_norm(gradients), 1e-9))
        torch._foreach_mul_(matrices, 1 - rate * self._weight_decay)
        for weights, ahead in zip(matrices, gradients, strict=True):
            update = _orthogonalise(ahead.to(self._dtype) if min(ahead.shape) > _SMALL else ahead)
            weights.add_(update, alpha=-rate * _ADAM_SIZE * max(weights.shape) ** 0.5)
        for weights in self._all:
            weights.grad = None

    def state(self) -> dict[str, Tensor]:
        """All that it remembers."""
        state = {f"{name}/momentum": momentum for name, momentum in self._momenta.items()}
        for name, weights in self._others.items():
            state |= {f"{name}/{key}": value for key, value in self._adam.state[weights].items()}
        return state

    def restore(self, state: dict[str, Tensor]) -> None:
        """Take up a ``state``."""
        for label, value in state.items():
            name, key = label.split("/")
            if key == "momentum":
                self._momenta[name].copy_(value)
            else:
                weights: Any = self._others[name]
                self._adam.state[weights][key] = value.to(weights.device, copy=True)
