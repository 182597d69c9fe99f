"""Arrays, images and tables as people save them, against NumPy and Pillow."""

import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from skimage import data
from torchvision import transforms

import incompat
from helpers import QUICK, close, indices, run_report, traced

PHOTO = Image.fromarray(data.chelsea()[100:161, 150:233])


def read(path, **options):
    """The input that the readers make of a file, for a model that takes anything."""
    return incompat.Probe(lambda x: x.reshape(len(x), -1).sum(1), path, **options).input


def read_colour(path):
    return read(path, preprocessing={"mean": [0, 0, 0]}).transpose(1, 2, 0) * 255


@pytest.mark.parametrize("kind", ["<f2", ">f2", "<f4", ">f4", ">f8", "i1", ">i2", "<u4", ">i8", "u1", "?"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_arrays_of_any_type_and_order(kind, order):
    array = np.asarray(np.arange(60).reshape(3, 4, 5) % 7 * 1.5, kind, order)
    np.save("x.npy", array)
    np.savez_compressed("x.npz", array)
    for path in ("x.npy", "x.npz"):
        assert (read(path, stack=False) == array).all()


def test_an_object_array_is_refused_by_name():
    np.save("x.npy", np.array([{}, 1], object))
    with pytest.raises(incompat.InvalidInput, match="object array"):
        read("x.npy")


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        *[("a.png", mode, {}) for mode in ("RGB", "L", "1", "P", "RGBA", "LA")],
        ("a.png", "P", {"transparency": 3}),
        ("café au lait.PNG", "RGB", {}),
        ("a.JPG", "RGB", {}),
        ("a.jpeg", "L", {}),
        ("a.jpg", "RGB", {"progressive": True}),
        ("a.jpg", "CMYK", {}),
        ("misnamed.png", "RGB", {"format": "JPEG"}),
    ],
)
def test_images_equal_pillows(name, mode, options):
    PHOTO.convert(mode).save(name, **options)
    assert np.abs(read_colour(name) - np.array(Image.open(name).convert("RGB"))).max() < 1e-4


def test_a_16_bit_image_keeps_its_depth():
    values = np.arange(0, 60000, 1000, np.uint16).reshape(6, 10) + 7
    Image.fromarray(values).save("deep.png")
    assert close(read("deep.png"), values / 65535, 1e-7)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_exif_rotation(orientation, name):
    exif = Image.Exif()
    exif[0x0112] = orientation
    PHOTO.save(name, exif=exif)
    assert np.abs(read_colour(name) - np.array(ImageOps.exif_transpose(Image.open(name)))).max() < 1e-4


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear", "bicubic", "lanczos"])
@pytest.mark.parametrize(("resize", "crop"), [(32, 27), (100, 80), (20, 25)])
def test_resizing_and_cropping_equal_torchvisions(interpolation, resize, crop):
    PHOTO.save("a.png")
    mean, std = [0.4, 0.5, 0.6], [0.2, 0.3, 0.1]
    steps = [
        transforms.Resize(resize, transforms.InterpolationMode(interpolation)),
        transforms.CenterCrop(crop),
        transforms.ToTensor(),
        transforms.Normalize(mean, std),
    ]
    given = {"resize": resize, "crop": crop, "interpolation": interpolation, "mean": mean, "std": std}
    assert close(read("a.png", preprocessing=given), transforms.Compose(steps)(PHOTO), 1e-6)


def test_a_spreadsheets_table_gives_the_clean_ones_report():
    torch.manual_seed(0)
    model = traced(
        "model.pt", torch.nn.Sequential(torch.nn.Linear(3, 8), torch.nn.Tanh(), torch.nn.Linear(8, 2)), torch.ones(1, 3)
    )
    Path("clean.csv").write_text("âge,mass,kind,height\n1.5,2,cat,-0.25\n0.5,1,dog,3\n")
    Path("saved.CSV").write_bytes(
        "\ufeffPets;;;\r\n\r\nâge;mass;kind;height\r\n-;(kg);;(m)\r\n1,5;2;cat;-0,25\r\n;;;\r\n0,5;1;dog;3\r\n".encode()
    )
    clean, messy = (
        run_report(model, name, f"out-{name}", "--label-column", "kind", *QUICK) for name in ("clean.csv", "saved.CSV")
    )
    assert indices(messy) == indices(clean)
    assert messy["inputs"][1]["feature_names"] == ["âge", "mass", "height"]


def false_png(width, height):
    def chunk(name, body):
        return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))

    head = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", head) + chunk(b"IDAT", zlib.compress(bytes(99))) + chunk(b"IEND", b"")


def test_false_and_oversized_headers_are_refused_before_memory_is_taken():
    Path("huge.png").write_bytes(false_png(60000, 60000))
    Path("short.png").write_bytes(false_png(9999, 9999))
    PHOTO.save("a.jpg")
    jpeg = Path("a.jpg").read_bytes()
    at = jpeg.index(b"\xff\xc0") + 5
    for name, side in (("huge.jpg", 60000), ("short.jpg", 9999)):
        Path(name).write_bytes(jpeg[:at] + struct.pack(">HH", side, side) + jpeg[at + 4 :])
    for name, size in (("huge.npy", 10**12), ("short.npy", 2 * 10**8)):
        with Path(name).open("wb") as file:
            np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (size,)})
    program = """
import resource, sys, incompat
resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
for name in sys.argv[1:]:
    try:
        incompat.Probe(lambda x: x.sum(), name)
    except incompat.InvalidInput as error:
        print(error)
"""
    names = [f"{size}.{kind}" for size in ("huge", "short") for kind in ("png", "jpg", "npy")]
    lines = subprocess.check_output([sys.executable, "-c", program, *names], text=True).splitlines()
    for name, line in zip(names, lines, strict=True):
        assert name in line
        assert "limit" in line or "cut off" in line
