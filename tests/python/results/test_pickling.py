"""Reports and attributions survive pickling."""

import pickle
import shutil

import pytest

import incompat
from cubic import TABLE, Cubic, run

pytestmark = pytest.mark.filterwarnings("error:.*cannot be checked")


@pytest.mark.parametrize("out", [None, "run"])
def test_a_report_pickles_without_its_folder(out):
    report = run(Cubic(), out=out)
    data, text, page, pickled = report.data, str(report), report.html(), pickle.dumps(report)
    shutil.rmtree("run", ignore_errors=True)
    copy = pickle.loads(pickled)
    assert (copy.data, str(copy), copy.html()) == (data, text, page)
    assert copy.attribution("occlusion", 0).tolist() == [7, 6, 6]
    copy.save("saved")
    assert incompat.merge("saved").data["inputs"] == data["inputs"]


def test_an_attribution_pickles_with_its_picture():
    attribution = incompat.explain(lambda x: x.prod(1) + x[:, 0], TABLE[0], "occlusion")
    copy = pickle.loads(pickle.dumps(attribution))
    assert (copy.method, copy.values.tolist(), copy.raw.tolist()) == ("occlusion", [7, 6, 6], [7, 6, 6])
    assert (copy.settings, copy.svg()) == (attribution.settings, attribution.svg())
