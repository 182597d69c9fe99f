"""Runs clang-tidy on our sources in a build folder's database: tidy.py BUILD [PATTERN]

Most of its time would go into parsing Eigen for each file, so the core's files share one precompiled header.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def flags_of(command: str) -> list[str]:
    """What decides how a file parses."""
    words = shlex.split(command.replace("-isystem ", "-isystem"))
    return [word for word in words if word.startswith(("-D", "-I", "-isystem", "-std", "-fopenmp"))]


def main() -> int:
    build, pattern = Path(sys.argv[1]).resolve(), "".join(sys.argv[2:])
    header = build / "tidy.pch"
    jobs: dict[str, list[str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file, flags = entry["file"], flags_of(entry["command"])
        if Path(file).is_relative_to(ROOT / "tests/release/frozen"):
            continue
        is_core = "incompat_core.dir" in entry["command"]
        if file.endswith("cmake_pch.hxx.cxx"):
            subprocess.run(
                ["clang++", "-c", "-w", *flags, "-x", "c++-header", file.removesuffix(".cxx"), "-o", header], check=True
            )
        elif "/Unity/" in file or file.startswith(tuple(str(ROOT / top) for top in ("src", "tests", "tools"))):
            jobs[file] = flags + ["-include-pch", str(header)] * is_core
    for example in (ROOT / "tools/examples/cpp").glob("*.cpp"):
        jobs[str(example)] = jobs[str(ROOT / "src/support/options.cpp")]
    ours = f"^{re.escape(str(ROOT))}/(include|src|tests|tools)/"

    def check(file: str) -> bool:
        words = [
            "clang-tidy",
            "--quiet",
            f"--config-file={ROOT}/.clang-tidy",
            f"--header-filter={ours}",
            file,
            "--",
            *jobs[file],
        ]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        if done.returncode:
            print(done.stdout or done.stderr, flush=True)
        return done.returncode == 0

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = list(pool.map(check, sorted(file for file in jobs if re.search(pattern, file))))
    print(f"clang-tidy: {sum(passed)} of {len(passed)} clean")
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
