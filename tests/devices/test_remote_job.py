"""What travels to a device and back, with no connection."""

import io
import json
import os
import shlex
import tarfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from edgeocr.bundle.folder import Bundle
from edgeocr.data.crops import Crop, rectangle
from edgeocr.data.images import load_image
from edgeocr.data.lines import Line
from edgeocr.devices.remote import job as jobs
from edgeocr.devices.remote import serve
from edgeocr.devices.remote.device import Device, devices_named
from edgeocr.devices.remote.job import Job, bundle_folders, image_files, pack, unpack
from edgeocr.devices.replies import NoReplyError, OutdatedError, next_reply, replying_with_failure
from edgeocr.errors import EdgeOCRError, InputError, UnavailableError

PIXELS = np.random.default_rng(0).integers(0, 256, (20, 60, 3), np.uint8)


def packed(job):
    stream = io.BytesIO()
    pack(job, stream)
    return stream.getvalue()


class Stored:
    def __init__(self, content):
        self.fetch = lambda: content


def test_every_kind_of_line_arrives_pixel_for_pixel_and_nameless(tmp_path):
    page = tmp_path / "secret 'page'.jpg"
    Image.fromarray(PIXELS).save(page)
    images = [
        *(page, str(page), page.read_bytes(), Stored(page.read_bytes())),
        *(PIXELS, PIXELS[..., 0], Image.fromarray(PIXELS).convert("P")),
        Crop(str(page), rectangle(2, 2, 40, 15)),
        Crop(str(page), ((2, 4), (50, 1), (51, 14), (3, 18))),
    ]
    labels = [None, "", 'a\tb "c" $(d)', *["Tiếng Việt"] * 6]
    lines = [Line(str(page), image, label, "") for image, label in zip(images, labels, strict=True)]
    bundle = Bundle.open("builtin")
    stream = packed(Job("gate", ["onnxruntime"], [bundle], lines))
    order = unpack(io.BytesIO(stream), tmp_path)
    assert order.labels == tuple(labels)
    assert b"secret" not in stream
    for sent, arrived in zip(images, image_files(order, tmp_path), strict=True):
        for colour in ("grey", "rgb"):
            assert np.array_equal(load_image(sent, colour), load_image(arrived, colour))
    [copy] = map(Bundle.open, bundle_folders(order, tmp_path))
    assert copy.manifest == bundle.manifest
    assert all(copy.verified(name) for name in bundle.manifest.files)


def test_a_stream_cut_anywhere_is_no_job(tmp_path):
    stream = packed(Job("gate", [], lines=[Line("", PIXELS, "a", "")] * 2))
    for length in range(0, stream.rindex(b"end\0") + 512, 128):
        with pytest.raises(UnavailableError, match="cut short"):
            unpack(io.BytesIO(stream[:length]), tmp_path)


def test_an_upload_that_falls_silent_is_given_up(monkeypatch, tmp_path):
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb"), os.fdopen(writing, "wb", buffering=0) as sender:
        sender.write(packed(Job("probe", []))[:1024])
        monkeypatch.setattr(serve, "_STDIN", reading)
        monkeypatch.setattr(serve, "_SECONDS_OF_SILENCE", 0)
        with pytest.raises(UnavailableError, match="cut short"):
            unpack(serve._Upload(), tmp_path)


@pytest.mark.parametrize("name", ["../outside", "lines/../../outside", "other/0"])
def test_only_bundles_and_lines_are_written(name, tmp_path):
    stream = io.BytesIO(packed(Job("probe", [])))
    with tarfile.open(fileobj=stream) as archive:
        last = archive.getmember("end").offset
    content = stream.getvalue()
    (tmp_path / "job").mkdir()
    with pytest.raises(UnavailableError, match="damaged"):
        altered = content[:last] + tarfile.TarInfo(name).tobuf() + content[last:]
        unpack(io.BytesIO(altered), tmp_path / "job")
    assert [path.name for path in tmp_path.rglob("*")] == ["job"]


@pytest.mark.parametrize("newer", ["PROTOCOL", "FORMAT", "task"])
def test_a_job_from_a_newer_edgeocr_is_declined(newer, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setattr(jobs, newer, 99, raising=False)
        stream = packed(Job("dance" if newer == "task" else "probe", []))
    with pytest.raises(OutdatedError):
        unpack(io.BytesIO(stream), tmp_path)


def test_an_error_crosses_over_with_its_exit_code(capsys):
    print("A banner with no line end", end="")
    with replying_with_failure():
        raise InputError("two\nlines about caf\udce9.png")
    with pytest.raises(InputError, match="two\nlines about caf\udce9"):
        next_reply(io.BytesIO(capsys.readouterr().out.encode()), bool)


@settings(max_examples=50)
@given(st.binary() | st.from_type(dict[str, int | str | None]).map(json.dumps).map(str.encode))
def test_noise_is_never_an_answer(noise):
    with pytest.raises(EdgeOCRError):
        next_reply(io.BytesIO(b"edgeocr-reply " + noise), bool)


def test_a_reply_cut_anywhere_is_no_answer():
    whole = b'edgeocr-reply {"value": true}'
    assert next_reply([whole], bool) is True
    for length in range(len(whole)):
        with pytest.raises(NoReplyError):
            next_reply([whole[:length]], bool)


@pytest.mark.parametrize(
    "address",
    ["orin", "me@orin-2.lan", "me@corp.example@orin", "fe80::1%eth0", "ssh://me@[::1]:2222"],
)
def test_an_address_follows_the_end_of_the_options(address):
    command = Device(address).ssh_command(may_prompt=True)
    assert command[-3:-1] == ["--", address]
    assert not any("host" in word.lower() for word in command[:-3])


@pytest.mark.parametrize(
    "address",
    ["", "-v", "-oProxyCommand=x", "me@-v", "ssh://-v", "a b", "a;b", "$(a)", "a\n", "a:22"],
)
def test_what_is_no_address_is_refused(address):
    with pytest.raises(InputError, match="not an address"):
        Device(address)


@settings(max_examples=50)
@given(st.text(min_size=1).filter(lambda text: not text.startswith("~/")))
def test_the_programs_path_is_one_word(program):
    assert shlex.split(Device("orin", program).ssh_command(True)[-1])[3:] == ["sh", program]


def test_a_device_named_twice_gets_one_job():
    assert devices_named(["a", "b", "a"], None) == [Device("a"), Device("b")]
    with pytest.raises(InputError, match="needs --device"):
        devices_named(None, "venv/bin/edgeocr")
