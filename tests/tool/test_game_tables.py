"""Stored tables of every mask's value, from Python and through --game."""

from pathlib import Path

import numpy as np
import pytest

import incompat
from helpers import ROOT, refusal, report_in, strict_json, tool

MASKS = (np.arange(64)[:, None] >> np.arange(6) & 1).astype(bool)
TABLE = np.tanh(MASKS @ np.random.default_rng(0).normal(size=6)) + MASKS[:, 0] * MASKS[:, 1] + 0.5
SHUFFLED = np.random.default_rng(1).permutation(64)


def save(name="game.npz", rows=SHUFFLED, **changes):
    arrays = {"values": TABLE[rows], "coalitions": MASKS[rows], "n_players": 6, "normalization_value": TABLE[0]}
    np.savez_compressed(name, **{key: value for key, value in (arrays | changes).items() if value is not None})
    return name


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"values": TABLE[SHUFFLED] - TABLE[0]},
        {"normalization_value": 0.0},
        {"rows": np.r_[SHUFFLED, 5, 5]},
        {"rows": np.arange(64), "coalitions": None, "normalization_value": None},
    ],
    ids=["as shapiq saves it", "centred", "not normalised", "with repeats", "values alone"],
)
def test_a_table_gives_the_games_own_values(changes):
    game = incompat.Game.load(save(**changes))
    assert (game.features, game.name) == (6, "game")
    assert game.values(MASKS) == pytest.approx(TABLE, abs=1e-15)


def test_shapiqs_own_files_keep_their_range():
    file = ROOT.parent / "shared/cases/games/distilbert_1.npz"
    if not file.exists():
        pytest.skip("shapiq's games are absent")
    with np.load(file) as stored:
        values = incompat.Game.load(file).values(stored["coalitions"])
        assert np.array_equal(values, stored["values"])
    assert np.abs(values).max() <= 1  # they are signed probabilities


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rows": SHUFFLED[:59]}, "it lacks 5 of the 64 masks of 6 features"),
        ({"rows": np.r_[SHUFFLED[:63], SHUFFLED[0]]}, "it lacks 1 of the 64 masks"),
        ({"rows": np.arange(60), "coalitions": None}, "lacks 4 of 64 masks"),
        ({"rows": [1, 1], "values": [0.0, 1.0]}, "row 1 repeats a coalition with another value"),
        ({"values": np.r_[TABLE[1:], np.nan]}, "NaN"),
        ({"values": None}, "no array named values"),
        ({"coalitions": MASKS * 2}, "zeros and ones"),
        ({"coalitions": MASKS.T}, "one row of coalitions for each value"),
        ({"coalitions": np.ones((64, 70), bool)}, "64 masks of 70 features"),
    ],
)
def test_a_table_that_is_not_whole_is_refused(changes, message):
    with pytest.raises(incompat.InvalidInput, match=message):
        incompat.Game.load(save(**changes))
    assert message in refusal("report", "--game", "game.npz", "--out", "run")
    assert not Path("run").exists()


def test_the_tool_gives_pythons_report_and_notices_an_edited_table():
    files = [save("first.npz"), save("second.npz", values=TABLE[SHUFFLED] ** 3)]
    tool("report", "--game", *files, "--out", "run")
    expected = incompat.report([incompat.Game.load(file) for file in files], out="python", progress=False)
    for found, entry in zip(report_in("run")["inputs"], expected.data["inputs"], strict=True):
        assert found["name"] == entry["name"]
        for method, same in zip(found["methods"], entry["methods"], strict=True):
            assert method["scores"] == pytest.approx(same["scores"], abs=1e-9)  # the draws are the same
    save("second.npz", values=TABLE[SHUFFLED] + (SHUFFLED == 30))
    tool("report", "--game", *files, "--out", "run")
    assert report_in("run")["inputs"][1]["value"] == TABLE[63]


def test_explain_and_evaluate_take_a_table_too():
    tool("explain", "--game", save(), "--method", "occlusion", "--out", "map.npy")
    drops = TABLE[63] - TABLE[63 - 2 ** np.arange(6)]
    assert np.load("map.npy") == pytest.approx(drops)
    printed = tool(
        "evaluate", "--game", "game.npz", "--attribution", "map.npy", "--scores", "top_k_drop", "--json"
    ).stdout
    assert strict_json(printed)["inputs"][0]["methods"][0]["scores"]["top_k_drop"] == pytest.approx(drops.max())


@pytest.mark.parametrize(
    "flags", [("--baseline", "blur"), ("--features", "pixels"), ("--model", "m.pt"), ("--removal", "hide")]
)
def test_flags_that_cannot_apply_to_a_table_are_refused(flags):
    assert flags[0] in refusal("report", "--game", save(), "--out", "run", *flags)
