"""Arrays, images and tables as people save them, against NumPy and Pillow."""

import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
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
        *[("a.webp", mode, {"lossless": lossless}) for mode in ("RGB", "RGBA") for lossless in (False, True)],
        *[("a.bmp", mode, {}) for mode in ("RGB", "L", "P", "RGBA")],
        *[("a.tif", mode, {}) for mode in ("RGB", "L", "1", "P", "RGBA", "LA")],
        *[("a.TIFF", "RGB", {"compression": how}) for how in ("tiff_lzw", "tiff_adobe_deflate", "packbits", "jpeg")],
        ("a.tif", "1", {"compression": "group4"}),
        ("a.tif", "RGB", {"big_tiff": True}),
    ],
)
def test_images_equal_pillows(name, mode, options):
    image = PHOTO.convert(mode)
    if "A" in mode:
        image.putalpha(PHOTO.getchannel("G"))
    image.save(name, **options)
    assert np.abs(read_colour(name) - np.array(Image.open(name).convert("RGB"))).max() < 1e-4


@pytest.mark.parametrize("name", ["deep.png", "deep.tif"])
def test_a_16_bit_image_keeps_its_depth(name):
    values = np.arange(0, 60000, 1000, np.uint16).reshape(6, 10) + 7
    Image.fromarray(values).save(name)
    for given in (name, Image.open(name)):
        assert close(read(given, preprocessing={}), values / 65535, 1e-7)


@pytest.mark.parametrize("blocks", [{"tile": (16, 32)}, {"rowsperstrip": 7}])
@pytest.mark.parametrize("planes", ["contig", "separate"])
@pytest.mark.parametrize("order", "<>")
def test_a_tiff_in_tiles_strips_and_planes(blocks, planes, order):
    values = np.random.default_rng(0).integers(0, 65536, (3, 37, 45), np.uint16)
    stored = values if planes == "separate" else values.transpose(1, 2, 0)
    with tifffile.TiffWriter("a.tif", byteorder=order) as file:
        file.write(stored, photometric="rgb", planarconfig=planes, compression="zlib", **blocks)
        file.write(np.zeros((4, 4), np.uint8), subfiletype=1)  # a thumbnail
    assert close(read("a.tif", preprocessing={}), values / 65535, 1e-7)


@pytest.mark.parametrize("height", [2, -2])
def test_a_bmp_with_a_late_header_and_masks(height):
    head = struct.pack("<IiiHHI20x3I", 124, 1, height, 1, 32, 3, 0xFF0000, 0xFF00, 0xFF).ljust(124, b"\0")
    Path("a.bmp").write_bytes(struct.pack("<2sI4xI", b"BM", 146, 138) + head + bytes([1, 2, 3, 255, 4, 5, 6, 255]))
    assert np.abs(read_colour("a.bmp") - np.array(Image.open("a.bmp").convert("RGB"))).max() < 1e-4


def test_files_that_are_not_one_plain_image_are_refused():
    for name in ("many.tif", "many.webp"):
        PHOTO.save(name, save_all=True, append_images=[PHOTO.rotate(9)])
    PHOTO.convert("F").save("floats.tif")
    PHOTO.convert("1").save("bits.bmp")
    PHOTO.save("a.gif")
    tifffile.imwrite("bands.tif", np.zeros((8, 8, 6), np.uint8), photometric="minisblack", planarconfig="contig")
    causes = {"many.tif": "2 pages", "many.webp": "2 frames", "floats.tif": "floats", "bands.tif": "6 bands"}
    causes |= {"bits.bmp": "8, 24 or 32 bits", "a.gif": "WebP, BMP or TIFF"}
    for name in ("cut.tif", "cut.webp", "cut.bmp"):
        PHOTO.save(name)
        Path(name).write_bytes(Path(name).read_bytes()[:600])
        causes[name] = "cut off"
    for name, cause in causes.items():
        with pytest.raises(incompat.InvalidInput, match=f"{name}.*{cause}"):
            read_colour(name)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("mode", ["RGB", "P"])
def test_a_tiffs_orientation_is_that_of_a_png(orientation, mode):
    exif = Image.Exif()
    exif[0x0112] = orientation
    for name in ("a.tif", "a.png"):
        PHOTO.convert(mode).save(name, exif=exif)
    assert np.array_equal(read_colour("a.tif"), read_colour("a.png"))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp"])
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


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0,1,2\n1,0,4\n", "header=True"),
        ("1990,2000,2010\n0.5,0.1,0.2\n", "header=True"),
        ("a,b,c\n(1.5),(2),(3)\n1,2,4\n", r"'\(1.5\)' in row 2"),
    ],
)
def test_a_row_that_may_be_an_input_is_not_dropped(text, cause):
    Path("t.csv").write_text(text)
    with pytest.raises(incompat.InvalidInput, match=cause):
        read("t.csv")


def test_tables_with_other_headers_are_not_read_by_position():
    Path("one.csv").write_text("a,b\n1,5\n")
    Path("two.csv").write_text("b,c\n2,3\n")
    found = incompat.report(lambda x: x.sum(1), ["one.csv", "two.csv"], methods="occlusion", metrics="sparsity").data
    assert [entry["value"] for entry in found["inputs"]] == [6]
    assert "other columns" in found["failures"][0]["error"]


def test_one_row_of_a_table_has_no_mean():
    Path("t.csv").write_text("a,b\n1,2\n")
    with pytest.raises(incompat.InvalidInput, match="no means of its columns"):
        read("t.csv", baseline="mean")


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
    PHOTO.save("a.bmp")
    bmp = Path("a.bmp").read_bytes()
    for size, side in (("huge", 60000), ("short", 9999)):
        Path(f"{size}.bmp").write_bytes(bmp[:18] + struct.pack("<ii", side, side) + bmp[26:])
        PHOTO.save(f"{size}.tif")
        with tifffile.TiffFile(f"{size}.tif", mode="r+") as tiff:
            for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
                tiff.pages[0].tags[tag].overwrite(side)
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
    names = [f"{size}.{kind}" for size in ("huge", "short") for kind in ("png", "jpg", "bmp", "tif", "npy")]
    lines = subprocess.check_output([sys.executable, "-c", program, *names], text=True).splitlines()
    for name, line in zip(names, lines, strict=True):
        assert name in line
        assert "limit" in line or "cut off" in line
