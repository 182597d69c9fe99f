"""What earlier releases wrote still opens. The folders in tests/data are never made again."""

import shutil

import pytest

import incompat
from helpers import ROOT, report_in


def test_a_run_folder_and_its_forms_in_format_1():
    shutil.copytree(ROOT / "tests/data/format-1", "run")
    stored, opened = report_in("run")["inputs"], incompat.merge("run")
    assert opened.data["inputs"] == stored
    assert opened.attribution("occlusion").tolist() == [7, 6, 6]  # of x0 x1 x2 + x0 at (1, 2, 3)
    again = incompat.analyze([f"run/{metric['form']}" for metric in stored[0]["metrics"]]).data["inputs"][0]
    for found, expected in zip(again["pairs"], stored[0]["pairs"], strict=True):
        assert found["estimate"] == pytest.approx(expected["estimate"])
