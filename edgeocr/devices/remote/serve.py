"""The device's side: a job from stdin, and a reply on stdout."""

import io
import os
import select
import signal
import threading
from pathlib import Path
from typing import IO, cast

from edgeocr.bundle.folder import Bundle
from edgeocr.data.lines import Line
from edgeocr.data.pages import page_of
from edgeocr.devices.bench.harness import bench_files
from edgeocr.devices.remote.job import Order, bundle_folders, image_files, unpack
from edgeocr.devices.replies import OutdatedError, reply, replying_with_failure
from edgeocr.errors import InputError
from edgeocr.gate.repeat import check_bundle, gate_bundle

_STDIN = 0
_SECONDS_OF_SILENCE = 300


class _Upload(io.RawIOBase):
    """Stdin, which ends when it falls silent: sshd can take hours to notice a pulled cable."""

    def read(self, size: int = -1) -> bytes:
        is_ready = select.select([_STDIN], [], [], _SECONDS_OF_SILENCE)[0]
        return os.read(_STDIN, size) if is_ready else b""


def serve(folder: Path) -> None:
    """`folder` is empty, and the caller removes it."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with replying_with_failure():
        order = unpack(cast(IO[bytes], _Upload()), folder)
        threading.Thread(target=_stop_when_cut_off, daemon=True).start()
        reply(_carry_out(order, folder))


def _stop_when_cut_off() -> None:
    """The caller holds stdin open. With no terminal, its end is the only sign of a hang-up."""
    while os.read(_STDIN, 1 << 16):
        pass
    os.kill(os.getpid(), signal.SIGTERM)


def _carry_out(order: Order, folder: Path) -> object:
    try:
        bundles = [Bundle.open(path) for path in bundle_folders(order, folder)]
    except InputError as error:  # The sender opened it, so the fault is not the bundle's.
        raise OutdatedError(f"it cannot open the bundle ({error.__cause__ or error})") from error
    images = image_files(order, folder)
    if order.task == "probe":
        return True
    if order.task == "check":
        return check_bundle(bundles[0])
    if order.task == "gate":
        assert order.limits
        lines = [
            Line(str(number), image, label, "")
            for number, (image, label) in enumerate(zip(images, order.labels, strict=True))
        ]
        if order.regions:
            pairs = zip(lines, images, order.regions, strict=True)
            lines = [page_of(line.name, image, regions) for line, image, regions in pairs]
        return gate_bundle(bundles[0], lines, order.limits)
    assert order.settings
    return bench_files(bundles, images, order.labels, order.settings)
