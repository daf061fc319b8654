"""Muon for the hidden layers' weights, and Adam for the rest.

``torch.optim.Muon`` always works in bfloat16, which most processors can only emulate, slowly.
"""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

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


def orthogonalise(matrix: Tensor) -> Tensor:
    """Bring every singular value near 1, so that rare directions are learnt as fast as common."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-9)
    if len(matrix) > _SMALL and has_bfloat16(matrix.device):
        matrix = matrix.bfloat16()
    linear, cubic, quintic = _QUINTIC
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=linear)
    return matrix


class Muon(torch.optim.Optimizer):
    """For all the weights of ``module``. Only those of its hidden layers decay."""

    def __init__(self, module: nn.Module, lr: float, weight_decay: float) -> None:
        hidden: list[tuple[str, Tensor]] = []
        others: list[tuple[str, Tensor]] = []
        for name, weights in module.named_parameters():
            is_hidden = name.endswith(".weight") and weights.dim() == 2 and len(weights) > 1
            (hidden if is_hidden else others).append((name, weights))
        groups = [{"params": hidden, "hidden": True}, {"params": others, "hidden": False}]
        super().__init__(
            [group for group in groups if group["params"]],
            {"lr": lr, "weight_decay": weight_decay, "beta2": 0.99, "eps": 1e-6},
        )

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        """Apply the gradients."""
        with torch.enable_grad():
            loss = None if closure is None else closure()
        for group in self.param_groups:
            used = {each: each.grad for each in group["params"] if each.grad is not None}
            if group["hidden"]:
                self._muon(used, group["lr"], group["weight_decay"])
            else:
                self._adam(used, group)
        return loss

    def _muon(self, gradients: Mapping[Tensor, Tensor], rate: float, decay: float) -> None:
        for weights, gradient in gradients.items():
            state = self.state[weights]
            if not state:
                state["momentum"] = torch.zeros_like(weights)
            ahead = gradient.lerp(state["momentum"].lerp_(gradient, 1 - MOMENTUM), MOMENTUM)
            size = rate * _ADAM_SIZE * max(weights.shape) ** 0.5
            weights.mul_(1 - rate * decay).sub_(orthogonalise(ahead), alpha=size)

    def _adam(self, gradients: Mapping[Tensor, Tensor], group: Mapping[str, Any]) -> None:
        for weights in gradients:
            if not self.state[weights]:
                self.state[weights] = {
                    "step": weights.new_zeros(()),
                    "exp_avg": torch.zeros_like(weights),
                    "exp_avg_sq": torch.zeros_like(weights),
                }
        steps, means, squares = (
            [self.state[weights][key] for weights in gradients]
            for key in ("step", "exp_avg", "exp_avg_sq")
        )
        plain: dict[str, Any] = {"amsgrad": False, "maximize": False, "weight_decay": 0}
        settings = plain | {name: group[name] for name in ("lr", "beta2", "eps")}
        tensors = list(gradients), list(gradients.values()), means, squares
        adam(*tensors, [], steps, fused=True, beta1=MOMENTUM, **settings)

    def named_state(self) -> dict[str, Tensor]:
        """All that it remembers, under the names of the weights."""
        return {
            f"{name}/{key}": value
            for name, weights in self._named_weights().items()
            for key, value in self.state.get(weights, {}).items()
        }

    def load_named_state(self, state: Mapping[str, Tensor]) -> None:
        """Take up a ``named_state``."""
        named = self._named_weights()
        for label, value in state.items():
            name, key = label.split("/")
            weights = named[name]
            if value.shape != (() if key == "step" else weights.shape):
                raise ValueError(f"the optimiser's state does not fit {name}")
            self.state[weights][key] = value.to(weights.device, copy=True)

    def _named_weights(self) -> dict[str, Tensor]:
        return {
            name: weights
            for group in self.param_groups
            for name, weights in zip(group["param_names"], group["params"], strict=True)
        }
