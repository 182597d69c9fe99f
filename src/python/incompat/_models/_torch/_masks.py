"""Building a batch of masked inputs from its masks, where the module runs."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray


class MaskExpander:
    """Builds masked inputs on any device. Only the masks are sent there for each batch."""

    def __init__(self, x: torch.Tensor, baseline: torch.Tensor, owner: NDArray[np.int32]) -> None:
        self.x, self.baseline = x, baseline
        owner = owner.reshape(x.shape[1:])
        if owner.ndim == 3 and (owner == owner[0]).all():
            owner = owner[:1]
        self.shape = (-1, *owner.shape)
        self.owner = torch.tensor(owner.ravel(), dtype=torch.long, device=x.device)
        self.byte, self.bit = self.owner >> 3, (2 ** (self.owner & 7)).to(torch.uint8)

    def __call__(self, masks: NDArray[Any]) -> torch.Tensor:
        """`masks` holds packed bits, or the fraction kept of each feature."""
        packed = masks.dtype == np.uint8
        host = torch.tensor(masks, dtype=torch.uint8 if packed else self.x.dtype, device="cpu")
        # Only CUDA keeps the host's copy alive until an asynchronous transfer has run.
        sent = host.pin_memory().to(self.x.device, non_blocking=True) if self.x.is_cuda else host.to(self.x.device)
        spread = sent.gather(1, (self.byte if packed else self.owner).expand(len(masks), -1))
        if packed:
            return torch.where((spread & self.bit).bool().view(self.shape), self.x, self.baseline)
        return torch.addcmul(self.baseline, self.x - self.baseline, spread.view(self.shape))
