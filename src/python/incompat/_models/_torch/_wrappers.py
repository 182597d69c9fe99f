"""Modules that stand between the core's one tensor and what a model takes or returns."""

from collections.abc import Callable
from typing import Any

import torch

from incompat._models._adapter import Call
from incompat._models._outputs import items_in, scores_in


class Scores(torch.nn.Module):
    """Returns only its model's scores, which a trace needs."""

    def __init__(self, model: torch.nn.Module, wanted: str = "", notices: list[Any] | None = None) -> None:
        super().__init__()
        self.model, self.wanted, self.notices = model, wanted, notices

    def forward(self, batch: torch.Tensor) -> Any:
        return scores_in(self.model(batch), self.wanted, self.notices)


class Calling(torch.nn.Module):
    """A function of tensors, as a module."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *positional: Any, **named: Any) -> Any:
        return self.function(*positional, **named)


class Unpacking(torch.nn.Module):
    """Calls its model with the arguments that `pack` makes of a batch."""

    def __init__(self, model: torch.nn.Module, pack: Callable[[Any], Call]) -> None:
        super().__init__()
        self.model, self.pack = model, pack

    def forward(self, batch: torch.Tensor) -> Any:
        call = self.pack(batch)
        return self.model(*call.positional, **call.named)


class Logits(torch.nn.Module):
    """Returns only the logits of a Hugging Face classifier."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: torch.Tensor) -> Any:
        return self.model(pixels).logits


class Detections(Logits):
    """Returns DETR's queries as rows of x1, y1, x2, y2, objectness and class scores, in pixels."""

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        found = self.model(pixels)
        # DETR has a last class for "no object". Its successors score each class apart.
        has_no_object = found.logits.shape[-1] > len(self.model.config.id2label)  # type: ignore[union-attr,arg-type]
        classes = found.logits.softmax(-1)[..., :-1] if has_no_object else found.logits.sigmoid()
        centre, size = found.pred_boxes[..., :2], found.pred_boxes[..., 2:]
        corners = torch.cat([centre - size / 2, centre + size / 2], -1)
        x1, y1, x2, y2 = corners.unbind(-1)
        height, width = pixels.shape[2], pixels.shape[3]
        box = torch.stack([x1 * width, y1 * height, x2 * width, y2 * height, classes.amax(-1)], -1)
        return torch.cat([box, classes], -1)


class InBatchesOf(torch.nn.Module):
    """Cuts and pads batches, for a model that takes between `least` and `most` inputs at once."""

    def __init__(self, model: torch.nn.Module, least: int, most: int | None) -> None:
        super().__init__()
        self.model, self.least, self.most = model, least, most

    def forward(self, batch: torch.Tensor) -> Any:
        parts, results = batch.split(self.most or len(batch)), []
        for part in parts:
            filling = part[:1].detach().expand(max(0, self.least - len(part)), *part.shape[1:])
            results.append(self.model(torch.cat([part, filling]) if len(filling) else part))

        def joined(*pieces: Any) -> Any:
            """Joins one result of each batch, or each of several results."""
            if (items := items_in(pieces[0])) is not None:
                names = [name for name, _ in items]
                values = map(joined, *([value for _, value in items_in(piece) or []] for piece in pieces))
                return dict(zip(names, values, strict=True)) if all(names) else tuple(values)
            if not isinstance(pieces[0], torch.Tensor) or pieces[0].dim() == 0:
                return pieces[0]
            return torch.cat([piece[: len(part)] for piece, part in zip(pieces, parts, strict=True)])

        return results[0] if len(parts) == 1 and len(batch) >= self.least else joined(*results)
