"""The user's own games, as the inputs of a call."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any, cast

import numpy as np

from incompat import _core
from incompat._arrays import Floats, floats
from incompat._errors import InvalidInput, blaming_model
from incompat._models import _metadata
from incompat._models._adapter import Signature
from incompat._options import Explainer, Options, whole

from ._fingerprint import StateReader, fingerprint_of
from ._game import Game, Masks
from ._setup import MapReader, Setup, names_for

_OPTIONS_THAT_APPLY = (
    "features",
    "target",
    "returns",
    "output",
    "labels",
    "regions",
    "seed",
    "batch",
    "encoding",
    "explainers",
)

#: The identity holds a few outputs in steps of this fraction of the largest, so that rounding hardly ever changes it.
_IDENTITY_STEP = 1 / 64


def _on_groups(game: Game, labels: Floats, name: str) -> Game:
    groups = _core.groups_of_members(labels, game.features, f"features of the game '{name}'")
    features = _core.joined_names(game.feature_names, groups) or max(groups) + 1
    return Game(
        lambda kept: game.values(kept[:, groups]), features, returns=game.returns, labels=game.labels, name=game.name
    )


class _CheckedGame:
    """What the core calls: one of the user's games, whose every answer is checked."""

    def __init__(self, game: Game, position: int, batch: int, failures: list[Exception], reader: StateReader) -> None:
        self.given, self.position, self.batch, self.failures, self.reader = game, position, batch, failures, reader
        self.features, self.feature_names = game.features, game.feature_names
        self.game = game  # what the user's functions get: under labels, the game on their groups

    def play(self, kept: Masks, _background_rows: Any = None) -> Floats:
        failed = f"the game failed on masks of shape {kept.shape}"
        with blaming_model(self.failures, lambda error: f"{failed}: {type(error).__name__}: {error}"):
            result = self.given.values(kept.copy())  # the function may write to its argument
        outputs = floats(result, "the game's result")
        if outputs.ndim not in (1, 2) or len(outputs) != len(kept) or outputs.size == 0:
            raise InvalidInput(
                f"the game returned shape {outputs.shape} for masks of shape {kept.shape}.",
                "It gets one mask in each row. Return one number for each, or one row with a number for each class.",
            )
        if not np.isfinite(outputs).all():
            features = np.flatnonzero(kept[np.argwhere(~np.isfinite(outputs))[0, 0]]).tolist()
            raise InvalidInput(
                f"the game returned NaN or infinity for the mask that keeps the features {features}.",
                "Return a finite number for every mask, including the one that keeps nothing.",
            )
        return outputs

    def _rough_outputs(self) -> bytes:
        is_odd = np.arange(self.features) % 2 == 1
        masks = np.stack([is_odd | ~is_odd, is_odd & ~is_odd, is_odd, ~is_odd])
        outputs = np.concatenate([self.play(masks[i : i + self.batch]) for i in range(0, len(masks), self.batch)])
        return np.rint(outputs / (np.abs(outputs).max() or 1) / _IDENTITY_STEP).astype(np.int8).tobytes()

    @cached_property
    def identity_and_fingerprint(self) -> tuple[bytes, str]:
        """The identity keys the random draws. It comes from outputs alone, so that a table and a function that agree
        get the same report, wherever they stand in a list. Outputs that differ from call to call are left out."""
        if known := self.given._identity_and_fingerprint():
            return known
        before = self.reader.read(self.given)
        first, second = self._rough_outputs(), self._rough_outputs()
        identity = f"{self.features} {self.feature_names}".encode() + (first if first == second else b"")
        return identity, fingerprint_of(before, self.reader.read(self.given))

    def load(self, name: str) -> _core.Input:
        """A game has no input but its name. The hash lets `merge` see whether shards were given the same games."""
        identity, fingerprint = self.identity_and_fingerprint
        digest = hashlib.sha256(identity + fingerprint.encode()).digest()
        return _core.Input(np.frombuffer(digest, np.uint8).astype(np.float64), name, "plain")


def _require_games(games: Sequence[Any], x: Any, options: Options) -> None:
    if x is not None:
        raise InvalidInput("a game takes the place of both `model` and `x`.", "Leave `x` out, and name the rest.")
    for game in games:
        if not isinstance(game, Game):
            raise InvalidInput(f"the list of games holds a {type(game).__name__}.", "Make each an incompat.Game.")
        if "_source" not in vars(game):
            raise InvalidInput(
                f"{type(game).__name__} has not been set up as a game.", "Call super().__init__(features=...) in it."
            )
    for name, value in options.items():
        if name == "feature_names" and value is not None:
            raise InvalidInput(f"`{name}` does not apply to a game, which has its own.", "Give them to incompat.Game.")
        if name not in _OPTIONS_THAT_APPLY and value is not None:
            raise InvalidInput(
                f"`{name}` does not apply to a game, which removes features and runs its model itself.", "Leave it out."
            )


class GameSetup(Setup):
    def __init__(self, given: Game | Sequence[Game], x: Any, options: Options) -> None:
        games = [given] if isinstance(given, Game) else list(given)
        _require_games(games, x, options)
        super().__init__(options, [])
        labels = options.get("labels")
        if labels is None and any(game.labels != games[0].labels for game in games):
            raise InvalidInput("the games have different `labels`.", "Give all the same, or report on each apart.")
        self.labels = [str(label) for label in (games[0].labels or [] if labels is None else labels)]
        batch, reader = options.get("batch"), StateReader()
        most = 4 if batch is None else max(1, whole(batch, "batch"))
        self.games = [_CheckedGame(game, i, most, self.failures, reader) for i, game in enumerate(games)]
        names = names_for(len(games), not isinstance(given, Game))
        names = [game.name or name for game, name in zip(games, names, strict=True)]
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise InvalidInput(f"two games are named '{twice}'.", "Give each a `name` of its own.")
        self.groups = self.labels_of_members("a game")
        if self.groups is not None:
            for one, name in zip(self.games, names, strict=True):
                one.game = _on_groups(one.given, self.groups, name)
        self.inputs_differ = len({(game.features, *game.feature_names) for game in games}) > 1
        self.sources = [
            _core.Source(name, partial(one.load, name)) for one, name in zip(self.games, names, strict=True)
        ]

    def columns_at(self, position: int) -> list[str]:
        return self.games[position].game.feature_names

    def probe_options(self) -> _core.ProbeOptions:
        options = super().probe_options()
        self.set_features(options)  # for a run folder to know; the game is merged in `game_at`
        return options

    def add_explainer(self, registry: _core.Registry, name: str, explainer: Explainer, read_map: MapReader) -> None:
        def explain(probe: _core.Probe, _settings: Mapping[str, str]) -> Floats:
            checked = cast(_CheckedGame, _core.game_behind(probe))
            named = {"model": checked.game} if "model" in Signature.of(explainer).names[2:] else {}
            return read_map(self, explainer(checked.game, probe.target(), **named), checked.position)

        registry.add_method(name, [], explain)

    def _info_of(self, game: Game) -> _core.ModelInfo:
        description = _metadata.encode(None, None, self.labels or None, game.returns)
        info = _core.ModelInfo(type(game).__name__, description, None)
        game._describe(info)
        return info

    def game_at(self, position: int) -> _core.Game:
        checked = self.games[position]
        game = _core.PythonGame(
            checked, *checked.identity_and_fingerprint, self._info_of(checked.given), checked.given._answer()
        )
        return game if self.groups is None else _core.merged_game(game, self.groups)

    def probe(self, position: int, options: _core.ProbeOptions) -> _core.Probe:
        return _core.Probe(self.game_at(position), options)

    def report(self, run: _core.ReportOptions) -> _core.Report:
        info = self._info_of(self.games[0].given)
        return _core.report_on_games(lambda given: self.game_at(self.positions[given.name]), info, self.sources, run)
