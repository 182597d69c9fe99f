"""Metrics as quadratic forms, and the conflict between them."""

from __future__ import annotations

import copyreg
import pickle
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from . import _core
from ._arrays import Floats, PathLike, floats, rounding_of
from ._errors import InvalidInput


def _vector(values: Any, what: str) -> Floats:
    return np.empty(0) if values is None else floats(values, what, 1)


def _number(value: Any, what: str) -> float:
    """One number, which other tools may save with axes of length 1."""
    array = floats(value, what)
    if array.size != 1:
        raise InvalidInput(f"{what} has shape {array.shape}.", "It must be one number.")
    return float(array.item())


def _labels_of(groups: Any) -> list[int]:
    """The draws' groups as integers. Fractional labels are numbered, since rounding them could merge two groups."""
    labels = _vector(groups, "groups")
    if not np.isfinite(labels).all():
        raise InvalidInput("`groups` holds NaN or infinity.", "Give each draw a label.")
    is_whole = (labels == np.floor(labels)).all() and (np.abs(labels) < 2**62).all()
    return [int(label) for label in (labels if is_whole else np.unique(labels, return_inverse=True)[1])]


def _upright(values: Floats, shape: tuple[int, ...]) -> Floats:
    """Transposes a matrix if only that gives it the shape, as with the output of column-major programs."""
    return values.T if values.shape == shape[::-1] != shape else values


def _draws(G: Any, y: Any, weights: Any = None, groups: Any = None) -> tuple[Floats, Floats, Floats, int, list[int]]:
    """Returns the core's arguments: the rows, the targets, the weights, the rows in each draw, and the groups."""
    rows, targets = floats(G, "G"), floats(y, "y")
    if rows.ndim not in (2, 3) or rows.size == 0:
        raise InvalidInput(f"G has shape {rows.shape}.", "It must be (draws, d) or (draws, rows, d).")
    if rows.ndim == 3 and targets.squeeze().ndim > 1:
        targets = _upright(targets.squeeze(), rows.shape[:2])
        if targets.shape != rows.shape[:2]:
            raise InvalidInput(f"y has shape {targets.shape}, and G {rows.shape}.", f"y must be {rows.shape[:2]}.")
    per_draw = rows.shape[1] if rows.ndim == 3 else 1
    return rows.reshape(-1, rows.shape[-1]), targets.ravel(), _vector(weights, "weights"), per_draw, _labels_of(groups)


def _columns_of(columns: Any, features: int) -> Floats:
    if columns is None:
        return np.empty((0, 0))
    values = floats(columns, "columns")
    values = np.column_stack([values.squeeze() if values.ndim > 2 else values])
    return np.ascontiguousarray(_upright(values, (features, values.size // max(features, 1))))


def _product_of(function: Callable[[Floats], Any], x: Floats) -> Floats:
    return floats(function(np.array(x)), "the product", 1)


def _has_type(part: Any) -> bool:
    return getattr(part, "dtype", np.dtype(object)) != np.dtype(object)


def _can_pickle(value: object) -> bool:
    try:
        pickle.dumps(value)
    except (pickle.PicklingError, AttributeError, TypeError):
        return False
    return True


class Form:
    """A metric on attributions, lower being better: Q(phi) = phi' A phi - 2 b' phi + c.

    `form(phi)` is an attribution's score. Forms can be added, and multiplied by numbers. A form made from draws keeps
    them, so that its sampling error can be estimated, and so do its sums, multiples and restrictions. A pickled form
    gives the same numbers; use `save` for a file that later releases read.

    Parameters
    ----------
    A : array of shape (d, d)
        Symmetric and positive semidefinite. It may be singular.
    b : array of shape (d,)
        In the range of A, so that Q has a minimum.
    c : float
        The score of the attribution that is 0 everywhere.

    Examples
    --------
    >>> form = incompat.Form([[2, 0], [0, 1]], [2, 3], 11)
    >>> form.optimum
    array([1., 3.])
    """

    __array_ufunc__ = None  # so that a NumPy number times a form is a form

    # The core cannot copy a Python function, so a form that rests on one is pickled as the call that made it.
    _recipe: tuple[Callable[..., Form], tuple[Any, ...]] | None = None

    def __init__(self, A: Any, b: Any, c: float = 0.0) -> None:
        self._form = _core.Form.from_matrices(floats(A, "A", 2), floats(b, "b", 1), _number(c, "c"), rounding_of(A, b))

    @classmethod
    def _of(cls, form: _core.Form) -> Form:
        result = cls.__new__(cls)
        result._form = form
        return result

    @classmethod
    def from_rows(cls, G: Any, y: Any, weights: Any = None, *, groups: Any = None) -> Form:
        """The form Q(phi) = sum w (G phi - y)^2 / sum w of some draws, solved by QR.

        Parameters
        ----------
        G : array of shape (draws, d) or (draws, rows, d)
            The second shape is for draws that are vectors.
        y : array of shape (draws,) or (draws, rows)
            What G phi should equal.
        weights : array of shape (draws,), optional
            By default all draws weigh the same.
        groups : array of shape (draws,), optional
            Equal numbers for draws that share randomness, which the intervals then treat as one.

        Examples
        --------
        >>> removed = np.random.default_rng(0).random((500, probe.features)) < 0.5
        >>> form = incompat.Form.from_rows(removed, probe.value - probe.values(~removed))
        """
        return cls._of(_core.Form.from_draws(*_draws(G, y, weights, groups), rounding_of(G)))

    @classmethod
    def from_batches(cls, batches: Iterable[Sequence[Any]]) -> Form:
        """The form that `from_rows` would give, from a stream of draws and in constant memory.

        Parameters
        ----------
        batches : iterable of tuples
            Each is (G, y), (G, y, weights) or (G, y, weights, groups), as `from_rows` takes them.

        Examples
        --------
        >>> form = incompat.Form.from_batches((G[i : i + 100], y[i : i + 100]) for i in range(0, len(G), 100))
        """
        builder = None
        for batch in batches:
            if not isinstance(batch, tuple | list) or not 2 <= len(batch) <= 4:
                raise InvalidInput("a batch is not (G, y).", "Yield that tuple, with any weights and groups after it.")
            draws = _draws(*batch)
            builder = builder or _core.FormBuilder(draws[0].shape[1], rounding_of(batch[0]))
            builder.add(*draws)
        if builder is None:
            raise InvalidInput("there is no batch of draws.", "Give one or more.")
        return cls._of(builder.build())

    @classmethod
    def structured(
        cls,
        b: Any,
        c: float = 0.0,
        *,
        diagonal: Any = None,
        columns: Any = None,
        weights: Any = None,
        sparse: Any = None,
        product: Callable[[Floats], Any] | None = None,
        product_diagonal: Any = None,
    ) -> Form:
        """A form that is never made dense: A = diag(diagonal) + columns diag(weights) columns' + sparse + product.

        Parameters
        ----------
        b : array of shape (d,)
            The linear term.
        c : float
            The score of the attribution that is 0 everywhere.
        diagonal : array of shape (d,), optional
            A's diagonal part.
        columns : array of shape (d, k), optional
            The columns of A's low-rank part.
        weights : array of shape (k,), optional
            One for each of those columns.
        sparse : SciPy matrix of shape (d, d), optional
            A's sparse part.
        product : function, optional
            Maps x to M x, for a part M that is known only by its products.
        product_diagonal : array of shape (d,), optional
            M's diagonal. Without it, d products are spent on finding it.

        Examples
        --------
        >>> d = 100_000
        >>> form = incompat.Form.structured(np.ones(d), diagonal=np.ones(d), columns=np.ones((d, 1)), weights=[0.5])
        """
        # Rounding cannot make a diagonal indefinite, so its precision is left out.
        rounding = rounding_of(*(part for part in (b, columns, getattr(sparse, "data", None)) if _has_type(part)))
        b = floats(b, "b", 1)
        if sparse is not None:
            from scipy.sparse import csc_matrix

            sparse = csc_matrix(sparse, dtype=np.float64)
        return cls._from_parts(
            b,
            _number(c, "c"),
            _vector(diagonal, "diagonal"),
            _columns_of(columns, len(b)),
            _vector(weights, "weights"),
            sparse,
            None if product is None else partial(_product_of, product),
            _vector(product_diagonal, "product_diagonal"),
            rounding,
        )

    @classmethod
    def _from_parts(cls, *parts: Any) -> Form:
        form = cls._of(_core.Form.from_structure(*parts))
        if any(map(callable, parts)):
            form._recipe = cls._from_parts, tuple(part.copy() if hasattr(part, "copy") else part for part in parts)
        return form

    @classmethod
    def _from_terms(cls, terms: list[Form], weights: list[float]) -> Form:
        form = cls._of(_core.Form.sum([core_form(term) for term in terms], np.array(weights)))
        if any(term._recipe for term in terms):
            form._recipe = cls._from_terms, (list(terms), weights)
        return form

    @classmethod
    def _from_snapshot(cls, snapshot: bytes) -> Form:
        return cls._of(_core.Form.from_snapshot(snapshot))

    def _plain(self) -> Form:
        """This form without its draws, so that a result which holds it does not keep them in memory."""
        return self if self._recipe else self._of(self._form.without_spare_draws())

    def __reduce__(self) -> tuple[Any, ...]:
        # If `product` cannot be pickled, as a lambda cannot, the snapshot stores it as a dense matrix.
        if self._recipe and all(_can_pickle(part) for part in self._recipe[1] if callable(part)):
            return self._recipe
        return self._from_snapshot, (self._form.snapshot(),)

    @classmethod
    def load(cls, path: PathLike) -> Form:
        """Reads a form from a file.

        Parameters
        ----------
        path : str or path
            A .npz or .json file with A, b and c, or with G, y and optionally w, or a file that `save` wrote.
        """
        return cls._of(_core.Form.load(Path(path)))

    def save(self, path: PathLike) -> None:
        """Writes the form with its draws, so that `load` gives the same intervals.

        Parameters
        ----------
        path : str or path
            The .npz file to write.
        """
        self._form.save(Path(path))

    @property
    def A(self) -> Floats:
        return self._form.A()

    @property
    def b(self) -> Floats:
        return self._form.b()

    @property
    def c(self) -> float:
        return self._form.c()

    @property
    def dimension(self) -> int:
        return self._form.dimension()

    @property
    def optimum(self) -> Floats:
        """The minimiser of least norm."""
        return self._form.optimum()

    @property
    def minimum(self) -> float:
        return self._form.minimum()

    @property
    def minimum_estimate(self) -> _core.Estimate | None:
        """The minimum without its sampling bias. None for an exact form, and where rare draws could outweigh the rest,
        as the probe's notices then say."""
        return self._form.minimum_estimate()

    @property
    def gain(self) -> float:
        """Q(0) - minimum."""
        return self._form.gain()

    @property
    def rank(self) -> int | None:
        """None only where an iteration does not reveal it."""
        return self._form.rank()

    @property
    def draws(self) -> int:
        """0 for an exact form."""
        return self._form.draws()

    def __call__(self, attribution: Any) -> float:
        return self._form.score(floats(attribution, "the attribution").ravel())

    def regret(self, attribution: Any) -> float:
        """Q(attribution) - minimum.

        Parameters
        ----------
        attribution : array
            One value for each feature.
        """
        return self._form.regret(floats(attribution, "the attribution").ravel())

    def restricted(self, basis: Any, offset: Any = None) -> Form:
        """The form of theta, for attributions that are limited to `offset + basis @ theta`.

        Parameters
        ----------
        basis : array of shape (d, k)
            One direction in each column.
        offset : array of shape (d,), optional
            By default it is 0.

        Examples
        --------
        >>> form.restricted(np.ones((form.dimension, 1))).optimum  # the best constant attribution
        """
        return self._of(self._form.restricted(floats(basis, "the basis", 2), _vector(offset, "the offset")))

    def with_rounding(self, error: float) -> Form:
        """The same form, for targets that carry rounding errors. A conflict that they could cause is not detected.

        Parameters
        ----------
        error : float
            About how large those errors are, as `Probe.rounding` gives it.
        """
        return self._of(self._form.with_rounding(float(error)))

    def best_mixture(self, attributions: Any) -> Floats:
        """The weights, not negative and summing to 1, of the mixture of some attributions that scores best.

        Parameters
        ----------
        attributions : array of shape (k, d)
            One attribution in each row.
        """
        return self._form.best_mixture(floats(attributions, "the attributions", 2).T)

    def __add__(self, other: Form) -> Form:
        return self._from_terms([self, other], [1.0, 1.0])

    def __radd__(self, other: Any) -> Form:
        """For `sum`, which starts from 0."""
        return self if isinstance(other, int) and other == 0 else self + other

    def __mul__(self, factor: float) -> Form:
        return self._from_terms([self], [float(factor)])

    __rmul__ = __mul__

    def __repr__(self) -> str:
        return f"Form(dimension={self.dimension}, rank={self.rank}, minimum={self.minimum:.4g}, draws={self.draws})"


def core_form(form: object) -> _core.Form:
    if not isinstance(form, Form):
        raise InvalidInput(f"a {type(form).__name__} is not a form.", "Make one with incompat.Form or Form.from_rows.")
    return form._form


def incompatibility(first: Form, second: Form, *, negligible: float = 0.02) -> _core.Incompatibility:
    """The least total regret that any one attribution leaves on two metrics, with its modes, frontier and verdict.

    Parameters
    ----------
    first, second : Form
        The two metrics, on the same features.
    negligible : float
        A conflict is negligible when its relative and pattern indices are under this, and its joint share is within
        this of 1.

    Returns
    -------
    Incompatibility

    Examples
    --------
    >>> first, second = incompat.Form(np.eye(2), [1, 0], 1), incompat.Form(np.eye(2), [0, 1], 1)
    >>> incompat.incompatibility(first, second)
    Incompatibility(conflict, index=1, relative_index=0.5)
    """
    found = _core.assess(core_form(first), core_form(second), negligible)
    vars(found)["_forms"] = first._plain(), second._plain()
    return found


def _restore_incompatibility(first: Form, second: Form, sampled_fields: tuple[Any, ...]) -> _core.Incompatibility:
    found = _core.restore_finding(first._form, second._form, sampled_fields)
    vars(found)["_forms"] = first, second
    return found


def _reduce_incompatibility(found: Any) -> tuple[Any, ...]:
    return _restore_incompatibility, (*found._forms, found._sampled_fields())


copyreg.pickle(_core.Incompatibility, _reduce_incompatibility)
