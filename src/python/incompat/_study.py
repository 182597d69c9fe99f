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

from incompat._games._choice import setup_for
from incompat._games._fingerprint import hash_of_code
from incompat._games._game import Game, are_games
from incompat._games._join import with_names
from incompat._games._regions import set_regions
from incompat._games._setup import Setup
from incompat._interop._maps import all_maps
from incompat._results._report import Report, printed_names

from . import _core
from ._arrays import Floats, PathLike, floats, is_path
from ._errors import InvalidInput, argument, assign, warn
from ._forms import Form, core_form
from ._options import Explainer, Options, functions_in, whole, with_shared_parameters
from ._own_functions import OwnFunction, takes_probe
from ._probe import Attribution, Probe, registry_for
from ._scores import Named, add_scores, scores_in

if TYPE_CHECKING:
    from typing_extensions import Unpack

Metric = Form | Callable[..., Form]  # of a probe, and of any options
Pooling = str | Mapping[str, str]  # one way for all attributions, or one for each by name


class _Progress:
    """Shows on stderr how far a run is, once it has taken a second.

    A terminal has one line, which is redrawn. A log gets a line for each tenth of the work, and at least one an hour.
    """

    def __init__(self) -> None:
        self.due, self.width = time.monotonic() + 1, 0
        self.logged = -1.0
        # A notebook's stream is no terminal, but it redraws a line as one does.
        self.redraws = type(sys.stderr).__module__.startswith("ipykernel") or getattr(sys.stderr, "isatty", bool)()

    def __call__(self, stage: str, fraction: float, seconds_left: float | None, cost: str) -> None:
        if cost:
            print(cost, file=sys.stderr, flush=True)
        now = time.monotonic()
        if now < self.due:
            return
        line = f"{fraction:4.0%}  {stage}" + ("" if seconds_left is None else f", {seconds_left:.0f} s left")
        if self.redraws:
            print("\r" + line.ljust(self.width), end="", file=sys.stderr, flush=True)
            self.due, self.width = now + 0.25, len(line)
        elif fraction >= self.logged + 0.1 or now > self.due + 3600:
            print(line, file=sys.stderr, flush=True)
            self.due, self.logged = now + 10, fraction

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


def _measure(entry: OwnFunction, setup: Setup, probe: _core.Probe, settings: dict[str, str]) -> _core.Form:
    is_made = isinstance(entry.function, Form)
    return core_form(entry.function if is_made else entry(Probe._lent(setup, probe), settings))


def _add_metrics(registry: _core.Registry, metrics: Mapping[str, Metric], setup: Setup) -> None:
    functions: dict[str, Metric] = {}
    for label, metric in metrics.items():
        entry = OwnFunction(label, metric)
        if entry.options and functions.setdefault(entry.name, metric) is not metric:
            raise InvalidInput(f"two functions are both the metric '{entry.name}'.", "Give each a name of its own.")
        registry.add_metric(entry.name, entry.options, partial(_measure, entry, setup))


def _code_hashes(methods: Mapping[str, Any], metrics: Mapping[str, Metric], scores: Sequence[Named]) -> dict[str, str]:
    """A hash of each of the user's functions, under the kind and the name by which the core knows it."""
    functions = {f"score {score.name}": score.source for score in scores if callable(score.source)}
    functions |= {f"metric {OwnFunction(label, one).name}": one for label, one in metrics.items()}
    for label, method in methods.items():
        functions[f"method {OwnFunction(label, method).name if takes_probe(method) else label}"] = method
    return {name: hash_of_code(function) for name, function in functions.items()}


def _analysis(
    attributions: Mapping[str, Any] | None,
    pool: Pooling,
    weights: Mapping[str, float] | None,
    negligible: float,
    encoding: str,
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
        if setup is not None and (is_path(given) or with_names(given)[1] is not None):
            setup.require_lasting_names(what)
        elif setup is not None:
            setup.require_order(what)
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
                file = Path(given if maps is None else "")
                options.add_attribution(str(name), maps, file, ways.get(name, "sum"), encoding)
    return options


def _baseline_text(baseline: Any) -> str:
    if is_path(baseline):
        return str(os.fspath(baseline))
    if isinstance(baseline, bool):  # False would be read as the baseline 0
        raise TypeError
    return repr(float(baseline))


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


@with_shared_parameters
def report(
    model: Any,
    x: Any = None,
    *,
    metrics: str | Sequence[str | Metric | Mapping[str, Metric]] | Mapping[str, Metric] | None = None,
    methods: str | Sequence[str | Explainer | Mapping[str, Explainer]] | Mapping[str, Explainer] | None = None,
    attributions: Mapping[str, Any] | None = None,
    pool: Pooling = "sum",
    scores: Any = None,
    search: int | str | None = None,
    other_baseline: PathLike | float = "auto",
    causes: int | None = None,
    merges: int = 3,
    samples: int = 1024,
    tolerance: float | None = None,
    max_samples: int = 16384,
    sweep: str = "",
    complete: bool = False,
    weights: Mapping[str, float] | None = None,
    negligible: float = 0.02,
    mixture_sensitivity: float = 0.0,
    names: Mapping[str, str] | None = None,
    out: PathLike | None = None,
    save_forms: bool = False,
    save_modes: bool = False,
    loose_files: bool = False,
    overwrite: bool = False,
    shard: tuple[int, int] = (0, 1),
    workers: int | None = None,
    progress: bool = True,
    **options: Unpack[Options],
) -> Report:
    """Finds each score's best, which scores and metrics conflict, and where each method stands.

    Parameters
    ----------
    {model and x}
    metrics : str, sequence or mapping, optional
        The quadratic metrics, or "none": names, paths of forms, Forms, and functions from a Probe to a Form. A
        function's keyword parameters are its options, as in metrics={"mine:rho=0.9": f}.
    methods : str, sequence or mapping, optional
        The attribution methods, or "none": names, and functions (batch, target) that return a map. On a game, such a
        function gets the game in place of the batch. One whose first parameter is named `probe` gets the Probe.
    attributions : mapping, optional
        Maps that are already computed, by name: arrays, paths, or the results of SHAP, LIME or Captum.
    pool : str or mapping
        How those maps become one value for each feature: "sum", "mean" or "abs", for all or by name.
    scores : str, sequence or mapping, optional
        Names, functions (attribution) or (probe, attribution), Quantus's metrics, or {name: {method: values}}. A pair
        (score, "lower") says that lower is better. With neither `metrics` nor `scores`, the scores are the two areas
        and the two correlations.
    search : int or "exact", optional
        The passes for each input's search over orders: by default 2,048, and more for some numbers of features.
        "exact" runs every mask, and 0 runs none.
    causes : int, optional
        The further passes on each input to find why scores conflict, and where each method loses. By default they are
        at most 28% of the others, and 0 turns this off.
    merges : int
        The most pairs of features that a regrouping merges.
    other_baseline : str, number or path
        The joint bests and the leading methods are scored under this baseline too. "auto" chooses one that is unlike
        the run's, and "none" saves those passes.
    samples : int
        The draws for each sampled metric, and for the two correlations.
    tolerance : float, optional
        More draws are made until the interval of each relative index is this narrow.
    max_samples : int
        The most draws that `tolerance` may take for each metric.
    sweep : str
        Repeats the pairs of metrics at other values of an option, as in "sigma=0.05,0.1".
    complete : bool
        Holds every attribution to a sum of f(x) - f(baseline).
    weights : mapping of str to float, optional
        The metrics' weights, for the joint optimum, the mixture and the winner.
    negligible : float
        An index, or a loss of joint share, under this counts as negligible.
    mixture_sensitivity : float
        The mixture of methods also minimises its own sensitivity, with this weight.
    names : mapping of str to str, optional
        What the paper's table, its figures and the plots print for a method or a score, as in {"gradcam": "Grad-CAM"}.
        No key or result changes, so a folder resumes with other names.
    out : path, optional
        A folder for the page, the JSON and each finished input. The same call resumes from it, and one with other
        methods, scores or metrics computes only what is new.
    save_forms : bool
        Also stores each metric's form, which `analyze` reads.
    save_modes : bool
        Also stores each pair's mode vectors.
    loose_files : bool
        Gives each array a .npy file of its own. A run on several inputs otherwise packs each input's into one .npz.
    overwrite : bool
        Replaces a run with other settings that is in `out`, where that would be refused.
    shard : tuple of int
        (i, n) takes every n-th input from the i-th on. `merge` joins the folders.
    workers : int, optional
        How many inputs are studied at once. The model and your functions still get one call at a time, on this thread,
        and the results are the same. By default inputs are added while the model is idle, up to 8.
    progress : bool
        Whether a line on stderr shows the progress.
    {options}

    Returns
    -------
    Report

    Examples
    --------
    >>> report = incompat.report(model, images, scores=["deletion_auc", "insertion_auc"], out="run")
    >>> print(report)
    >>> incompat.report(incompat.Game(values, features=12), search="exact")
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
    setup.note_order(x)
    run.probe = setup.probe_options()
    run.registry = registry_for(setup)
    run.analysis = _analysis(attributions, pool, weights, negligible, setup.encoding, setup)
    _add_metrics(run.registry, own_metrics, setup)
    targets = setup.targets
    if len(set(targets)) == 1 and len(targets) == len(setup.sources):
        run.probe.target = targets[0]
    else:
        run.targets = targets
    listed_scores = list(scores_in(() if scores is None else scores))
    if scores is not None or metrics is not None:  # naming metrics adds no scores
        add_scores(run, listed_scores, setup)
    set_regions(setup, run)
    if not setup.are_listed:
        _core.require_clear_order(run, setup.sources)
    if search is not None:
        _set_search(run, search)
    with argument("other_baseline", other_baseline, '"auto", "none", the name of a baseline, a number or a path'):
        run.other_baseline = _baseline_text(other_baseline)
    run.samples, run.max_samples = whole(samples, "samples"), whole(max_samples, "max_samples")
    run.causes, run.merges = None if causes is None else whole(causes, "causes"), whole(merges, "merges")
    run.workers = None if workers is None else whole(workers, "workers")
    assign(run, "sweep", sweep, 'a text such as "p=0.1,0.5"')
    assign(run, "tolerance", tolerance, "a number, or None")
    assign(run, "mixture_sensitivity", mixture_sensitivity, "a number")
    assign(run, "save_forms", save_forms, "True or False")
    assign(run.analysis, "save_modes", save_modes, "True or False")
    assign(run, "loose_files", loose_files, "True or False")
    assign(run, "complete", complete, "True or False")
    assign(run, "overwrite", overwrite, "True or False")
    with argument("shard", shard, "a pair such as (0, 4)"):
        run.set_shard(*shard)
    _core.require_possible_names(printed_names(names), run)
    changed = [name for name in defaults if _as_typed(typed[name]) != _as_typed(defaults[name])]
    arguments = [_as_typed(value) if is_path(value) else name for name, value in (("model", model), ("x", x))]
    if are_games(model):
        arguments = ["game" if isinstance(model, Game) else "games"]
    arguments += [f"{name}={_as_typed(typed[name])}" for name in [*changed, *options]]
    run.analysis.command = f"incompat.report({', '.join(arguments)})"
    if out is not None:
        with argument("out", out, "the path of a folder"):
            run.folder = Path(out)
        setup.take_fingerprint()
        run.code_hashes = _code_hashes(explainers, own_metrics, listed_scores)
    if "result" in options:
        run.recorded = {"result": str(options["result"])}
    run.notices = known_before = list(setup.notices)
    bar = _Progress()
    if progress:
        run.set_progress(bar)
    try:
        with setup.with_tracebacks():
            result = setup.report(run)
    finally:
        bar.clear()
    for notice in setup.notices[len(known_before) :]:  # on maps that were read in their turn
        warn(notice.text)
    if names:
        result = result.named(printed_names(names))
        if out is not None:
            result.write(Path(out), False)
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
    encoding: str = "",
) -> Report:
    """Finds which quadratic metrics conflict, from forms that are already made. It needs no model.

    Parameters
    ----------
    forms : mapping or sequence
        Forms or their files by name, or a list of files.
    attributions : mapping, optional
        Maps to place among the metrics, by name: arrays or paths.
    weights : mapping of str to float, optional
        The metrics' weights, for the joint optimum, the mixture and the winner.
    negligible : float
        An index under this counts as negligible.
    pool : str or mapping
        How a finer map becomes one value for each feature: "sum", "mean" or "abs", for all or by name.
    total : float, optional
        Holds every attribution to this sum.
    save_modes : bool
        Also keeps each pair's mode vectors.
    encoding : str
        The encoding of the maps' text files, such as "cp1252"; UTF-8 by default.

    Returns
    -------
    Report

    Examples
    --------
    >>> incompat.analyze({"deletion": probe.measure("deletion_infidelity"), "mine": "mine.npz"})
    """
    options = _analysis(attributions, pool, weights, negligible, encoding)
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
    """One report from run folders that were made with the same settings. With one folder, this opens it.

    Parameters
    ----------
    *folders : path
        The folders, such as those of a run's shards. An input that is in two counts once.
    partial : bool
        Reports missing inputs and shards as failures, where they would be refused.

    Returns
    -------
    Report

    Examples
    --------
    >>> incompat.merge("shard-0", "shard-1").save("whole")
    """
    with argument("folders", folders, "paths, each an argument of its own"):
        paths = [Path(folder) for folder in folders]
    return _passing_on_warnings(_core.merge(paths, bool(partial)))
