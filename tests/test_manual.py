"""The manual holds: its commands, snippets and notebook run, its figures are theirs, and its links lead somewhere."""

import contextlib
import io
import os
import re
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pytest
import torch

from helpers import ROOT, report_in

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
DECIMAL = re.compile(r"-?\d+\.\d+")

# These take minutes, so others run them: tests/wheel the first, and .ci/run the next two. The last is the first's demo,
# on the native tool.
RUN_ELSEWHERE = {"pip install dist/incompat-*.whl", "tools/dev wheel", "tools/dev test", "tools/dev demo"}

# Training and inference round differently on each kind of CPU, and the manual prints two decimals.
SLACK = 0.021


@pytest.fixture
def reader(tmp_path_factory, monkeypatch):
    """A reader's shell: `incompat` is the package's command, cat.png is at hand, and pip finds all in place."""
    shims = tmp_path_factory.mktemp("bin")
    for name in ("incompat", "pip"):
        (shims / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" -m {name} "$@"\n')
        (shims / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(shims), prepend=os.pathsep)
    for name in ("PIP_NO_INDEX", "PIP_NO_DEPS", "PIP_DRY_RUN"):
        monkeypatch.setenv(name, "1")
    subprocess.run([sys.executable, ROOT / "tools/examples/photographs.py", "."], check=True)


def run_shell(block):
    printed = ""
    for line in block.replace("\\\n", " ").splitlines():
        command = line.partition("  #")[0].strip()
        if command not in RUN_ELSEWHERE:
            done = subprocess.run(command, shell=True, capture_output=True, text=True, check=False)
            assert done.returncode == 0, f"{command}\n{done.stderr}"
            printed += done.stdout
        elif command.startswith("tools/dev "):
            assert f"\n  {command.split()[1]} " in subprocess.check_output([ROOT / "tools/dev", "help"], text=True)
    return printed


def run_python(block, names):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(block, names)
    return printed.getvalue()


def assert_alike(shown, printed):
    assert DECIMAL.sub("#", shown).split() == DECIMAL.sub("#", printed).split(), printed
    expected, found = (np.array(DECIMAL.findall(text), float) for text in (shown, printed))
    assert np.allclose(found, expected, rtol=0, atol=SLACK), printed


def follow(page, names):
    """Runs a page's blocks in order. A `text` block is what the block before it prints."""
    assert not re.search(r"^( {4}|\t| *```| *~~~)", FENCED.sub("", page), re.MULTILINE), "this code would not be run"
    printed = None
    for language, block in FENCED.findall(page):
        if language == "sh":
            printed = run_shell(block)
        elif language == "python":
            printed = run_python(block, names)
        else:
            assert language == "text" and printed is not None, f"there is no way to run:\n{block}"  # noqa: PT018
            assert_alike(block, printed)
            printed = None


@pytest.mark.parametrize(
    "page",
    [
        "```ruby\nputs 1\n```\n",
        "Run:\n\n    incompat demo\n",
        "```sh\ntools/dev no-such-command\n```\n",
        "```python\nprint(0.5)\n```\n\n```text\n0.6\n```\n",
    ],
)
def test_a_block_that_is_unknown_or_wrong_fails(page):
    with pytest.raises(AssertionError):
        follow(page, {})


def test_the_readme(reader):
    page = (ROOT / "README.md").read_text()
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(6, 8), torch.nn.Tanh(), torch.nn.Linear(8, 3), torch.nn.Softmax(1))
    names = {"model": model, "x": torch.randn(6), "my_attribution": torch.arange(6.0)}
    follow(page, names)
    assert np.array_equal(names["report"].attribution("mine"), np.arange(6))
    assert Path("incompat-demo/report.html").is_file()

    areas = report_in("out")["inputs"][0]["tradeoffs"][0]
    assert (areas["first"], areas["second"]) == ("deletion_auc", "insertion_auc")
    found = areas["joint_share"], max(np.mean(method["shares"]) for method in areas["methods"])
    quoted = re.search(r"one attribution has (\d+)%.*?the best method has (\d+)%", page, re.DOTALL).groups()
    assert np.allclose(found, np.array(quoted, float) / 100, rtol=0, atol=0.04)  # the search may find another order


def test_the_tutorial(reader):
    follow((DOCS / "tutorial.md").read_text(), {})
    assert "\\begin{tabular}" in Path("digits/paper/table.tex").read_text()
    assert report_in("cat")["inputs"][0]["features"] == 9


def test_the_guide_to_causes():
    follow((DOCS / "causes.md").read_text(), {})


def test_the_guide_to_language_models():
    follow((DOCS / "language-models.md").read_text(), {})


def test_the_tutorial_quotes_only_figures_that_it_printed():
    page = (DOCS / "tutorial.md").read_text()
    printed = " ".join(block for language, block in FENCED.findall(page) if language == "text")
    quoted = set(DECIMAL.findall(FENCED.sub("", page)))
    assert quoted
    assert quoted <= set(DECIMAL.findall(printed))


def test_the_notebook_shows_its_report():
    notebook = nbformat.read(DOCS / "notebook.ipynb", as_version=4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    nbclient.execute(notebook, cwd=".", timeout=300)
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    (page,) = (data["text/html"] for data in shown if 'title="incompat report"' in data.get("text/html", ""))
    assert "deletion_auc" in page
    assert any("image/svg+xml" in data for data in shown)


def test_the_reference_is_up_to_date():
    subprocess.run([sys.executable, ROOT / "tools/manual.py", "fresh"], check=True)
    fresh, stored = (
        {p.name: p.read_text() for p in Path(folder).iterdir()} for folder in ("fresh", DOCS / "reference")
    )
    assert fresh == stored, "run tools/dev manual"


def test_the_reference_has_every_flag_and_option():
    text = subprocess.check_output([sys.executable, "-m", "incompat", "report", "--help"], text=True)
    reference = "".join(page.read_text() for page in (DOCS / "reference").iterdir())
    flags, options = (re.findall(pattern, text, re.MULTILINE) for pattern in (r"^ +(--[\w-]+)", r"^ +:(\w+=\S*)"))
    assert len(flags) > 30
    assert len(options) > 200
    assert not [name for name in flags + options if "`" + name.replace("|", r"\|") not in reference]


def anchors_in(page):
    """As GitHub names them."""
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_in(page):
    if page.suffix == ".ipynb":
        text = "\n".join(cell.source for cell in nbformat.read(page, 4).cells if cell.cell_type == "markdown")
    else:
        text = FENCED.sub("", page.read_text())
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", text)):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            yield link, (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", [*PAGES, DOCS / "notebook.ipynb"], ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    assert not [
        link
        for link, file, anchor in links_in(page)
        if not file.exists() or (anchor and anchor not in anchors_in(file))
    ]


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= {file for _, file, _ in links_in(PAGES[0])}
