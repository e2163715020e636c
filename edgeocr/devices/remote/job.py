"""What a device is asked to do, and the tar stream that carries it there."""

import io
import re
import shutil
import tarfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal, TypeAlias

import msgspec

from edgeocr.bundle.folder import Bundle
from edgeocr.bundle.manifest import FORMAT, MANIFEST, Limits
from edgeocr.data.formats.entry import Region
from edgeocr.data.lines import Line
from edgeocr.data.pages import Page
from edgeocr.devices.bench.result import Settings
from edgeocr.devices.image_files import file_content
from edgeocr.devices.replies import OutdatedError
from edgeocr.errors import UnavailableError
from edgeocr.runtimes.table import RuntimeName, missing

Task: TypeAlias = Literal["probe", "check", "gate", "bench"]

PROTOCOL = 1
_FIRST, _LAST = "order.json", "end"
_MEMBER = re.compile(r"(bundle-\d+|lines)/[a-z0-9][a-z0-9_.-]*")


class Order(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """It travels first, so that a device can decline before the rest is sent."""

    protocol: int
    bundle_format: int
    task: Task
    runtimes: tuple[RuntimeName, ...]
    bundles: int
    labels: tuple[str | None, ...]
    regions: tuple[tuple[Region, ...] | None, ...]
    """For each image, if they are pages."""
    limits: Limits | None
    settings: Settings | None


@dataclass(frozen=True)
class Job:
    task: Task
    runtimes: Sequence[RuntimeName]
    bundles: Sequence[Bundle] = ()
    lines: Sequence[Line] = ()
    """They travel as numbered image files, whatever their label format, and without names."""
    limits: Limits | None = None
    settings: Settings | None = None


def pack(job: Job, stream: IO[bytes]) -> None:
    with tarfile.open(fileobj=stream, mode="w|") as archive:
        for name, content in _members(job):
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    stream.flush()


def _members(job: Job) -> Iterator[tuple[str, bytes]]:
    order = Order(
        protocol=PROTOCOL,
        bundle_format=FORMAT,
        task=job.task,
        runtimes=tuple(job.runtimes),
        bundles=len(job.bundles),
        labels=tuple(line.text for line in job.lines),
        regions=tuple(page.regions for page in job.lines if isinstance(page, Page)),
        limits=job.limits,
        settings=job.settings,
    )
    yield _FIRST, msgspec.json.encode(order)
    for number, bundle in enumerate(job.bundles):
        yield f"bundle-{number}/{MANIFEST}", msgspec.json.encode(bundle.manifest)
        for name in bundle.manifest.files:
            yield f"bundle-{number}/{name}", bundle.verified(name).read_bytes()
    for number, line in enumerate(job.lines):
        yield f"lines/{number}", file_content(line.image)
    # tarfile takes a stream that stops between two members for a whole one.
    yield _LAST, b""


def unpack(stream: IO[bytes], folder: Path) -> Order:
    order = None
    try:
        with tarfile.open(fileobj=stream, mode="r|") as archive:
            for member in archive:
                if not member.isfile() or not (content := archive.extractfile(member)):
                    break
                if order is None:
                    order = _accepted(content.read())
                elif member.name == _LAST:
                    return order
                elif _MEMBER.fullmatch(member.name):
                    path = folder / member.name
                    path.parent.mkdir(exist_ok=True)
                    with path.open("wb") as file:
                        shutil.copyfileobj(content, file)
                else:
                    break
    except tarfile.TarError as error:
        raise UnavailableError(f"the job arrived cut short or damaged ({error})") from error
    raise UnavailableError("the job arrived cut short or damaged")


def bundle_folders(order: Order, folder: Path) -> list[Path]:
    return [folder / f"bundle-{number}" for number in range(order.bundles)]


def image_files(order: Order, folder: Path) -> list[Path]:
    return [folder / f"lines/{number}" for number in range(len(order.labels))]


def _accepted(json: bytes) -> Order:
    try:
        order = msgspec.json.decode(json, type=Order)
    except msgspec.DecodeError as error:
        raise OutdatedError(f"it does not understand the job ({error})") from error
    if order.protocol != PROTOCOL:
        raise OutdatedError(f"it speaks protocol {PROTOCOL}, not {order.protocol}")
    if order.bundle_format > FORMAT:
        raise OutdatedError(f"it reads bundles up to format {FORMAT}, not {order.bundle_format}")
    for runtime in order.runtimes:
        if reason := missing(runtime):
            raise UnavailableError(f"it cannot run {runtime}, so nothing was measured. {reason}")
    return order
