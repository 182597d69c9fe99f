"""The table and the figures for a paper, and the cost that a long run shows."""

import csv
import os
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import scipy.stats
from pytest import approx  # noqa: PT013

import incompat
from helpers import DIGIT_MODEL, DIGITS, saved, tool
from mask_models import AREAS, network, study

ODD = r"=my_map 100% R&D \input{x} #1 $a^b$ ~[*"
ROWS = np.random.default_rng(0).uniform(0.5, 1.5, (12, 5))
WEIGHTS = np.array([3, -2, 1, 0.5, 2])


@pytest.fixture
def report():
    """The odd one leads on the areas. On Gini, its negation ties with it."""
    maps = {ODD: ROWS * WEIGHTS, "negated": -ROWS * WEIGHTS}
    options = {"methods": "random", "metrics": "none", "stack": True, "progress": False, "out": "out"}
    return incompat.report(lambda x: x @ WEIGHTS, ROWS, attributions=maps, scores=[*AREAS, "entropy"], **options)


def test_the_table_has_means_intervals_directions_and_bounds(report):
    table = report.table("paper")
    assert table["method"].tolist() == ["random", ODD, "negated", "floor", "best"]
    falling = -np.sort(-ROWS * WEIGHTS)
    areas = np.trapezoid(np.pad(falling.cumsum(1), ((0, 0), (1, 0))), dx=1 / 5)
    interval = scipy.stats.ttest_1samp(areas, 0).confidence_interval()
    assert table.loc[ODD, [AREAS[1] + part for part in ("", "_low", "_high")]].tolist() == approx(
        [areas.mean(), *interval]
    )
    assert table[AREAS[1]][["floor", "best"]].tolist() == approx([(ROWS @ WEIGHTS).mean() / 2, areas.mean()])
    assert table.iloc[0][[f"{name}_better" for name in AREAS]].tolist() == ["lower", "higher"]


def test_only_a_clear_lead_is_bold(report):
    table = report.table("paper")
    assert [table.index[table[f"{name}_bold"]].tolist() for name in (*AREAS, "entropy")] == [[ODD], [ODD], []]
    assert report.latex().count(r"\textbf") == 2


def test_a_lead_by_chance_is_rarely_bold():
    rng = np.random.default_rng(1)
    noise = {f"noise{i}": {"occlusion": rng.normal(size=12), "lime": rng.normal(size=12)} for i in range(60)}
    options = {"methods": "occlusion,lime", "metrics": "none", "stack": True, "progress": False}
    assert incompat.report(lambda x: x @ WEIGHTS, ROWS, scores=noise, **options).latex().count(r"\textbf") <= 7


def test_the_latex_compiles(report):
    if shutil.which("pdflatex") is None:
        (pytest.fail if "CI" in os.environ else pytest.skip)("pdflatex is not installed")
    assert Path("out/paper/table.tex").read_text() == report.latex()
    Path("paper.tex").write_text(r"\documentclass{article}\begin{document}\input{out/paper/table}\end{document}")
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
    assert r"=my\_map 100\% R\&D \textbackslash{}input\{x\}" in report.latex()


def test_the_files_keep_names_as_text_and_fit_a_column(report):
    with Path("out/paper/table.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert rows[1]["method"] == "'" + ODD
    assert [float(row["entropy"]) for row in rows] == report.table("paper")["entropy"].tolist()
    for name, drawn in (("shares", report.svg()), ("frontier", report.svg(*AREAS))):
        assert Path(f"out/paper/{name}.svg").read_text() == drawn
        figure = ElementTree.fromstring(drawn)
        assert figure.get("width") == "3.25in"
        assert ODD[:12] in "".join(figure.itertext())


def test_a_best_that_any_input_only_found_says_so_everywhere(report):
    # With five features that are not inert, the first input is enumerated. The others are searched.
    rows = np.random.default_rng(0).normal(size=(3, 12))
    rows[0, 5:] = 0
    mixed = study(network(12), rows, AREAS, stack=True, search=200, out="mixed")
    assert set(mixed.table("ceilings")["certainty"]) == {"exact", "found"}
    assert mixed.table("paper").loc["best", f"{AREAS[0]}_certainty"] == "found"
    assert next(line for line in mixed.latex().splitlines() if line.startswith("best")).count("(found)") == 2
    for name in ("table.tex", "table.csv", "shares.svg", "frontier.svg"):
        assert "found" in Path("mixed/paper", name).read_text()
        assert "found" not in Path("out/paper", name).read_text()
    assert "unavoidable" not in str(mixed)
    assert "found" not in str(report)
    gaps = mixed.table("gaps")
    assert gaps["unavoidable"].notna().tolist() == gaps["not_closed"].isna().tolist() == [True] * 2 + [False] * 4


def test_maps_can_share_one_scale(report):
    def limits(**options):
        return {patch.get_clim() for axes in report.plot_methods(**options).axes for patch in axes.images} or {
            axes.get_xlim() for axes in report.plot_methods(**options).axes if axes.patches
        }

    assert len(limits(shared_scale=True)) == 1 < len(limits())


def test_a_long_run_shows_its_cost_first():
    given = ("--model", DIGIT_MODEL, "--input", saved("x.npy", DIGITS[:8]), "--features", "pixels", "--out", "out")
    chosen = ("--methods", "saliency,random", "--metrics", "none", "--scores", "pixel_flipping", "--search", 0)
    assert (
        "Up to about 1,600 forward passes for each input, and 13,000 for 8 inputs"
        in tool("report", *given, *chosen).stderr
    )
