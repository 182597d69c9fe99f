"""The wheel in dist/: the time to a first report, and its speed beside PyPI's torch against the development build's."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import ROOT, Bench, Side, Timed, export_resnet, timed

OURS = ("PYTHON", "CONDA", "CMAKE", "LD_")
PLAIN = {name: value for name, value in os.environ.items() if not name.startswith(OURS)} | {"PATH": "/usr/bin:/bin"}

REPORT = """
import sys, time, torch, incompat
start = time.perf_counter()
report = incompat.report(*sys.argv[1:], samples=256, search=256, methods="gradcam,occlusion,smoothgrad", progress=False)
print(time.perf_counter() - start, report.data["inputs"][0]["pairs"][0]["index"])
"""


def report_by(python: str | Path, variables: dict[str, str] | None) -> Side:
    def side() -> Timed:
        printed = subprocess.check_output([python, "-c", REPORT, *export_resnet()], env=variables)
        return Timed(*map(float, printed.split()))

    return side


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    bench = Bench(parser.parse_args().repeats)
    (wheel,) = (ROOT / "dist").glob("*.whl")
    with tempfile.TemporaryDirectory() as folder:

        def seconds_for(program: str, *words: str | Path) -> float:
            command = [Path(folder, "bin", program), *words]
            return timed(
                lambda: subprocess.run(command, env=PLAIN, cwd=folder, check=True, capture_output=True)
            )().seconds

        subprocess.run([sys.executable, "-m", "venv", folder], env=PLAIN, check=True)
        install, demo = seconds_for("pip", "install", "--no-cache-dir", wheel), seconds_for("incompat", "demo")
        print(f"{wheel.stat().st_size / 1e6:.0f} MB: installing takes {install:.1f} s, and the demo {demo:.1f} s")
        seconds_for("pip", "install", "torch")
        bench.race(
            "a report on ResNet-18, from the wheel beside PyPI's torch",
            report_by(Path(folder, "bin/python"), PLAIN),
            {"the development build": (report_by(sys.executable, None), 0.91)},
        )


if __name__ == "__main__":
    main()
