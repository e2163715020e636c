"""Telling whether two benchmarks timed the same lines."""

import hashlib
from collections.abc import Sequence

from edgeocr.data.images import load_image
from edgeocr.data.lines import Line
from edgeocr.devices.bench.result import Workload


def describe(lines: Sequence[Line], rendered: bool) -> Workload:
    """Opens every image, so a bad one is refused here, under its own name."""
    digest = hashlib.sha256()
    for line in lines:
        digest.update(ascii((load_image(line.image, "grey").shape, line.text)).encode())
    return Workload(lines=len(lines), digest=digest.hexdigest()[:16], rendered=rendered)
