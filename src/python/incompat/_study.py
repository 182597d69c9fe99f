"""Making reports."""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _core
from ._arrays import InvalidInput, PathLike, floats
from ._forms import Form, core_form
from ._probe import Probe
from ._report import Report
from ._setup import Explainer, Options, Setup, is_path, whole

if TYPE_CHECKING:
    from typing_extensions import Unpack

Metric = Form | Callable[[Probe], Form]


class _Progress:
    """One line on stderr, which appears only once a run has taken a second."""

    def __init__(self) -> None:
        self.due, self.width = time.monotonic() + 1, 0

    def __call__(self, stage: str, fraction: float, seconds_left: float | None) -> None:
        if time.monotonic() < self.due:
            return
        self.due = time.monotonic() + 0.25
        line = f"{fraction:4.0%}  {stage}" + ("" if seconds_left is None else f", {seconds_left:.0f} s left")
        print("\r" + line.ljust(self.width), end="", file=sys.stderr, flush=True)
        self.width = len(line)

    def clear(self) -> None:
        if self.width:
            print("\r" + " " * self.width + "\r", end="", file=sys.stderr, flush=True)


def _named(items: Any, own: dict[str, Any]) -> list[str]:
    """The names in a list or a mapping. What is not text goes into `own`, under its key or its function's name."""
    if isinstance(items, str):
        return [name.strip() for name in items.split(",") if name.strip() not in ("", "none")]
    if isinstance(items, Mapping):
        own.update(items)
        return list(items)
    names = []
    for item in [items] if callable(items) else items:
        if callable(item):
            item = {getattr(item, "__name__", type(item).__name__).strip("<>"): item}
        elif not isinstance(item, str | Mapping):
            raise InvalidInput(f"{item!r} is not a name or a function. Pass maps as `attributions`.")
        names += _named(item, own)
    return names


def _measure(metric: Metric, probe: _core.Probe) -> _core.Form:
    return core_form(metric if isinstance(metric, Form) else metric(Probe._of(probe)))


def _analysis(
    attributions: Mapping[str, Any] | None, pool: str, weights: Mapping[str, float] | None, negligible: float
) -> _core.AnalysisOptions:
    if attributions is not None and not isinstance(attributions, Mapping):
        raise InvalidInput('`attributions` maps names to maps, as in attributions={"mine": values}.')
    options = _core.AnalysisOptions()
    options.negligible, options.weights = negligible, dict(weights or {})
    for name, given in (attributions or {}).items():
        if is_path(given):
            options.add_attribution(name, None, Path(given), pool)
            continue
        what = f"the attribution '{name}'"
        parts = [floats(part, what) for part in given] if isinstance(given, list | tuple) else given
        options.add_attribution(name, floats(parts, what), Path(), pool)
    return options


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
    pool: str = "sum",
    scores: str | Sequence[str] = (),
    samples: int = 1024,
    tolerance: float | None = None,
    max_samples: int = 16384,
    sweep: str = "",
    weights: Mapping[str, float] | None = None,
    negligible: float = 0.02,
    mixture_sensitivity: float = 0.0,
    out: PathLike | None = None,
    save_forms: bool = False,
    overwrite: bool = False,
    shard: tuple[int, int] = (0, 1),
    progress: bool = True,
    **options: Unpack[Options],
) -> Report:
    """Finds which metrics conflict on the inputs, and where each method stands.

    `model` is a torch.nn.Module, a function on batches of NumPy arrays, or a TorchScript or ONNX file. `x` is an array,
    tensor, PIL image, data frame or path, or a stack or list of them. A method may be a function (batch, target) ->
    map, and a metric a function (probe) -> Form. With `out`, each finished input is saved there, and the same call
    resumes.
    """
    typed = {**locals(), **options}
    defaults = report.__kwdefaults__ or {}
    own_metrics: dict[str, Metric] = {}
    explainers = dict(options.get("explainers", {}))
    run = _core.ReportOptions()
    if metrics is not None:
        run.metrics = _named(metrics, own_metrics)
    if methods is not None:
        run.methods = _named(methods, explainers)
    setup = Setup(model, x, {**options, "explainers": explainers})
    run.probe, run.analysis = setup.probe_options(), _analysis(attributions, pool, weights, negligible)
    for name, metric in own_metrics.items():
        run.add_metric(name, partial(_measure, metric))
    targets = setup.targets()
    if len(set(targets)) == 1 and len(targets) == len(setup.sources):
        run.probe.target = targets[0]
    else:
        run.targets = targets
    run.scores, run.sweep, run.tolerance = _named(scores, {}), sweep, tolerance
    run.samples, run.max_samples = whole(samples, "samples"), whole(max_samples, "max_samples")
    run.mixture_sensitivity, run.save_forms, run.overwrite = mixture_sensitivity, save_forms, overwrite
    run.set_shard(*shard)
    changed = [name for name in defaults if _as_typed(typed[name]) != _as_typed(defaults[name])]
    arguments = [_as_typed(value) if is_path(value) else name for name, value in (("model", model), ("x", x))]
    arguments += [f"{name}={_as_typed(typed[name])}" for name in [*changed, *options]]
    run.analysis.command = f"incompat.report({', '.join(arguments)})"
    if out is not None:
        run.folder = Path(out)
        setup.identify_model()
    bar = _Progress()
    if progress:
        run.set_progress(bar)
    try:
        with setup.explained():
            result = Report(_core.report(setup.model, setup.sources, run))
    finally:
        bar.clear()
    if out is not None:
        result.save(out)
    return result


def analyze(
    forms: Mapping[str, Form | PathLike] | Sequence[PathLike],
    *,
    attributions: Mapping[str, Any] | None = None,
    weights: Mapping[str, float] | None = None,
    negligible: float = 0.02,
) -> Report:
    """The same analysis on forms that are already there: by name, or a list of files."""
    if not isinstance(forms, Mapping) and (is_path(forms) or not all(map(is_path, forms))):
        raise InvalidInput('give forms by name, as in analyze({"first": one, "second": other}), or a list of files.')
    items = forms.items() if isinstance(forms, Mapping) else [(Path(path).stem, path) for path in forms]
    named = [(name, core_form(Form.load(form) if is_path(form) else form)) for name, form in items]
    return Report(_core.analyze(named, _analysis(attributions, "sum", weights, negligible)))


def merge(*folders: PathLike, partial: bool = False) -> Report:
    """One report from run folders with the same settings. With one folder, this opens it."""
    return Report(_core.merge([Path(folder) for folder in folders], partial))
