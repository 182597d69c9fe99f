"""What the tests of the tool, the package and the page share."""

import contextlib
import json
import subprocess
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import nn

ROOT = Path(__file__).parents[1]
DIGIT_MODEL = ROOT / "tools/demo/digits.pt"
DIGITS = (np.load(ROOT / "tools/demo/digits.npz")["pixels"] / 255).astype(np.float32)
QUICK = ("--methods", "gradient_input,random", "--samples", "256")


def tool(*words, status=0, **options):
    done = subprocess.run(["incompat", *map(str, words)], capture_output=True, text=True, check=False, **options)
    assert done.returncode == status, done.stderr
    return done


def refusal(*words, **options):
    """The message of a command that must exit 2."""
    return tool(*words, status=2, **options).stderr


@contextlib.contextmanager
def silence():
    """Nothing inside may warn."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    assert not [
        str(one.message) for one in caught if one.category is UserWarning and "site-packages" not in one.filename
    ]


def strict_json(text):
    def refuse(constant):
        raise AssertionError(f"the JSON holds {constant}")

    return json.loads(text, parse_constant=refuse)


def report_in(folder):
    return strict_json(Path(folder, "report.json").read_text())


def run_report(model, x, out, *more):
    tool("report", "--model", model, "--input", x, "--out", out, *more)
    return report_in(out)


def run_explain(model, x, method, *more):
    tool("explain", "--model", model, "--input", x, "--method", method, "--out", "map.npy", *more)
    return np.load("map.npy")


def saved(name, array):
    np.save(name, np.asarray(array))
    return name


def traced(name, module, example):
    torch.jit.trace(module, torch.as_tensor(example), check_trace=False).save(name)
    return name


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def small_cnn(seed=0):
    """For images of 3 × 28 × 28. Its last spatial layer is called 4."""
    torch.manual_seed(seed)
    layers = [nn.Conv2d(3, 8, 3, 2, 1), nn.BatchNorm2d(8), nn.ReLU(), nn.Conv2d(8, 8, 3, 2, 1), nn.ReLU()]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(8 * 49, 5)).eval()


def small_image(seed=0):
    return np.random.default_rng(seed).random((3, 28, 28), np.float32)


def close(found, expected, tolerance):
    """Whether the largest difference is within a share of the largest value."""
    found, expected = np.asarray(found, float), np.asarray(expected, float)
    assert found.size == expected.size
    return np.abs(found.ravel() - expected.ravel()).max() <= tolerance * np.abs(expected).max()


def indices(report):
    return [pair["index"] for entry in report["inputs"] for pair in entry["pairs"]]
