"""Which class another library's map is about, and how the target's map follows from it."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from incompat._arrays import Floats
from incompat._errors import InvalidInput
from incompat._games._model_setup import Answer, ModelSetup
from incompat._games._setup import Setup


class Classes:
    """The model's classes at one input. The model runs only if a map needs that."""

    def __init__(self, setup: Setup, position: int, what: str, answer: Answer | None = None) -> None:
        self.setup, self.position, self.what, self.answer = setup, position, what, answer
        self.knows_target = answer is not None or not setup.is_stream  # a stream brings each target with its input

    @cached_property
    def outputs(self) -> Floats:
        """Empty for a game, whose outputs are no classes."""
        if not isinstance(self.setup, ModelSetup):
            return np.empty(0)
        return self.setup.outputs_at(self.position, None if self.answer is None else self.answer.values)

    @cached_property
    def target(self) -> int:
        if self.answer is not None:
            return self.answer.target
        if not self.knows_target:
            raise InvalidInput(
                f"{self.what} must be read for each input's target, which a data set gives only in its turn.",
                "Give an array with each input's own map, or the inputs as an array.",
            )
        if self.setup.targets:
            return self.setup.targets[self.position]
        if len(self.outputs) > 1:
            return int(self.outputs.argmax())
        return self.setup.probe(self.position, self.setup.probe_options()).target()

    @cached_property
    def has_one_output_for_two(self) -> bool:
        """Whether the target 0 is the opposite of the model's one output, and not that output itself."""
        if len(self.outputs) != 1:
            return False
        options, ends = self.setup.probe_options(), []
        for target in (0, 1):
            options.target = target
            try:
                probe = self.setup.probe(self.position, options)
            except InvalidInput:
                return False
            ends.append(probe.values(np.outer([1.0, 0.0], np.ones(probe.features()))))
        return not np.allclose(ends[0], ends[1])

    @property
    def _are_opposite(self) -> bool:
        """Whether there are two outputs, and one falls as the other rises: probabilities, or a margin's two signs."""
        return len(self.outputs) == 2 and bool(np.isclose(self.outputs.sum(), (0, 1), rtol=0, atol=1e-5).any())

    def _readings(self) -> Floats:
        """A row for each class, with each number that may have been explained: the output, a probability, log-odds."""
        outputs = self.outputs
        are_probabilities = len(outputs) > 0 and 0 <= outputs.min() <= outputs.max() <= 1
        if len(outputs) == 1:
            outputs = np.array([are_probabilities - outputs[0], outputs[0]])
        logits = outputs / 2 if len(self.outputs) == 1 else outputs
        chances = outputs if are_probabilities else np.exp(logits - np.logaddexp.reduce(logits))
        with np.errstate(divide="ignore"):
            return np.stack([outputs, chances, np.log(chances) - np.log1p(-chances)], 1)

    def explained_by(self, total: float | None) -> list[int]:
        """The classes whose number is `total`: a map's sum with its base value, for a method whose maps add up so."""
        if total is None or not self.knows_target:
            return []
        fits = np.isclose(self._readings(), total, rtol=1e-3, atol=1e-5).any(1)
        return [int(one) for one in np.flatnonzero(fits)]

    def named(self, name: Any) -> int | None:
        """The class with this label, or with this number in one of the names that SHAP makes up."""
        if str(name) in self.setup.labels:
            return self.setup.labels.index(str(name))
        made_up = re.fullmatch(r"Output (\d+)", str(name))
        return int(made_up[1]) if made_up else None

    def from_one(self, values: Floats, name: Any = None, total: float | None = None) -> Floats:
        """The target's map, from a single map. Of two classes, SHAP and LIME explain the second unless told."""
        if len(self.outputs) == 0 or (len(self.outputs) == 1 and not self.has_one_output_for_two):
            return values
        is_binary = len(self.outputs) == 1 or self._are_opposite
        named = None if name is None or len(self.outputs) == 1 else self.named(name)
        about = self.explained_by(total) if named is None else [named]
        if is_binary:
            second = -values if about == [0] else values
            # Without a target, the core takes the right one of the two maps.
            return second * (2 * self.target - 1) if self.knows_target else np.stack([-second, second], -1)
        if not about or self.target in about:
            return values
        # Two logits are unrelated, but the probabilities that they give are opposite.
        if (
            len(self.outputs) == 2
            and total is not None
            and np.isclose(self._readings()[about[0], 1:], total, 1e-3).any()
        ):
            return -values
        raise self.lacks_target(about)

    def from_several(self, maps: Sequence[Floats], names: Sequence[Any], totals: Sequence[float | None]) -> Floats:
        """The target's map, from maps for several classes. `names` and `totals` hold None for what is unknown."""
        if len(maps) == 1:
            return self.from_one(maps[0], names[0], totals[0])
        if not self.knows_target or len(self.outputs) == 0:
            return np.stack(maps, -1)
        # Maps for two classes beside one output, which is the second's unless the model is known to have two.
        target = 1 if len(self.outputs) == 1 and not self.has_one_output_for_two else self.target
        is_complete = len(maps) == max(len(self.outputs), 2)
        named = [None if name is None else self.named(name) for name in names]
        are_made_up = all(str(name) == f"Output {i}" for i, name in enumerate(names))
        if None not in named and not are_made_up:
            if target in named:
                return maps[named.index(target)]
            raise self.lacks_target(list(names))
        # SHAP can sort the classes by their outputs, or leave some out, and only the sums show that.
        fitting = [i for i, total in enumerate(totals) if target in self.explained_by(total)]
        if is_complete and (target in fitting or not fitting):
            return maps[target]
        if len(fitting) == 1:
            return maps[fitting[0]]
        raise InvalidInput(
            f"{self.what} has maps for {len(maps)} of {len(self.outputs)} outputs, and none is known as the target's.",
            "Give the target's map as an array, or name the classes as `labels` does.",
        )

    def lacks_target(self, classes: list[Any]) -> InvalidInput:
        return InvalidInput(
            f"{self.what} explains the classes [{', '.join(map(str, classes))}], and the target is {self.target}.",
            "Pass one of those as `target`, or explain the target too, as LIME does with top_labels=1.",
        )
