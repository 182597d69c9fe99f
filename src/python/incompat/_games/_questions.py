"""The command's questions for a language model, from JSON Lines files."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from incompat import _core
from incompat._errors import InvalidInput, require_packages
from incompat._interop._hub import load_language_model
from incompat._models import _metadata

from ._context import LABELS, ContextGame, describe, sources_in
from ._own_games import GameSetup
from ._prompts import REMOVALS


@dataclass
class Question:
    name: str
    sources: list[str]
    question: str
    answer: str | None


def _question_in(line: str, default_name: str) -> Question:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(
            f"it is not JSON ({getattr(error, 'msg', 'too deep or too long')}).", "Write one object on each line."
        ) from error
    if not isinstance(fields, dict):
        raise InvalidInput("it is no object.", "Write one on each line, with context, question and answer.")
    for key in ("context", "question"):
        if key not in fields:
            raise InvalidInput(f"it has no {key}.", "Give each line context and question, and answer if there is one.")
    # An answer under such a key would be passed over, and the model's own explained in its place.
    if "answer" not in fields and (other := next((key for key in fields if "answer" in key.lower()), None)):
        raise InvalidInput(
            f"it has {other!r}, and no answer.", "Give answer as a text, or as null for the model's own."
        )
    context, answer, name = fields["context"], fields.get("answer"), fields.get("id", default_name)
    if not isinstance(context, str | list):
        raise InvalidInput("its context is no text.", "Give a text to cut into sentences, or a list of sources.")
    if not isinstance(fields["question"], str) or not isinstance(answer, str | None):
        raise InvalidInput("its question or its answer is no text.", "Put each in quotes.")
    if not isinstance(name, str | int) or not str(name).isprintable() or not str(name).strip():
        raise InvalidInput("its id is no name.", "Give a text or a whole number, or leave it out.")
    return Question(str(name), sources_in(context), fields["question"], answer)


def questions_in(file: Path, encoding: str) -> Iterator[Question]:
    lines = [(i, line) for i, line in enumerate(_core.read_text(file, encoding).split("\n"), 1) if line.strip()]
    if not lines:
        raise InvalidInput(f"{file} holds no question.", "Write one object on each line.")
    stem = file.stem.encode(errors="backslashreplace").decode()
    for position, (number, line) in enumerate(lines):
        try:
            yield _question_in(line, f"{stem}-{position}")
        except InvalidInput as error:
            raise InvalidInput(f"{file}, line {number}: {error.cause}", error.remedy) from error


def games_for_command(
    model_name: Path, files: Sequence[Path], encoding: str, template: str, removal: str, runtime: _core.RuntimeOptions
) -> tuple[_core.ModelInfo, list[_core.Source], Any]:
    """Returns the model's description, an input for each question, and the function from an input's name to its game.

    A game is made in its turn, so a prompt that is too long fails that input alone.
    """
    if removal and removal not in REMOVALS:
        raise InvalidInput(f"--removal takes delete or hide, and not '{removal}'.")
    questions: dict[str, Question] = {}
    for question in (one for file in files for one in questions_in(file, encoding)):
        if questions.setdefault(question.name, question) is not question:
            raise InvalidInput(f"two questions are named '{question.name}'.", "Give each line an id of its own.")
    require_packages(str(model_name), "torch", "transformers")
    from incompat._models._torch._language_model import LanguageModel
    from incompat._models._torch._loading import device_for

    model, tokenizer = load_language_model(str(model_name), device_for(runtime), runtime.precision)

    @lru_cache(maxsize=1)
    def setup_of(name: str) -> GameSetup:
        one = questions[name]
        asked = one.sources, one.question, one.answer, template or None, removal or "delete"
        return GameSetup(ContextGame(model, tokenizer, *asked, name=name), None, {})

    info = _core.ModelInfo("", _metadata.encode(None, None, LABELS, "values"), None)
    describe(LanguageModel(model, tokenizer, None), info)
    sources = [_core.Source(name, partial(lambda name: setup_of(name).games[0].load(name), name)) for name in questions]
    return info, sources, lambda name: setup_of(name).game_at(0)
