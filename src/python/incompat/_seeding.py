"""The global random generators that a user's function may draw from."""

import random
import sys
from collections.abc import Callable
from typing import Any

import numpy as np


def _torch_generators() -> list[Any]:
    torch = sys.modules.get("torch")
    if torch is None:
        return []
    # Asking for a GPU's generator would start CUDA in a process that does not use it.
    return [torch.default_generator, *(torch.cuda.default_generators if torch.cuda.is_initialized() else ())]


def seed_generators(seed: int) -> Callable[[], None]:
    """Seeds Python's, NumPy's and torch's generators, and returns the function that puts them back as they were."""
    of_python, of_numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    of_torch = [(generator, generator.get_state()) for generator in _torch_generators()]
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    for generator, _ in of_torch:
        generator.manual_seed(seed)

    def restore() -> None:
        random.setstate(of_python)
        np.random.set_state(of_numpy)  # noqa: NPY002
        for generator, state in of_torch:
            generator.set_state(state)

    return restore
