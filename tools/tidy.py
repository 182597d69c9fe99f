"""Runs clang-tidy on our sources in a build folder's database: tidy.py BUILD [PATTERN]

Most of its time would go into parsing Eigen for each file. So each room is checked as one file, as it is compiled, and
the core's rooms share one precompiled header.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
OURS = tuple(str(ROOT / top) for top in ("include", "src", "tests", "tools"))


@dataclass
class Unit:
    """Sources that are checked together."""

    sources: list[Path]
    flags: list[str]

    def size(self) -> int:
        return sum(source.stat().st_size for source in self.sources)


def flags_of(command: str) -> list[str]:
    """The words of a compiler's command that decide how a file parses."""
    words = shlex.split(command.replace("-isystem ", "-isystem"))
    return [word for word in words if word.startswith(("-D", "-I", "-isystem", "-std", "-fopenmp"))]


def units_in(build: Path) -> list[Unit]:
    """Reads the database, and precompiles the core's header."""
    header, units, core_flags = build / "tidy/core.pch", [], []
    header.parent.mkdir(exist_ok=True)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file, flags = entry["file"], flags_of(entry["command"])
        if file.endswith("cmake_pch.hxx.cxx"):
            words = ["-c", "-w", "-fpch-instantiate-templates", "-x", "c++-header", file.removesuffix(".cxx")]
            subprocess.run(["clang++", *flags, *words, "-o", header], check=True)
            core_flags = [*flags, "-include-pch", str(header)]
            continue
        names = re.findall(r'#include "(.+)"', Path(file).read_text()) if "/Unity/" in file else [file]
        if sources := [Path(name) for name in names if name.startswith(OURS)]:
            is_core = "incompat_core.dir" in entry["command"]
            units.append(Unit(sources, flags + ["-include-pch", str(header)] * is_core))
    # The examples are a project of their own, so the database lacks them.
    return units + [Unit([example], core_flags) for example in (ROOT / "tools/examples/cpp").glob("*.cpp")]


def check(unit: Unit, build: Path) -> bool:
    """Some checks skip included files, so the sources are joined into one text and not included."""
    file, first = unit.sources[0], unit.sources[0]
    lines = [(source, *line) for source in unit.sources for line in enumerate(source.read_text().splitlines(), 1)]
    if len(unit.sources) > 1:
        file = build / "tidy" / "-".join(first.relative_to(ROOT).parts)
        file.write_text("".join(f"{text}\n" for _, _, text in lines))
    ours = "|".join(f"^{re.escape(top)}/" for top in OURS)
    words = ["clang-tidy", "--quiet", f"--config-file={ROOT}/.clang-tidy", f"--header-filter={ours}", str(file)]
    done = subprocess.run([*words, "--", *unit.flags, f"-iquote{first.parent}"], capture_output=True, text=True)

    def place_in_source(match: re.Match[str]) -> str:
        source, number, _ = lines[int(match[1]) - 1]
        return f"{source}:{number}"

    if done.returncode:
        print(re.sub(rf"{re.escape(str(file))}:(\d+)", place_in_source, done.stdout or done.stderr), flush=True)
    return done.returncode == 0


def main() -> int:
    build, pattern = Path(sys.argv[1]).resolve(), "".join(sys.argv[2:])
    units = [unit for unit in units_in(build) if any(re.search(pattern, str(source)) for source in unit.sources)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        # The largest go first, so that no core waits for one at the end.
        passed = list(pool.map(lambda unit: check(unit, build), sorted(units, key=Unit.size, reverse=True)))
    print(f"clang-tidy: {sum(passed)} of {len(passed)} clean")
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
