"""x * s, by a kernel and in plain PyTorch."""

import torch

from . import _C as _C
from ._version import VERSION as VERSION

scale = torch.ops.scaling.scale.default
torch.library.register_fake("scaling::scale", lambda x, s: torch.empty_like(x))


def plain(x, s):
    return x * s
