"""Optimisers that treat a hidden layer's weights as one matrix, with Adam for the rest.

Torch has no SOAP, and its Muon always works in bfloat16, which most processors only emulate.

The layers are small, and every call to torch hands Python's lock to the actors and waits to get it
back. So wherever it can, one ``_foreach`` call does the work for all layers.
"""
# ruff: noqa: SLF001

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from yaniv_train.run.devices import has_bfloat16

MOMENTUM = 0.9
_QUINTIC = (3.4445, -4.7750, 2.0315)
"""The Newton-Schulz coefficients that Jordan et al. give for Muon."""
_ITERATIONS = 4
_SMALL = 64
"""Up to this size a product in bfloat16 takes longer to set up than one in float32 to do."""
_ADAM_SIZE = 0.2
"""The typical size of one entry of Adam's step. Muon's is scaled to it, to share one rate."""
_SOAP_MEMORY = 0.95
_SOAP_REFRESH = 10
"""Steps between updates of the axes, which cost as much as several steps."""

State = dict[str, Tensor]


class MatrixOptimizer(torch.optim.Optimizer):
    """For all the weights of ``module``. Only those of its hidden layers decay."""

    def __init__(self, module: nn.Module, lr: float, weight_decay: float) -> None:
        named = list(module.named_parameters())
        groups = [
            {"params": chosen, "hidden": hidden}
            for hidden in (True, False)
            if (chosen := [each for each in named if _is_hidden(*each) == hidden])
        ]
        settings = {"lr": lr, "weight_decay": weight_decay, "beta2": 0.99, "eps": 1e-6}
        super().__init__(groups, settings)

    def first_state(self, weights: Tensor) -> State:
        """What is remembered about a hidden layer before its first step."""
        return {"momentum": torch.zeros_like(weights)}

    def directions(self, gradients: list[Tensor], states: list[State]) -> list[Tensor]:
        """The hidden layers' steps at a rate of 1. It brings their ``states`` up to date."""
        raise NotImplementedError

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        """Apply the gradients."""
        with torch.enable_grad():
            loss = None if closure is None else closure()
        for group in self.param_groups:
            used = [each for each in group["params"] if each.grad is not None]
            if not group["hidden"]:
                self._adam(used, group)
            elif used:
                states = [self._state_of(weights, group) for weights in used]
                directions = self.directions([weights.grad for weights in used], states)
                torch._foreach_mul_(used, 1 - group["lr"] * group["weight_decay"])
                torch._foreach_sub_(used, directions, alpha=group["lr"])
        return loss

    def _adam(self, used: list[Any], group: Mapping[str, Any]) -> None:
        steps, means, squares = (
            [self._state_of(weights, group)[key] for weights in used]
            for key in ("step", "exp_avg", "exp_avg_sq")
        )
        plain: dict[str, Any] = {"amsgrad": False, "maximize": False, "weight_decay": 0}
        settings = plain | {name: group[name] for name in ("lr", "beta2", "eps")}
        tensors = used, [each.grad for each in used], means, squares
        adam(*tensors, [], steps, fused=True, beta1=MOMENTUM, **settings)

    def _state_of(self, weights: Tensor, group: Mapping[str, Any]) -> State:
        """It is made at first need, and so on the device that the weights have by then."""
        state: State = self.state[weights]
        if not state and group["hidden"]:
            state |= self.first_state(weights)
        elif not state:
            state["step"] = weights.new_zeros((), dtype=torch.float32)
            state |= {key: torch.zeros_like(weights) for key in ("exp_avg", "exp_avg_sq")}
        return state

    def named_state(self) -> State:
        """All that it remembers, under the names of the weights."""
        return {
            f"{name}/{key}": value
            for group in self.param_groups
            for name, weights in zip(group["param_names"], group["params"], strict=True)
            for key, value in self._state_of(weights, group).items()
        }

    def load_named_state(self, state: Mapping[str, Tensor]) -> None:
        """Take up a ``named_state``."""
        own = self.named_state()
        for label, value in state.items():
            if label not in own or value.shape != own[label].shape:
                raise ValueError(f"the optimiser's state does not fit, at {label}")
            own[label].copy_(value)


def _is_hidden(name: str, weights: Tensor) -> bool:
    return name.endswith(".weight") and weights.dim() == 2 and len(weights) > 1


class Muon(MatrixOptimizer):
    """Steps by the orthogonalised Nesterov momentum (Jordan et al., 2024)."""

    def directions(self, gradients: list[Tensor], states: list[State]) -> list[Tensor]:
        momenta = [state["momentum"] for state in states]
        torch._foreach_lerp_(momenta, gradients, 1 - MOMENTUM)
        return [
            orthogonalise(ahead).mul_(_ADAM_SIZE * max(ahead.shape) ** 0.5)
            for ahead in torch._foreach_lerp(gradients, momenta, MOMENTUM)
        ]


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


class Soap(MatrixOptimizer):
    """Adam along the principal axes of a layer's gradients (Vyas et al., 2024)."""

    def first_state(self, weights: Tensor) -> State:
        # The count stays on the CPU, since reading it from a GPU would wait for that.
        state = {"step": torch.zeros(()), "variance": torch.zeros_like(weights)}
        for side, size in zip(("outputs", "inputs"), weights.shape, strict=True):
            state[side] = weights.new_zeros(size, size)
            state[f"{side}_axes"] = torch.eye(size).to(weights)
        return super().first_state(weights) | state

    def directions(self, gradients: list[Tensor], states: list[State]) -> list[Tensor]:
        keys = "step", "momentum", "variance"
        counts, momenta, variances = ([state[key] for state in states] for key in keys)
        torch._foreach_add_(counts, 1)
        steps, fresh = torch.stack(counts).tolist(), 1 - _SOAP_MEMORY
        for gradient, state, step in zip(gradients, states, steps, strict=True):
            state["outputs"].addmm_(gradient, gradient.T, beta=_SOAP_MEMORY, alpha=fresh)
            state["inputs"].addmm_(gradient.T, gradient, beta=_SOAP_MEMORY, alpha=fresh)
            if step <= 2 or step % _SOAP_REFRESH == 0:
                _turn_axes(state)
        back = [(state["outputs_axes"], state["inputs_axes"].T) for state in states]
        onto_axes = [(left.T, right.T) for left, right in back]

        torch._foreach_lerp_(momenta, gradients, 1 - MOMENTUM)
        turned, squares = _between(onto_axes, momenta), _between(onto_axes, gradients)
        torch._foreach_mul_(squares, squares)
        torch._foreach_lerp_(variances, squares, fresh)
        spreads = torch._foreach_sqrt(variances)
        torch._foreach_add_(spreads, 1e-8)
        torch._foreach_div_(turned, spreads)
        unbiased = [(1 - _SOAP_MEMORY**step) ** 0.5 / (1 - MOMENTUM**step) for step in steps]
        torch._foreach_mul_(turned, unbiased)
        # Just after the axes turn, a variance may be far too small for its momentum.
        torch._foreach_clamp_min_(turned, -1)
        torch._foreach_clamp_max_(turned, 1)
        directions = _between(back, turned)
        # Rounding must not move the weights of an input that has never had a gradient.
        seen = torch._foreach_sign([state["inputs"].diagonal() for state in states])
        torch._foreach_mul_(directions, seen)
        return directions


def _between(sides: list[tuple[Tensor, Tensor]], matrices: list[Tensor]) -> list[Tensor]:
    """Each matrix, multiplied on the left and on the right."""
    pairs = zip(sides, matrices, strict=True)
    return [torch.linalg.multi_dot((left, matrix, right)) for (left, right), matrix in pairs]


def _turn_axes(state: State) -> None:
    """One step of power iteration on each side, with the axes sorted by their weight."""
    for dimension, side in enumerate(("outputs", "inputs")):
        axes, spread = state[f"{side}_axes"], state[side]
        pulled = torch.addmm(axes, spread / (spread.trace() + 1e-30), axes, beta=1e-9)
        order = (axes * pulled).sum(0).argsort(descending=True, stable=True)
        state["variance"].copy_(state["variance"].index_select(dimension, order))
        axes.copy_(torch.linalg.qr(pulled.index_select(1, order))[0])


OPTIMIZERS = {"soap": Soap, "muon": Muon}
