"""Any name can be drawn."""

import io
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.textpath import TextPath

import incompat

matplotlib.use("Agg")
PAIR = ("deletion_infidelity", "insertion_infidelity")
NAMES = ["_hidden", "costs $5 or $x^$", "a\ufffeb\uffffc\x1bd", "MEAN WAIT, WARM WARDS " * 5 + "end"]


def model(batch):
    return np.tanh(batch.sum(1) / 4)


def test_names_stay_inside_an_attribution_s_picture():
    drawn = incompat.explain(model, np.ones(4), "occlusion", feature_names=NAMES, labels=[NAMES[3]]).svg()
    picture = ElementTree.fromstring(drawn)
    title, *texts = picture.iterfind(".//{*}text")
    assert {NAMES[0], NAMES[1], "a?b?c?d", NAMES[3]} <= {text.text for text in texts}

    def width(text, size):  # in DejaVu Sans, which is among the widest
        return TextPath((0, 0), text.text.replace("$", r"\$"), size=size).get_extents().x1

    assert all(float(text.get("x")) >= width(text, 12) for text in texts)
    assert float(title.get("x")) + width(title, 15) <= float(picture.get("width"))


@pytest.mark.filterwarnings("error::UserWarning")
def test_names_stay_in_matplotlib_s_figures():
    maps = {name: np.arange(4.0) + i for i, name in enumerate(NAMES)}
    report = incompat.report(
        model, np.ones(4), metrics=PAIR, methods="none", attributions=maps, feature_names=NAMES, progress=False
    )
    pair = report.plot_pair(*PAIR)
    legend = [" ".join(text.get_text().split()) for text in pair.axes[2].get_legend().get_texts()]
    assert legend == ["frontier", NAMES[0], r"costs \$5 or \$x^\$", "a?b?c?d", NAMES[3]]
    for figure in (pair, report.plot_methods()):
        saved = io.BytesIO()
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            figure.savefig(saved, format="svg")
        assert "costs $5 or $x^$" in "".join(ElementTree.fromstring(saved.getvalue()).itertext())
