"""What the tests of the terminal's findings and of the page's share."""

import json
import zipfile
from pathlib import Path

import numpy as np

import incompat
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


def edited(report, change):
    """The report again, after `change` has edited each input's stored entry in place."""
    report.save("edited", overwrite=True)
    for path in Path("edited").glob("[!.]*/*.json"):
        record = json.loads(path.read_text())
        if "entry" in record:
            change(record["entry"])
            path.write_text(json.dumps(record))
    return incompat.merge("edited")


def take_room(entry, score):
    """Marks a score as one without room, with the pairs as a search then leaves them."""
    next(one for one in entry["ceilings"] if one["score"] == score)["has_room"] = False
    for pair in entry["tradeoffs"]:
        if score in (pair["first"], pair["second"]):
            pair.update(verdict="no room", joint_share=None, frontier=[], methods=[], without_room=[score])


def add_resolutions(entry, shares=(0.5, 0.75, 1)):
    """Gives the first pair and its scores these fractions of their shares on two grids, and on the features."""
    pair = entry["tradeoffs"][0]
    ranges = entry["ceilings"][:2]
    for found, bounds, bests in [
        (pair, ranges, pair["joint_scores"]),
        *((one, [one], [one["best"]]) for one in ranges),
    ]:
        found["resolutions"] = [
            {
                "cells": cells,
                "grid": grid,
                "share": share * found.get("joint_share", 1),
                "scores": [
                    one["floor"] + share * (best - one["floor"]) for one, best in zip(bounds, bests, strict=True)
                ],
            }
            for share, cells, grid in zip(shares, (2, 4, entry["features"]), ([1, 2], [2, 2], []), strict=True)
        ]


def assert_shown(findings, text):
    """The text holds the findings' sentences word for word, wherever its lines break."""
    sentences = [findings[key] for key in ("headline", "subject", "setting", "selection")]
    sentences += [findings["best_standing"], findings["share_legend"], *findings["score_notes"]]
    sentences += findings["own_methods"] + findings["method_notes"] + findings["warnings"] + findings["notes"]
    for statement in findings["pairs"]:
        sentences += [statement["title"], statement["text"]]
    for statement in findings["tradeoffs"]:
        sentences += [statement["joint_share"], statement["usual_verdict"]]
        if statement["position"] is not None and statement["position"] == findings["lead_pair"]:
            sentences += [statement["title"], statement["text"], statement["gap_caption"]]
    for table in filter(None, (findings["resolutions"], findings["other_baseline"])):
        sentences += [table["title"], table["text"], *(cell for row in table["rows"] for cell in row[1:])]
    assert findings["headline"]
    shown = " ".join(text.split())
    missing = [sentence for sentence in sentences if " ".join(sentence.split()) not in shown]
    assert not missing, missing
