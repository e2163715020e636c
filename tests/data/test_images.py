import io
import re
import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

from edgeocr.data.images import find_images, fingerprint, load_image
from edgeocr.errors import InputError

GREY = cv2.putText(
    np.full((32, 120), 255, np.uint8), "Total 12", (3, 24), 0, 0.8, 0, 2, cv2.LINE_AA
)
RGB = np.random.default_rng(0).integers(0, 256, (21, 53, 3), np.uint8)


def saved(image, kind="PNG", **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, kind, **options)
    return file.getvalue()


def ink(level, alpha):
    return np.dstack([np.full_like(alpha, level)] * 3 + [alpha])


@pytest.mark.parametrize("colour", ["grey", "rgb", "bgr"])
@pytest.mark.parametrize("pixels", [GREY, RGB], ids=["grey", "rgb"])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("JPEG", {}),
        ("JPEG", {"progressive": True, "subsampling": 1}),
        *((kind, {}) for kind in ("PNG", "TIFF", "BMP", "WEBP", "PPM")),
    ],
)
def test_every_route_gives_the_same_pixels(tmp_path, kind, options, pixels, colour):
    path = tmp_path / "hoá đơn ใบเสร็จ 收据.img"
    path.write_bytes(saved(pixels, kind, **options))
    with Image.open(path) as image:
        routes = [str(path), path.read_bytes(), image, np.asfortranarray(image)]
        for source in routes:
            loaded = load_image(source, colour)
            assert_array_equal(loaded, load_image(path, colour), strict=True)
            assert loaded.flags.c_contiguous


def test_channel_order():
    red = np.array([[[255, 0, 0]]], np.uint8)
    loaded = [load_image(red, colour).tolist() for colour in ("grey", "rgb", "bgr")]
    assert loaded == [[[76]], [[[255, 0, 0]]], [[[0, 0, 255]]]]


COPIES = {
    "palette": saved(Image.fromarray(GREY).convert("P")),
    "gif": saved(GREY, "GIF"),
    "cmyk": saved(Image.fromarray(GREY).convert("CMYK"), "TIFF"),
    "16-bit png": saved(GREY * np.uint16(257)),
    "16-bit big-endian": saved((GREY * np.uint16(257)).astype(">u2"), "TIFF"),
    "12 bits in 16": GREY * np.uint16(16),
    "8 bits in 32": Image.fromarray(GREY).convert("I"),
    "float to 1": GREY / 255,
    "float to 255": GREY.astype(np.float32),
    "one channel": GREY[..., None],
    "opaque": np.dstack([GREY] * 3 + [np.full_like(GREY, 255)]),
    "black on nothing": saved(ink(0, 255 - GREY)),
    "white on nothing": saved(ink(255, 255 - GREY)),
    "grey and alpha": saved(Image.fromarray(ink(0, 255 - GREY)).convert("LA")),
    "paper keyed out": saved(GREY, transparency=255),
    "palette keyed out": saved(Image.fromarray(GREY).convert("P"), transparency=255),
}


@pytest.mark.parametrize("name", COPIES)
def test_copies_read_as_the_original(name):
    assert_array_equal(load_image(COPIES[name], "grey"), GREY, strict=True)
    assert fingerprint(COPIES[name]) == fingerprint(GREY)


def test_one_bit_and_cmyk_jpeg():
    for source in (GREY > 127, saved(GREY > 127), saved(GREY > 127, "TIFF", compression="group4")):
        assert_array_equal(load_image(source, "grey"), np.where(GREY > 127, 255, 0))
    cmyk = saved(Image.fromarray(GREY).convert("CMYK"), "JPEG", quality=95)
    assert np.abs(load_image(cmyk, "grey") - GREY.astype(int)).mean() < 2


@pytest.mark.parametrize("alpha", [255 - GREY, np.where(GREY < 128, 255, 0).astype(np.uint8)])
def test_black_and_white_text_in_one_image_both_show(alpha):
    grey = load_image(np.hstack([ink(0, alpha), ink(255, alpha)]), "grey")
    assert [np.ptp(half) > 100 for half in np.hsplit(grey, 2)] == [True, True]


@pytest.mark.parametrize("picture", [GREY, 255 - GREY])
def test_transparent_margins_continue_the_paper(picture):
    alpha = np.full_like(picture, 255)
    alpha[:2] = 0
    assert_array_equal(load_image(np.dstack([picture, alpha]), "grey"), picture)


@pytest.mark.parametrize("kind", ["JPEG", "TIFF", "PNG"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_exactly_once(tmp_path, kind, orientation):
    as_stored = [GREY, GREY[:, ::-1], GREY[::-1, ::-1], GREY[::-1], GREY.T]
    as_stored += [np.rot90(GREY), GREY[::-1, ::-1].T, np.rot90(GREY, -1)]
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = tmp_path / "photo"
    path.write_bytes(saved(as_stored[orientation - 1].copy(), kind, exif=exif))
    with Image.open(path) as image:
        loaded = [load_image(source, "grey") for source in (path, image, image)]
        loaded.append(load_image(ImageOps.exif_transpose(image), "grey"))
    assert np.abs(np.array(loaded, int) - GREY).max() < 100


def test_blank_and_single_pixel_images():
    assert load_image(np.zeros((1, 1, 4), np.uint8), "grey").tolist() == [[255]]
    assert load_image(saved(np.zeros((1, 1), np.uint8), "JPEG"), "rgb").shape == (1, 1, 3)


def claiming(side, kind):
    """A small file whose header promises a square of this side."""
    content = bytearray(saved(GREY, kind))
    if kind == "PNG":
        struct.pack_into(">II", content, 16, side, side)
        struct.pack_into(">I", content, 29, zlib.crc32(content[12:29]))
    else:
        struct.pack_into(">HH", content, content.index(b"\xff\xc0") + 5, side, side)
    return bytes(content)


BAD_FILES = {
    "missing": (None, "No such file"),
    "empty": (b"", "empty"),
    "text": (b"hello", "not one of JPEG"),
    "postscript": (saved(GREY, "EPS"), "not one of JPEG"),
    "half a jpeg": (saved(RGB, "JPEG")[:-300], "cut short"),
    "half a png": (saved(RGB)[:-300], "cut short"),
    "large png": (claiming(9000, "PNG"), "limit of 80 megapixels"),
    "large jpeg": (claiming(9000, "JPEG"), "limit of 80 megapixels"),
    "huge": (claiming(60000, "JPEG"), "limit of 80 megapixels"),
    "pages": (saved(GREY, "TIFF", save_all=True, append_images=[Image.new("L", (9, 9))]), "pages"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_bad_files_are_named(tmp_path, name):
    content, message = BAD_FILES[name]
    if content is not None:
        (tmp_path / "bad.png").write_bytes(content)
    with pytest.raises(InputError, match=rf"bad\.png: .*{message}"):
        load_image(tmp_path / "bad.png", "grey")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (GREY[:0], "empty"),
        (Image.new("L", (5, 0)), "empty"),
        (RGB.transpose(2, 0, 1), "shape"),
        (GREY / 128 - 1, "not normalised"),
        (np.full((2, 2), np.nan), "not normalised"),
        (np.array([["a"]]), "not numbers"),
        (None, "NoneType"),
        ("a\0b", "null"),
    ],
)
def test_bad_objects_are_refused(source, message):
    with pytest.raises(InputError, match=message):
        load_image(source, "grey")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
@given(st.integers(0, 250), st.binary(max_size=3))
def test_damage_gives_pixels_or_an_input_error(kind, offset, patch):
    content = saved(RGB, kind)
    try:
        pixels = load_image(content[:offset] + patch + content[offset + 1 :], "grey")
    except InputError:
        return
    assert pixels.ndim == 2


def test_fingerprint_depends_on_shape_and_pixels():
    prints = {fingerprint(image) for image in (GREY, GREY.reshape(120, 32), 255 - GREY)}
    assert len(prints) == 3
    assert all(re.fullmatch("[0-9a-f]{16}", value) for value in prints)


def test_find_images(tmp_path):
    wanted = ["a.png", "a2.JPG", "A10.jpeg", "p2/1.tif", "p10/1.png"]
    for name in [*wanted, "._a.png", ".cache/1.png", "notes.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "p2/loop").symlink_to(tmp_path)
    found = find_images([tmp_path / "gone.png", tmp_path, str(tmp_path / "notes.txt")])
    assert list(found) == [tmp_path / name for name in ["gone.png", *wanted, "notes.txt"]]
