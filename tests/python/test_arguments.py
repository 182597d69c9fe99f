"""Python's arguments do what the tool's flags do, and errors and notices name them."""

import inspect
import pickle
import re

import numpy as np
import pytest
import torch
from PIL import Image

import incompat
from cubic import TABLE, Cubic, run
from helpers import report_in, saved, small_cnn, small_image, tool, traced
from incompat import InvalidInput

pytestmark = pytest.mark.filterwarnings("error:.*cannot be checked")


@pytest.mark.parametrize("options", [{"metrics": "absent"}, {"samples": -1}, {"attributions": {"mine": "absent.npy"}}])
def test_an_error_has_a_cause_and_a_remedy_and_pickles(options):
    with pytest.raises(InvalidInput) as caught:
        run(Cubic(), **options)
    error, copy = caught.value, pickle.loads(pickle.dumps(caught.value))
    assert all(part and part in str(error) for part in (error.cause, error.remedy))
    assert error.cause != error.remedy
    assert (type(copy), str(copy), copy.cause, copy.remedy) == (InvalidInput, str(error), error.cause, error.remedy)


def test_an_error_can_still_be_made_from_one_message():
    copy = pickle.loads(pickle.dumps(InvalidInput("mine")))
    assert (str(copy), type(copy.cause), type(copy.remedy)) == ("mine", str, str)


def assert_names_preprocessing(text):
    assert "preprocessing" in text
    assert not re.search(r"--[a-z]|`(resize|crop|mean|std)`", text)


def test_the_remedy_for_an_image_of_the_wrong_size_works():
    incompat.export(small_cnn(), "model.pt", small_image()[None])
    image = Image.fromarray(np.uint8(np.arange(40 * 40 * 3).reshape(40, 40, 3) % 251))
    with pytest.raises(InvalidInput) as caught:
        incompat.explain("model.pt", image)
    assert_names_preprocessing(str(caught.value))
    assert incompat.explain("model.pt", image, preprocessing={"resize": 28}).values.size == 49


def test_a_refused_input_of_a_report_names_arguments_too():
    image = Image.fromarray(np.uint8(255 * small_image().transpose(1, 2, 0)))
    with pytest.raises(InvalidInput, match="stores no preprocessing") as caught:
        run(small_cnn(), image, features="grid:2")
    assert_names_preprocessing(str(caught.value))


def test_the_users_text_is_not_taken_for_a_flag():
    with pytest.raises(InvalidInput, match=r"a --b\.npy"):
        run(Cubic(), "a --b.npy")
    given = {"x --seed": np.ones((3, 28, 28))}
    report = run(small_cnn(), small_image(), features="grid:2", attributions=given, out=None)
    assert "'x --seed'" in " ".join(report.data["inputs"][0]["notices"])


OWN_ARGUMENTS = set(inspect.getfullargspec(incompat.report).kwonlyargs) - {"progress"}
SHARED_ARGUMENTS = {"features", "baseline", "target", "output", "box", "seed", "batch", "device", "precision", "layout"}
SHARED_ARGUMENTS |= {"stack", "preprocessing", "labels", "feature_names", "label_column", "decimal", "explainers"}
SHARED_ARGUMENTS |= {"encoding"}


@pytest.mark.parametrize("name", sorted(OWN_ARGUMENTS | SHARED_ARGUMENTS))
def test_an_argument_of_the_wrong_type_is_named(name):
    with pytest.raises(InvalidInput, match=rf"\b{name}\b"):
        run(Cubic(), TABLE[0], **{"attributions": {"mine": TABLE[0]}, name: object()})


def test_each_attribution_can_have_its_own_pooling():
    maps = dict.fromkeys(["absolute", "mean", "summed"], np.array([1.0, -3, 5]))
    report = run(Cubic(), TABLE[0], features=[0, 0, 1], attributions=maps, pool={"absolute": "abs", "mean": "mean"})
    assert [report.attribution(name).tolist() for name in maps] == [[4, 5], [-1, 5], [-2, 5]]


def test_evaluate_takes_a_form_file_as_the_tool_does():
    np.savez("form.npz", A=np.diag([1.0, 2, 3]), b=[1.0, 0, 1], c=5.0)
    model, x = traced("model.pt", torch.nn.Linear(3, 2), np.ones((1, 3), "f")), saved("x.npy", TABLE[0])
    phi = saved("phi.npy", [1.0, -1, 2])
    tool("evaluate", "--model", model, "--input", x, "--attribution", phi, "--metrics", "form.npz", "--out", "out")
    expected = {"form.npz": pytest.approx((1 + 2 + 12) - 2 * (1 + 2) + 5)}
    assert report_in("out")["inputs"][0]["methods"][0]["scores"] == expected
    assert incompat.evaluate(model, x, np.load(phi), metrics=["form.npz"]) == expected
