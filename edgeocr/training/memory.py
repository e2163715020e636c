"""Trading one resource for another while training."""

import ctypes
import platform
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """Stop glibc from returning each freed activation to the kernel, only to fault it in again."""
    if platform.libc_ver()[0] == "glibc":
        for setting in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(setting, 1 << 30)


def recompute_activations(module: nn.Module) -> None:
    """Gradient checkpointing: keep only each block's input, and rerun it for its gradient."""
    for child in module.children():
        if isinstance(child, nn.Sequential) and any(True for _ in child[0].children()):
            recompute_activations(child)
        elif any(True for _ in child.children()):
            child.forward = partial(_recomputed, child.forward)


def _recomputed(forward: Callable[[Tensor], Tensor], maps: Tensor) -> Tensor:
    if not torch.is_grad_enabled():
        return forward(maps)
    result: Tensor = checkpoint(forward, maps, use_reentrant=False)
    return result
