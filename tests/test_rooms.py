"""The build's check that each room includes only those before it."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from helpers import ROOT

BUILD = Path(shutil.which("incompat")).parents[1]


def check(file, line):
    Path(file).parent.mkdir(parents=True)
    Path(file).write_text(f"#include {line}\n")
    words = ["cmake", f"-DROOT={Path.cwd()}", "-P", ROOT / "cmake/check_rooms.cmake"]
    return subprocess.run(words, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("file", "line"),
    [
        ("src/forms/a.cpp", '"study/study.hpp"'),
        ("src/probe/a.cpp", "<incompat/run/report.hpp>"),
        ("include/incompat/model/a.hpp", '"incompat/probe/probe.hpp"'),
        ("src/model/a.cpp", '"incompat/incompat.hpp"'),
        ("src/io/a.cpp", '"../run/calls.hpp"'),
        ("src/run/a.cpp", '"incompat/runtimes/torch.hpp"'),
        ("src/runtimes/torch/a.cpp", '"games/maps.hpp"'),
        ("src/study/a.cpp", "<nlohmann/json.hpp>"),
        ("src/study/a.cpp", '"io/file.hpp"'),
        ("src/games/a.cpp", '"accel/network.hpp"'),
        ("include/incompat/probe/game.hpp", '"incompat/probe/probe.hpp"'),
        ("src/attic/a.cpp", "<vector>"),
    ],
)
def test_a_room_may_not_include(file, line):
    done = check(file, line)
    assert done.returncode != 0
    assert file in done.stderr


@pytest.mark.parametrize("line", ['"forms/sample.hpp"', '"incompat/types.hpp"', "<vector>", '"study/study.hpp"'])
def test_a_room_may_include(line):
    assert check("src/study/a.cpp", line).returncode == 0


def test_the_library_is_not_built_without_the_check():
    assert "check_rooms.cmake" in subprocess.check_output(
        ["ninja", "-C", BUILD, "-t", "commands", "incompat_core"], text=True
    )


def test_no_two_types_share_a_name():
    """The linker would take one's inline members for the other's, and only an optimised build hides that."""
    places = {}
    for file in [*ROOT.glob("src/**/*.?pp"), *ROOT.glob("include/**/*.hpp")]:
        shared = re.sub(r"^namespace \{.*?^\}  // namespace$", "", file.read_text(), flags=re.DOTALL | re.MULTILINE)
        for name in re.findall(r"^(?:struct|class|enum class) (\w+)(?: final)?(?: : [^{;]*)? \{", shared, re.MULTILINE):
            places.setdefault(name, []).append(file.name)
    assert "Probe" in places
    assert {name: files for name, files in places.items() if len(files) > 1} == {}
