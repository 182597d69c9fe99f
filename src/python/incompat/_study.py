"""Making reports."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from incompat._games._kinds import setup_for
from incompat._games._setup import Setup
from incompat._interop._maps import all_maps
from incompat._results._report import Report

from . import _core
from ._arrays import Floats, PathLike, floats, is_path
from ._entries import Entry
from ._errors import InvalidInput, argument, assign, warn
from ._forms import Form, core_form
from ._options import Explainer, Options, functions_in, whole
from ._probe import Attribution, Probe, registry_for
from ._scores import add_scores, scores_in

if TYPE_CHECKING:
    from typing_extensions import Unpack

Metric = Form | Callable[..., Form]  # of a probe, and of any options
Pooling = str | Mapping[str, str]  # one way for all attributions, or one for each by name


class _Progress:
    """One line on stderr, which appears only once a run has taken a second."""

    def __init__(self) -> None:
        self.due, self.width = time.monotonic() + 1, 0

    def __call__(self, stage: str, fraction: float, seconds_left: float | None, cost: str) -> None:
        if cost:
            print(cost, file=sys.stderr, flush=True)
        if time.monotonic() < self.due:
            return
        self.due = time.monotonic() + 0.25
        line = f"{fraction:4.0%}  {stage}" + ("" if seconds_left is None else f", {seconds_left:.0f} s left")
        print("\r" + line.ljust(self.width), end="", file=sys.stderr, flush=True)
        self.width = len(line)

    def clear(self) -> None:
        if self.width:
            print("\r" + " " * self.width + "\r", end="", file=sys.stderr, flush=True)


def _named(what: str, items: Any, own: dict[str, Any]) -> list[str]:
    """The names in a list or a mapping. What is not text goes into `own`, under its key or its function's name."""
    if is_path(items):
        return _core.names_in(os.fspath(items))
    if isinstance(items, Mapping):
        own.update(items)
        return list(items)
    if callable(items):
        return _named(what, {getattr(items, "__name__", type(items).__name__).strip("<>"): items}, own)
    if not isinstance(items, Iterable) or (hasattr(items, "shape") and not all(map(is_path, items))):
        raise InvalidInput(f"`{what}` holds {items!r}, which is no name or function.", "Pass maps as `attributions`.")
    return [name for item in items for name in _named(what, item, own)]


def _measure(metric: Metric, setup: Setup, probe: _core.Probe, _settings: dict[str, str]) -> _core.Form:
    return core_form(metric if isinstance(metric, Form) else metric(Probe._lent(setup, probe)))


def _measure_with_options(entry: Entry, setup: Setup, probe: _core.Probe, settings: dict[str, str]) -> _core.Form:
    return core_form(entry(Probe._lent(setup, probe), settings))


def _add_metrics(registry: _core.Registry, metrics: Mapping[str, Metric], setup: Setup) -> None:
    functions: dict[str, Metric] = {}
    for label, metric in metrics.items():
        entry = None if isinstance(metric, Form) else Entry(label, metric)
        if entry is None or not entry.options:
            registry.add_metric(label, [], partial(_measure, metric, setup))
        elif functions.setdefault(entry.name, metric) is metric:
            registry.add_metric(entry.name, entry.options, partial(_measure_with_options, entry, setup))
        else:
            raise InvalidInput(f"two functions are both the metric '{entry.name}'.", "Give each a name of its own.")


def _analysis(
    attributions: Mapping[str, Any] | None,
    pool: Pooling,
    weights: Mapping[str, float] | None,
    negligible: float,
    setup: Setup | None = None,
) -> _core.AnalysisOptions:
    if attributions is not None and not isinstance(attributions, Mapping):
        raise InvalidInput("`attributions` is no mapping.", 'Name each map, as in attributions={"mine": values}.')
    attributions = attributions or {}
    options = _core.AnalysisOptions()
    assign(options, "negligible", negligible, "a number")
    with argument("weights", weights, "a mapping from metrics' names to numbers"):
        options.weights = dict(weights or {})
    ways = pool if isinstance(pool, Mapping) else dict.fromkeys(attributions, pool)
    if not isinstance(pool, str | Mapping) or not all(name in attributions for name in ways):
        raise InvalidInput(
            f"`pool` is {pool!r}.", "It must be sum, mean or abs, or map names in `attributions` to those."
        )
    for name, given in attributions.items():
        what = f"the attribution '{name}'"
        maps: Floats | Callable[[int], Floats] | None
        if is_path(given) and not (setup and setup.is_stream):
            maps = None
        elif setup is None or isinstance(given, Attribution):
            maps = floats([floats(part, what) for part in given] if isinstance(given, list | tuple) else given, what)
        else:
            maps = all_maps(setup, given, what)
        with argument("pool", pool, "sum, mean or abs"):
            if callable(maps):
                options.add_maps(str(name), maps, ways.get(name, "sum"))
            else:
                options.add_attribution(str(name), maps, Path(given if maps is None else ""), ways.get(name, "sum"))
    return options


def _set_search(run: _core.ReportOptions, search: Any) -> None:
    if not isinstance(search, str):
        run.set_search(whole(search, "search"), False)
    elif search == "exact":
        run.set_search(_core.USUAL_SEARCH, True)
    else:
        raise InvalidInput(f"`search` is {search!r}.", 'It must be a number of passes, "exact", or 0 for none.')


def _as_typed(value: Any) -> str:
    """An argument as it could be typed again, or dots for an array or a function."""
    try:
        json.dumps(value)
    except (TypeError, ValueError):
        return repr(str(value)) if is_path(value) else "..."
    return repr(value) if len(repr(value)) < 300 else "..."


def report(
    model: Any,
    x: Any,
    *,
    metrics: str | Sequence[str | Metric | Mapping[str, Metric]] | Mapping[str, Metric] | None = None,
    methods: str | Sequence[str | Explainer | Mapping[str, Explainer]] | Mapping[str, Explainer] | None = None,
    attributions: Mapping[str, Any] | None = None,
    pool: Pooling = "sum",
    scores: Any = None,
    search: int | str | None = None,
    samples: int = 1024,
    tolerance: float | None = None,
    max_samples: int = 16384,
    sweep: str = "",
    complete: bool = False,
    weights: Mapping[str, float] | None = None,
    negligible: float = 0.02,
    mixture_sensitivity: float = 0.0,
    out: PathLike | None = None,
    save_forms: bool = False,
    save_modes: bool = False,
    overwrite: bool = False,
    shard: tuple[int, int] = (0, 1),
    progress: bool = True,
    **options: Unpack[Options],
) -> Report:
    """Finds each score's best, which scores and metrics conflict, and where each method stands.

    `model` is a torch.nn.Module, an estimator, a Hugging Face pipeline, a function on batches, or a TorchScript or ONNX
    file. `x` is an array, tensor, PIL image, data frame, sentence or path, a stack or list of them, or a PyTorch
    Dataset or DataLoader. A method may be a function (batch, target) -> map, and a metric a function (probe) -> Form. A
    score may be a function (attribution) or (probe, attribution), a metric of Quantus, or {name: {method: values}};
    (score, "lower") says that lower is better. With `out`, finished inputs are saved there, and the same call resumes.

    With neither `metrics` nor `scores`, the scores are the two areas and the two correlations. `search` is the passes
    for each input's search over orders, 2,048 by default; "exact" runs every mask, and 0 none.

    A metric's keyword parameters are its options, as in metrics={"mine:rho=0.9": f}. A method whose first parameter is
    named `probe` is called in the same way. `sweep`, as in "sigma=0.05,0.1", repeats the pairs at an option's values.
    `complete` holds every attribution to a sum of f(x) - f(baseline).
    """
    typed = {**locals(), **options}
    defaults = report.__kwdefaults__ or {}
    own_metrics: dict[str, Metric] = {}
    explainers = functions_in(options.get("explainers", {}))
    run = _core.ReportOptions()
    if metrics is not None:
        run.metrics = _named("metrics", metrics, own_metrics)
    if methods is not None:
        run.methods = _named("methods", methods, explainers)
    setup = setup_for(model, x, {**options, "explainers": explainers})
    run.probe = setup.probe_options()
    run.registry = registry_for(setup)
    run.analysis = _analysis(attributions, pool, weights, negligible, setup)
    _add_metrics(run.registry, own_metrics, setup)
    targets = setup.targets
    if len(set(targets)) == 1 and len(targets) == len(setup.sources):
        run.probe.target = targets[0]
    else:
        run.targets = targets
    if scores is not None or metrics is not None:  # naming metrics adds no scores
        add_scores(run, list(scores_in(() if scores is None else scores)), setup)
    setup.set_regions(run)
    if search is not None:
        _set_search(run, search)
    run.samples, run.max_samples = whole(samples, "samples"), whole(max_samples, "max_samples")
    assign(run, "sweep", sweep, 'a text such as "p=0.1,0.5"')
    assign(run, "tolerance", tolerance, "a number, or None")
    assign(run, "mixture_sensitivity", mixture_sensitivity, "a number")
    assign(run, "save_forms", save_forms, "True or False")
    assign(run.analysis, "save_modes", save_modes, "True or False")
    assign(run, "complete", complete, "True or False")
    assign(run, "overwrite", overwrite, "True or False")
    with argument("shard", shard, "a pair such as (0, 4)"):
        run.set_shard(*shard)
    changed = [name for name in defaults if _as_typed(typed[name]) != _as_typed(defaults[name])]
    arguments = [_as_typed(value) if is_path(value) else name for name, value in (("model", model), ("x", x))]
    arguments += [f"{name}={_as_typed(typed[name])}" for name in [*changed, *options]]
    run.analysis.command = f"incompat.report({', '.join(arguments)})"
    if out is not None:
        with argument("out", out, "the path of a folder"):
            run.folder = Path(out)
        # A plain function has none, and is known by its name and its outputs alone.
        setup.model.set_fingerprint(setup.adapter.fingerprint() or "")
    if "result" in options:
        run.recorded = {"result": str(options["result"])}
    run.notices = known_before = list(setup.notices)
    bar = _Progress()
    if progress:
        run.set_progress(bar)
    try:
        with setup.explained():
            result = setup.report(run)
    finally:
        bar.clear()
    for notice in setup.notices[len(known_before) :]:  # on maps that were read in their turn
        warn(notice.text)
    return _passing_on_warnings(result)


def analyze(
    forms: Mapping[str, Form | PathLike] | Sequence[PathLike],
    *,
    attributions: Mapping[str, Any] | None = None,
    weights: Mapping[str, float] | None = None,
    negligible: float = 0.02,
    pool: Pooling = "sum",
    total: float | None = None,
    save_modes: bool = False,
) -> Report:
    """The same analysis on forms that are already there: by name, or a list of files. With `total`, every attribution
    is held to that sum."""
    options = _analysis(attributions, pool, weights, negligible)
    assign(options, "total", total, "a number, or None")
    assign(options, "save_modes", save_modes, "True or False")
    if isinstance(forms, Mapping):
        options.files_read = [Path(form) for form in forms.values() if is_path(form)]
        named = [(name, core_form(Form.load(form) if is_path(form) else form)) for name, form in forms.items()]
        return Report(_core.analyze(named, options))
    if is_path(forms) or not isinstance(forms, Iterable) or not all(map(is_path, forms)):
        raise InvalidInput(
            "`forms` is neither named forms nor a list of files.", 'Write analyze({"first": one, "second": other}).'
        )
    return Report(_core.analyze_files([Path(path) for path in forms], options))


def _passing_on_warnings(report: _core.Report) -> Report:
    for text in report.warnings():
        warn(text)
    return Report(report)


def merge(*folders: PathLike, partial: bool = False) -> Report:
    """One report from run folders with the same settings. With one folder, this opens it."""
    with argument("folders", folders, "paths, each an argument of its own"):
        paths = [Path(folder) for folder in folders]
    return _passing_on_warnings(_core.merge(paths, bool(partial)))
