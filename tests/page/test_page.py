"""The page, in headless Chromium."""

import base64
import csv
import os
import re
import shutil
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import transformers
from PIL import Image
from selenium import webdriver
from selenium.webdriver.common.keys import Keys

import incompat
from helpers import DIGIT_MODEL, DIGITS, QUICK, report_in, run_report, small_cnn, small_image, tool
from mask_models import AREAS, CORRELATIONS, network, study
from shown_findings import STORED_RUNS, add_resolutions, assert_shown, edited, stored_run, take_room, with_a_rare_method

ODD = '=</script><img src=x onerror=alert(1)>&"_%$'


@pytest.fixture(scope="module")
def browser():
    driver = shutil.which("chromedriver")
    if driver is None:
        (pytest.fail if "CI" in os.environ else pytest.skip)("Chromium and its chromedriver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--disable-background-networking"):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


class Page:
    def __init__(self, browser, folder, unfolded=True):
        self.browser = browser
        self.resize(1280, 900)
        browser.execute_cdp_cmd(
            "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(Path("saved").resolve())}
        )
        browser.get(Path(folder, "report.html").resolve().as_uri())
        if unfolded:
            self.unfold()

    def resize(self, width, height):
        window = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", window)

    def unfold(self):
        self.browser.execute_script("for (const part of document.querySelectorAll('details')) part.open = true")

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def text(self):
        return self.all("main")[0].text

    def save(self, label):
        shutil.rmtree("saved", ignore_errors=True)
        self.unfold()
        self.all(f'[aria-label="Save {label}"]')[0].click()
        for _ in range(600):
            for path in Path("saved").glob("*.*"):
                if path.suffix in (".svg", ".csv", ".tex") and path.stat().st_size:
                    return path.read_text("utf-8-sig")
            time.sleep(0.05)
        raise AssertionError("nothing was saved")

    def check(self):
        """Every pair can be shown, without errors, requests or broken numbers."""
        for button in self.all(".findings button, .matrix button"):
            button.send_keys(Keys.ENTER)
            assert button.get_attribute("aria-pressed") == "true"
            shown = self.browser.execute_script("return document.querySelector('main').innerHTML")
            assert not re.search(r'(?<!holds )NaN|Infinity|[>"]undefined|\[object', re.sub(r'data:[^"]*', "", shown))
        assert self.browser.get_log("browser") == []
        assert self.browser.execute_script("return performance.getEntriesByType('resource').length") == 0


def test_the_demo_page(browser):
    printed = " ".join(tool("demo", "--out", "out").stdout.split())
    page = Page(browser, "out")
    assert_shown(report_in("out")["findings"], page.text())
    legend = browser.execute_script("return LEGENDS.index")
    assert legend in page.text()
    assert legend in printed
    page.check()
    assert "most of the best method's gap is its own" in page.all("h1")[0].text
    assert page.all(".pair h3")[0].text == "sensitivity against sparsity"
    assert len(page.all(".colour-bar")) == len(page.all(".heat")) == len(page.all(".inert")) > 10
    assert page.all(".interaction")
    assert "incompat demo --out out" in page.text()

    before = page.all(".best-attribution .heat")[0].get_attribute("href")
    page.all("input[type=range]")[0].send_keys(Keys.ARROW_RIGHT * 5)
    assert page.all(".best-attribution .heat")[0].get_attribute("href") != before

    assert ElementTree.fromstring(page.save("Where the metrics conflict as SVG")).tag.endswith("}svg")
    assert base64.b64decode(browser.print_page()).startswith(b"%PDF")
    page.resize(360, 700)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize("name", ["a rare method", *STORED_RUNS])
def test_the_page_and_the_terminal_show_the_findings_of_the_json(browser, name):
    report = incompat.merge(stored_run(name)) if name in STORED_RUNS else with_a_rare_method()
    report.save("out")
    findings = report_in("out")["findings"]
    page = Page(browser, "out")
    assert page.all("h1")[0].text == findings["headline"]
    assert_shown(findings, page.text())
    assert_shown(findings, str(report))
    page.check()


@pytest.mark.parametrize("count", [1, 4], ids=["one input", "a data set"])
@pytest.mark.parametrize("kind", ["images", "table"])
def test_the_answer_is_on_the_first_screen(browser, kind, count):
    if kind == "images":
        incompat.report(DIGIT_MODEL, DIGITS[:count], out="out")
    else:
        rows = np.random.default_rng(0).normal(size=(count, 6))
        incompat.report(lambda x: np.tanh(x[:, :3] * x[:, 3:] + x[:, 1:4]).sum(1), rows, out="out")
    page = Page(browser, "out", unfolded=False)
    assert len(page.all("main > .first-screen .findings tbody tr")) == 7  # six pairs, and all four scores together
    titles = [figure.text.splitlines()[0] for figure in page.all("main > .first-screen figure")]
    assert [title.split()[0] for title in titles] == ["Frontier", "Methods"]
    assert page.all(".opening img, .opening svg") or count > 1
    area = page.all(".first-screen")[0].rect
    assert area["y"] + area["height"] <= 900
    assert page.all(".own")[0].rect["y"] < page.all("h1")[0].rect["y"]
    assert not any(part.get_attribute("open") for part in page.all("details"))


@pytest.mark.parametrize("count", [1, 3])
def test_a_chosen_pair_shows_its_sentence_and_what_its_gap_is(browser, count):
    def change(entry):
        add_resolutions(entry)
        take_room(entry, CORRELATIONS[1])

    rows = np.random.default_rng(0).normal(size=(count, 10))
    report = edited(study(network(10), rows, [*AREAS, *CORRELATIONS], stack=True, search=200), change)
    report.save("out")
    page = Page(browser, "out")
    assert_shown(report.findings, page.text())
    for button, statement in zip(page.all("table.findings button"), report.findings["tradeoffs"], strict=False):
        button.click()
        assert page.all(".chosen")[0].text == f"{statement['title']}: {statement['text']}"
        assert ("not closed" in page.all(".tradeoff")[0].text) == statement["searched"]
        assert "unavoidable" not in page.text()
    assert "no room" in page.all(".first-screen figure")[-1].text
    assert "(found)" in page.all(".first-screen figure")[-1].text
    page.check()
    page.resize(360, 700)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize(
    ("x", "options", "drawn"),
    [
        (f"a good {ODD} film", {"tokenizer": str.split}, ".sentence .word"),
        (
            np.sin(np.arange(60.0)).reshape(20, 3),
            {"layout": "tc", "features": "time_and_channels:2"},
            ".opening .signal",
        ),
        (np.arange(48.0).reshape(3, 4, 4), {"layout": "dhw", "features": "grid:2"}, ".opening img"),
        (pd.DataFrame({"a": [1.0], ODD: [ODD]}), {"baseline": [0, "b"]}, ".opening dd"),
    ],
    ids=["sentence", "series", "volume", "row"],
)
def test_each_kind_of_input_is_drawn_as_such(browser, x, options, drawn):
    def model(batch):
        return np.array([float(len(str(one))) if np.ndim(one) < 2 else np.tanh(one).sum() for one in np.asarray(batch)])

    incompat.report(model, x, returns="values", samples=128, out="out", **options)
    page = Page(browser, "out")
    page.check()
    assert page.all(drawn)
    assert not page.all("img[src=x]")


def test_a_files_name_stays_text(browser):
    Image.fromarray(np.uint8(255 * DIGITS[0, 0])).save("<b>a&b.png")
    run_report(DIGIT_MODEL, "<b>a&b.png", "out", *QUICK)
    assert "<b>a" not in Path("out/report.html").read_text()
    page = Page(browser, "out")
    page.check()
    assert "<b>a&b.png: class 0" in page.text()


def test_names_stay_text_in_a_table_and_in_what_is_saved(browser):
    found = incompat.report(
        lambda x: x.sum(1) ** 2,
        [1.0, 2, 3],
        feature_names=["age", ODD, "mass"],
        attributions={ODD: [3, 1, 2]},
        out="out",
    )
    page = Page(browser, "out")
    page.check()
    assert "mass" in page.all(".pair svg")[0].text
    assert not page.all("img")
    row = list(csv.reader(page.save("methods as CSV").splitlines()))[-1]
    assert row[0] == "'" + ODD
    assert float(row[1]) == found.data["inputs"][0]["methods"][-1]["best_scores"]["deletion_infidelity"]
    assert r"\textgreater{}\&\texttt{\char34}\_\%\$ &" in page.save("methods as LaTeX")


def test_a_saved_picture_is_well_formed_whatever_the_names(browser):
    names = ["a\ufffeb\x1bc", "systolic blood pressure at the first visit, seated", "mass"]
    incompat.report(lambda x: x.sum(1) ** 2, [1.0, 2, 3], feature_names=names, out="out")
    saved = ElementTree.fromstring(Page(browser, "out").save("Where the metrics conflict as SVG"))
    assert {"a?b?c", names[1]} <= set(saved.itertext())


def test_degenerate_attributions_are_drawn(browser):
    maps = {"zero": np.zeros(49), "constant": np.ones(49), "negative": -np.arange(49), "tiny": 1e-8 * np.arange(49)}
    incompat.report(
        small_cnn(), small_image(), methods="none", attributions=maps, scores="mu_fidelity,entropy", out="out"
    )
    page = Page(browser, "out")
    page.check()
    assert "mu_fidelity is undefined for zero, constant" in page.text()
    page.unfold()
    bars = {figure.text.split()[0]: figure.text.split()[2:] for figure in page.all(".small figure")}
    assert (bars["negative"], bars["tiny"]) == (["48", "0", "−48"], ["4.8e-7", "0"])


@pytest.mark.parametrize(
    ("shape", "options", "words"),
    [
        ((3, 50), {}, "signal 2"),
        ((1, 4, 5, 6), {}, "Spectrum"),
        ((3, 28, 28), {"features": "slic:20", "sweep": "p=0.1,0.5"}, "The index, by p"),
        ((3, 28, 28), {"features": "entries"}, "2352 entries"),
        ((9,), {"weights": {"deletion_infidelity": 1}}, "With your weights"),
    ],
)
def test_other_kinds_of_input(browser, shape, options, words):
    x = np.random.default_rng(0).random(shape)
    incompat.report(
        lambda x: np.sin(x.reshape(len(x), -1)).sum(1) ** 2,
        x,
        stack=False,
        methods="occlusion,random",
        out="out",
        **options,
    )
    page = Page(browser, "out")
    page.check()
    assert words in page.text()


def test_a_picture_of_noise_says_so(browser):
    # An additive model has no conflict between deletion and insertion, so all that their picture shows is noise.
    x = np.random.default_rng(0).normal(size=(3, 28, 28))
    incompat.report(lambda x: x.sum((1, 2, 3)), x, features="entries", methods="none", out="out")
    page = Page(browser, "out")
    page.all(".matrix button")[0].click()
    assert "mostly sampling noise" in page.text()


def test_forms_without_a_model(browser):
    incompat.analyze({"one": incompat.Form(np.eye(2), [1, 0], 1), "same": incompat.Form(np.eye(2), [1, 0], 1)}).save(
        "out"
    )
    page = Page(browser, "out")
    page.check()
    assert "One attribution is best for both" in page.text()


def test_a_thousand_inputs_make_a_small_page(browser):
    x = np.random.default_rng(0).random((1001, 4))
    x[7] = np.nan
    metrics = "deletion_infidelity,insertion_infidelity"
    incompat.report(
        lambda x: x[:, :2] * x[:, 2:], x, metrics=metrics, methods="occlusion,random", samples=40, out="out"
    )
    assert Path("out/report.html").stat().st_size < 1_000_000
    page = Page(browser, "out")
    assert len(page.all("main *")) < 3000
    assert "Most conflict" in page.text()
    assert "input-7" in page.text()
    link = page.all("figure .plain")[0]
    link.click()
    page.unfold()
    assert f"{link.text}: class" in page.all(".single")[0].text
    page.check()


def test_the_table_for_a_paper_and_the_least_set(browser):
    methods = "saliency,gradient_input,occlusion,random"
    scores = ["insertion_auc", "least_first_auc", "entropy", "pointing_game"]
    with pytest.warns(UserWarning, match="no region"):
        report = incompat.report(DIGIT_MODEL, DIGITS[:10], methods=methods, scores=scores, metrics="none", out="out")
    page = Page(browser, "out")
    page.check()
    rows = [row.text.split()[0] for row in page.all(".paper tbody tr")]
    assert rows == [*methods.split(","), "floor", "best"]
    assert page.save("paper as LaTeX") == report.latex()
    assert "insertion_auc stands for least_first_auc" in page.text()
    assert "pointing_game has no value: the input has no region" in page.text()


def test_the_page_prints_names_and_counts_and_leaves_out_what_the_report_lacks(browser):
    rows = np.random.default_rng(0).normal(size=(4, 6))
    maps = {"ε中\u202e": rows * [[1], [1], [0], [0]]}
    report = study(network(6), rows, CORRELATIONS, attributions=maps, stack=True, names={"random": "Noise"})
    report.save("out")
    page = Page(browser, "out")
    lines = [row.text for row in page.all(".paper tbody tr")]
    assert [line.split()[0] for line in lines[:3]] == ["occlusion", "Noise", "ε中?"]
    assert ["(n = 2)" in line for line in lines[:3]] == [False, False, True]
    assert page.save("paper as LaTeX") == report.latex()
    assert not re.search("quadratic|best multiple", page.all("main")[0].get_attribute("textContent"))


def test_the_page_shows_names_in_place_of_keys(browser):
    rows = np.random.default_rng(0).uniform(0.5, 1.5, (3, 6))
    names = {"mine": ODD, "occlusion": "Occ", AREAS[0]: "Del", AREAS[1]: "Ins"}
    options = {"methods": "occlusion", "attributions": {"mine": rows}, "stack": True}
    texts = []
    for folder, given in (("plain", None), ("named", names)):
        study(network(6), rows, AREAS, names=given, out=folder, **options)
        Page(browser, folder)
        texts.append(browser.execute_script("return document.querySelector('main').textContent").split("Settings")[0])
        assert not browser.get_log("browser")
    assert ODD in texts[1]
    assert not re.search(r"mine\b|occlusion|_auc", texts[1])
    assert re.findall(r"\d\.\d+", texts[1]) == re.findall(r"\d\.\d+", texts[0])


def either_end(rows):
    """Either of the first and the last entry is enough, and the rest add a little each."""
    kept = np.reshape(rows, (len(rows), -1))
    return np.maximum(kept[:, 0], kept[:, -1]) + kept[:, 1:-1] @ np.linspace(0.3, 0.6, kept.shape[1] - 2)


@pytest.mark.parametrize("kind", ["image", "series", "text", "table"])
def test_causes_and_moves_are_drawn_and_stated(browser, kind):
    words = ["good", ODD, "and", "great"]
    model, x, options = {
        "image": (either_end, np.ones((1, 3, 3)), {"layout": "chw", "features": "grid:3"}),
        "series": (either_end, np.ones((1, 6)), {"layout": "ct", "features": "time:6"}),
        "text": (
            lambda texts: either_end(
                [[float(word in text.split()) for word in ("good", "a", "and", "great")] for text in texts]
            ),
            "good a and great",
            {"tokenizer": str.split},
        ),
        "table": (either_end, np.ones(4), {"feature_names": words[1:] + words[:1]}),
    }[kind]
    findings = study(model, x, AREAS, out="out", search="exact", **options).findings
    page = Page(browser, "out")
    causes = findings["tradeoffs"][0]["causes"]
    for sentence in (causes["text"], causes["regrouping"]["text"], *findings["best_moves"]):
        assert sentence in page.text()
    assert len(page.all(".causes .cause.redundant")) == len(page.all(".causes .cause")) == 1
    assert len(page.all(".moves figure")) == 1
    page.check()


def test_a_language_models_page_shows_question_answer_and_sources_as_text(browser):
    name = "google/flan-t5-small"
    loaded = (
        loader.from_pretrained(name) for loader in (transformers.AutoModelForSeq2SeqLM, transformers.AutoTokenizer)
    )
    sources = [f"The town lies on a river. {ODD}", "Its mill burned down in 1902.", "Markets are held on Fridays."]
    game = incompat.ContextGame(*loaded, sources, f"When did the mill burn down? {ODD}", f"1902 {ODD}")
    incompat.report(game, attributions={"mine": [0, -1, 2]}, out="out", progress=False)
    page = Page(browser, "out")
    assert [one.text for one in page.all(".context dd")[:2]] == [game.question, game.answer]
    assert [one.text for one in page.all(".source")] == sources
    assert not page.all(".context img")
    page.all(".context select")[0].send_keys("mine")
    colours = [one.value_of_css_property("background-color") for one in page.all(".source")]
    assert colours == ["rgba(200, 70, 0, 0)", "rgba(20, 80, 150, 0.25)", "rgba(200, 70, 0, 0.5)"]
    page.check()
    page.resize(360, 700)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
