"""Writes a first corpus for each fuzz target: seeds.py FOLDER"""

import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image

npy, form, text, image = (Path(sys.argv[1], name) for name in ("npy", "form", "text", "image"))
for folder in (npy, form, text, image):
    folder.mkdir(parents=True, exist_ok=True)

for number, kind in enumerate(["<f2", ">f4", "<f8", ">i2", "u1", "?"]):
    np.save(npy / str(number), np.ones((2, 3), kind, "CF"[number % 2]))

base = {"b": [1, 2], "c": 5}
groups = {"rows_per_draw": 1, "group_counts": [1] * 20, "group_cross": [[1, 2]] * 20, "group_squares": [5] * 20}
forms = [
    {"A": [[1, 0], [0, 1]], **base},
    {"G": [[1, 0], [1, 1]], "y": [1, 2], "w": [1, 2], "groups": [0, 1]},
    {"A_diagonal": [1, 0], "A_columns": [1, 1], "A_weights": [1], "A_sparse": [[0, 0, 1]], "A_rank": 2, **base},
    {"A_diagonal": [1, 1], **groups, **base},
    {"draw_masks": [1, 2], "draw_targets": [2, 4], "b": [1, 2], "c": 10},
]
for number, arrays in enumerate(forms):
    (form / f"{number}.json").write_text(json.dumps(arrays))
    (np.savez_compressed if number % 2 else np.savez)(form / str(number), **arrays)

for number, content in enumerate(
    ['a,"b"\n1.5,2e3\n', "Title\r\n\r\né;b\r\n1,5;1.000,2\r\n", "# c\n1\t2\n", "hsic:samples=9:width=0.5"]
):
    for encoding in ("utf-8", "utf-16", "cp1252"):
        (text / f"{number}.{encoding}").write_bytes(content.encode(encoding))

exif = Image.Exif()
exif[0x0112] = 6
(image / "exif").write_bytes(exif.tobytes()[6:])
for mode, name in (("RGB", "a.jpg"), ("CMYK", "b.jpg"), ("P", "a.png"), ("LA", "b.png"), ("I;16", "c.png")):
    Image.new(mode, (3, 2)).save(image / name, exif=exif, progressive=mode == "CMYK")
for mode, name in (
    ("RGBA", "a.webp"),
    ("P", "a.bmp"),
    ("RGB", "b.bmp"),
    ("P", "a.tif"),
    ("LA", "b.tif"),
    ("I;16", "c.tif"),
):
    Image.new(mode, (3, 2)).save(image / name, exif=exif)
