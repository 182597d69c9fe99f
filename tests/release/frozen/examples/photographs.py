"""Writes photographs that scikit-image and scikit-learn ship into a folder: photographs.py FOLDER"""

import sys
from pathlib import Path

from PIL import Image
from skimage import data
from sklearn.datasets import load_sample_image

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for name in ("astronaut", "cat", "coffee", "rocket"):
    Image.fromarray(getattr(data, name)()).save(folder / f"{name}.png")
for name in ("china", "flower"):
    Image.fromarray(load_sample_image(f"{name}.jpg")).save(folder / f"{name}.png")
