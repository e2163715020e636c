"""Updating the weights: Muon for the inner matrices, AdamW for the rest, and the rate schedule."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from edgeocr.training.settings import Settings

_WARM_UP = 0.04
_NARROWEST_MATRIX = 16


class Muon(torch.optim.Optimizer):
    """Momentum with its singular values evened out (Jordan et al., 2024), at AdamW's step size.

    torch's own takes no convolution kernels, and insists on bfloat16, which many CPUs lack.
    """

    def __init__(self, weights: Iterable[Tensor], decay: float, dtype: torch.dtype) -> None:
        super().__init__(weights, {"lr": 0.0, "weight_decay": decay})
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                state = self.state[weight]
                if not state:
                    state["momentum"] = torch.zeros_like(weight)
                ahead = weight.grad.lerp_(state["momentum"].lerp_(weight.grad, 0.08), 0.92)
                # With channels last in memory, this order makes the matrix a view.
                kernel = ahead.movedim(1, -1)
                update = _orthogonalise(kernel.to(self._dtype).flatten(1))
                size = group["lr"] * 0.2 * math.sqrt(max(update.shape))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update.reshape(kernel.shape).movedim(-1, 1), alpha=size)


def _orthogonalise(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=3.4445)
    return matrix


def make_optimisers(
    model: nn.Module, settings: Settings, dtype: torch.dtype
) -> list[torch.optim.Optimizer]:
    matrices, others, vectors = [], [], []
    for name, weight in model.named_parameters():
        if not weight.requires_grad:
            continue
        inner = "classifier" not in name and "embedding" not in name
        if weight.ndim < 2:
            vectors.append(weight)
        elif settings.optimiser == "muon" and inner and min(weight.shape[:2]) >= _NARROWEST_MATRIX:
            matrices.append(weight)
        else:
            others.append(weight)
    groups: list[dict[str, Any]] = [
        {"params": others, "weight_decay": settings.weight_decay},
        {"params": vectors, "weight_decay": 0.0},
    ]
    adamw = torch.optim.AdamW(groups, betas=(0.9, 0.99), foreach=True)
    return [adamw, Muon(matrices, settings.weight_decay, dtype)] if matrices else [adamw]


def rate_at(progress: float, settings: Settings) -> float:
    if progress < _WARM_UP:
        return settings.rate * max(progress / _WARM_UP, 0.02)
    if settings.schedule == "constant":
        return settings.rate
    if settings.schedule == "step":
        return settings.rate * 0.1 ** ((progress >= 0.6) + (progress >= 0.85))
    return settings.rate * (1 + math.cos(math.pi * (progress - _WARM_UP) / (1 - _WARM_UP))) / 2
