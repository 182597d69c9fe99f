"""PyTorch's modules and files. Importing any module here imports torch."""

from . import _shared_state as _sharing  # noqa: F401
