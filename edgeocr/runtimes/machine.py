"""The hardware that a result belongs to."""

import platform
import re
from functools import cache
from pathlib import Path

import msgspec

# The instructions that decide which kernels run, and so how sums are rounded.
_DECISIVE_FEATURES = frozenset(
    ("avx2", "avx512f", "avx_vnni", "avx512_vnni", "avx512_bf16", "amx_int8", "amx_bf16")
) | {"asimddp", "asimdhp", "i8mm", "bf16", "sve"}


class Machine(msgspec.Struct, frozen=True):
    """Two machines that are equal here compute alike. No name or address is kept."""

    architecture: str
    cpu: str
    features: tuple[str, ...]
    device: str
    """What ran the graph: `CPU`, or a GPU's name."""

    def __str__(self) -> str:
        return self.cpu if self.device == "CPU" else self.device


@cache
def this_machine(device: str = "CPU") -> Machine:
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text(encoding="utf-8", errors="replace") if cpuinfo.exists() else ""
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", text, re.MULTILINE))
    flags = (fields.get("flags") or fields.get("Features") or "").split()
    return Machine(
        architecture=platform.machine(),
        cpu=fields.get("model name") or platform.processor() or platform.machine(),
        features=tuple(sorted(_DECISIVE_FEATURES.intersection(flags))),
        device=device,
    )
