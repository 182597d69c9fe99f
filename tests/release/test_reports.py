"""The release's reports, made anew. Keys and lines may be added, but none may go or change."""

import gzip
import json
import re
from decimal import Decimal

import pytest

from . import calls

NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)")

# Other CPUs sum in other orders. The digit model is float32, and the statistics amplify its rounding.
TOLERANCES = {"tool_report": 1e-3, "tool_evaluate": 1e-3, "python_report": 1e-8, "tool_analyze": 1e-8}


def is_close(found, released, tolerance, scale=0):
    """Near 0, where a value is a difference of larger ones, the tolerance is absolute."""
    return abs(found - released) <= tolerance * max(abs(released), scale, 0.1)


def same_sentence(found, released):
    """Whether the words are equal, and the numbers too, but for a decimal's last digit and for rounding around 0."""
    found, released = NUMBER.split(found), NUMBER.split(released)
    if found[::2] != released[::2]:
        return False
    for new, old in zip(map(Decimal, found[1::2]), map(Decimal, released[1::2]), strict=True):
        last_digit = Decimal(10) ** old.as_tuple().exponent
        if abs(new - old) > max(last_digit if last_digit < 1 else 0, 1e-12):
            return False
    return True


def is_number(value):
    return isinstance(value, int | float) and not isinstance(value, bool)


def differences(found, released, tolerance, path="", scale=0):
    """Each place where `found` lacks something of `released`, or has another value."""
    if isinstance(released, dict) and isinstance(found, dict):
        for key, value in released.items():
            if key not in found:
                yield f"{path}/{key} is missing"
            elif key == "notices":  # more may be said
                lost = [old for old in value if not any(same_sentence(new, old) for new in found[key])]
                yield from (f"{path}/notices lacks {old!r}" for old in lost)
            elif key in ("beta1", "beta2"):  # an eigenvector's sign is arbitrary, so only their product keeps its own
                sign = -1 if sum(found[beta] * released[beta] for beta in ("beta1", "beta2")) < 0 else 1
                yield from differences(sign * found[key], value, tolerance, f"{path}/{key}", abs(released["beta1"]))
            elif f"{path}/{key}" != "/report/settings/version":
                yield from differences(found[key], value, tolerance, f"{path}/{key}")
    elif isinstance(released, list) and isinstance(found, list):
        if len(found) != len(released):
            yield f"{path} has {len(found)} items, and had {len(released)}"
            return
        largest = max((abs(item) for item in released if is_number(item)), default=0)
        for i, (new, old) in enumerate(zip(found, released, strict=True)):
            yield from differences(new, old, tolerance, f"{path}/{i}", largest)
    elif not same_value(found, released, tolerance, scale):
        yield f"{path} is {found!r}, and was {released!r}"


def same_value(found, released, tolerance, scale):
    if isinstance(released, float) and is_number(found):
        return is_close(found, released, tolerance, scale)
    if isinstance(released, str) and isinstance(found, str):
        return same_sentence(found, released)
    return type(found) is type(released) and found == released


def missing_lines(found, released):
    """The released lines that are not found in their order. A column's width follows its digits, so it may vary."""
    found, released = ([re.sub(" {2,}", "  ", line) for line in text.splitlines()] for text in (found, released))
    for line in filter(None, released):
        place = next((i for i, new in enumerate(found) if same_sentence(new, line)), None)
        if place is None:
            yield line
        else:
            del found[: place + 1]


def forget_arbitrary_bases(report):
    """Modes that share an eigenvalue can be any basis of their space. Their band holds what does not depend on it."""
    for modes in (pair["modes"] for entry in report["inputs"] for pair in entry.get("pairs", [])):
        for mode in modes:
            if sum(abs(mode["mu"] - other["mu"]) < 1e-7 for other in modes) > 1:
                del mode["beta1"], mode["beta2"], mode["contribution"]


def forget_ranking_on(name, report):
    for entry in report["inputs"]:
        entry["rankings"] = [{} if ranking.get("metric") == name else ranking for ranking in entry["rankings"]]
    report["summary"]["methods"] = [{} if row.get("metric") == name else row for row in report["summary"]["methods"]]


def forget_what_was_wrong(report):
    """The released values that have been corrected. Each has a test of its right value elsewhere."""
    forget_ranking_on("completeness", report)  # every best multiple meets it, so the order was that of rounding
    # `random` scored 0, as it repeated its own draws; and tied features moved in the order that one seed gave them.
    for score in ("average_sensitivity", "deletion_auc:output=logit"):
        forget_ranking_on(score, report)
    for entry in report["inputs"]:
        del entry["forward_passes"]  # those of the search are among them
        for method in entry["methods"]:
            if method["name"] == "random":
                method["scores"].pop("average_sensitivity", None)
            if len(set(method.get("values") or [])) < entry["features"]:
                method["scores"].pop("deletion_auc:output=logit", None)
                method["curves"].pop("deletion_auc:output=logit", None)
        for ranking in entry["rankings"]:
            if ranking.get("metric", "").startswith(("mu_fidelity", "infidelity", "max_sensitivity")):
                for place in ranking["places"]:  # a sampled score's gaps had no width
                    del place["behind_leader"]["low"], place["behind_leader"]["high"], place["no_better_than_control"]
        no_signal = {method["name"] for method in entry["methods"] if 0 in method["multiples"].values()}
        for point in (point for pair in entry["pairs"] for point in pair["points"]):
            if point["name"] in no_signal:
                del point["best"]  # the zero map stood under the method's name


def without_corrections(text):
    """The passes, and the rows of the methods' table, which show what `forget_what_was_wrong` lists."""
    text = re.sub(r"(?m)^ +squares \* +0\.(7083|6875) .*$", "", text)  # its mean Deletion, over tied features
    text = re.sub(r"(?m)^  All together: .*$", "", text)  # its index was biased; the key `set_index` keeps that value
    head, title, table = re.sub(r"\d+ forward passes", "", text).partition("Methods, each at its best multiple")
    return head + title + re.sub(r"(?m)^(  \w+)  +[-\dn].*$", r"\1", table)


@pytest.mark.parametrize("call", calls.REPORTS, ids=lambda call: call.__name__)
def test_a_report_and_its_text_are_as_released(call):
    data, text = call()
    released = json.loads(gzip.decompress((calls.STORED / f"{call.__name__}.json.gz").read_bytes()))
    forget_arbitrary_bases(released["report"])
    forget_what_was_wrong(released["report"])
    changed = list(differences(data, released, TOLERANCES[call.__name__]))
    assert not changed, "\n".join(changed[:40])
    lost = list(missing_lines(*map(without_corrections, (text, (calls.STORED / f"{call.__name__}.txt").read_text()))))
    assert not lost, "\n".join(["These lines are missing:", *lost, "from:", text])


@pytest.mark.parametrize(
    "found",
    [{}, {"a": [1.01, 2, "0.25 of 7"]}, {"a": [1.0, 2.0, "0.25 of 7"]}, {"a": [None, 2, "0.25 of 7"]}, {"a": [1.0, 2]}]
    + [{"a": [1.0, 2, text]} for text in ("0.27 of 7", "0.25 of 8", "0.25 in 7")],
)
def test_the_comparison_sees_a_change(found):
    released = {"a": [1.0, 2, "0.25 of 7"]}
    assert len(list(differences(found, released, 1e-3))) == 1
    assert not list(differences({"a": [1.0001, 2, "0.26 of 7"], "added": 1}, released, 1e-3))


def test_the_comparison_sees_a_lost_or_moved_line():
    assert list(missing_lines("one\nadded\ntwo\n", "one\ntwo\nthree\n")) == ["three"]
    assert list(missing_lines("two\none\n", "one\ntwo\n")) == ["two"]
