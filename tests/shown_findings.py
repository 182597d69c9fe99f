"""What the tests of the terminal's findings and of the page's share."""

import zipfile

import numpy as np

from helpers import ROOT
from mask_models import CORRELATIONS, study

EFFECTS = np.array([1.0, 2, 4, 8, 16, 32])
STORED_RUNS = ["format-1/own", "format-1/forms", "format-2/defaults"]


def stored_run(name):
    """Unpacks a run folder of tests/data, and returns its path."""
    with zipfile.ZipFile(ROOT / f"tests/data/{name}.zip") as archive:
        archive.extractall("stored")
    return "stored"


def with_a_rare_method(**options):
    """`rare` is exact on 2 of 12 inputs, and all zeros on the rest, where no correlation is defined."""
    rows = 1 + np.random.default_rng(0).random((12, len(EFFECTS)))
    maps = {"rare": rows * EFFECTS * (np.arange(12) < 2)[:, None], "rough": rows * EFFECTS**0.3}
    return study(lambda z: z @ EFFECTS, rows, CORRELATIONS, methods="random", attributions=maps, stack=True, **options)


def assert_shown(findings, text):
    """The text holds the findings' sentences word for word, wherever its lines break."""
    sentences = [findings["headline"], findings["subject"], findings["setting"], findings["selection"]]
    sentences += findings["own_methods"] + findings["method_notes"] + findings["warnings"] + findings["notes"]
    for statement in findings["tradeoffs"] + findings["pairs"]:
        sentences += [statement["title"], statement["text"]]
        if "gap_caption" in statement and statement["position"] == findings["lead_pair"]:
            sentences.append(statement["gap_caption"])
    assert findings["headline"]
    shown = " ".join(text.split())
    missing = [sentence for sentence in sentences if " ".join(sentence.split()) not in shown]
    assert not missing, missing
