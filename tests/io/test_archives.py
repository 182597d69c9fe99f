"""NumPy and Python's zipfile read our .npz files, and we read theirs."""

import os
import zipfile
from pathlib import Path

import numpy as np
import pytest

from helpers import refusal, tool

FORM = {"A": np.diag([1.0, 2, 3]), "b": np.array([1.0, 0, -1]), "c": 7.0}


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_archive_goes_both_ways_and_holds_no_time(save):
    save("theirs.npz", **FORM)
    for zone in ("UTC", "EAST-13"):
        tool("combine", "theirs.npz", "--times", 2, "--out", f"{zone}.npz", env=os.environ | {"TZ": zone})
    assert Path("UTC.npz").read_bytes() == Path("EAST-13.npz").read_bytes()
    with zipfile.ZipFile("UTC.npz") as archive:
        assert {member.date_time for member in archive.infolist()} == {(1980, 1, 1, 0, 0, 0)}
    with np.load("UTC.npz") as ours:
        for name, value in FORM.items():
            assert np.array_equal(ours[name], 2 * value)


def test_a_changed_value_fails_the_checksum():
    np.savez("form.npz", **FORM)
    whole = Path("form.npz").read_bytes()
    Path("form.npz").write_bytes(whole.replace(np.float64(7).tobytes(), np.float64(8).tobytes()))
    assert "damaged" in refusal("combine", "form.npz", "--out", "out.npz")
