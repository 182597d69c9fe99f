"""Finds which evaluation metrics no feature attribution can satisfy together, by how much, and where.

`report(model, x)` does the whole job, and so does `report(game)` on a `Game` of your own. `Probe` runs one method,
metric or score, and `Form` is a metric's algebra.
"""

from incompat._results._report import Report

from . import _core
from ._comparison import Comparison, compare
from ._core import Band, Estimate, FrontierPoint, Incompatibility, Mode
from ._errors import InvalidInput
from ._export import export
from ._forms import Form, incompatibility
from ._games._context import ContextGame
from ._games._game import Game
from ._hsic import Hsic
from ._probe import Attribution, Probe, Score, explain, quantus_explain
from ._scores import evaluate
from ._sets import SetIndex, set_index
from ._study import analyze, merge, report

__version__: str = _core.version()

__all__ = [
    "Attribution",
    "Band",
    "Comparison",
    "ContextGame",
    "Estimate",
    "Form",
    "FrontierPoint",
    "Game",
    "Hsic",
    "Incompatibility",
    "InvalidInput",
    "Mode",
    "Probe",
    "Report",
    "Score",
    "SetIndex",
    "analyze",
    "compare",
    "evaluate",
    "explain",
    "export",
    "incompatibility",
    "merge",
    "quantus_explain",
    "report",
    "set_index",
]
