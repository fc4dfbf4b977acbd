"""Spares the import of PyTorch's compiler, which takes over a second, until something really uses it.

The meta kernels that are written in Python import it only to turn it off.
"""

from __future__ import annotations

import importlib
import sys
import types
from typing import Any

_NAME = "torch._dynamo"


class _StandIn(types.ModuleType):
    @staticmethod
    def disable(function: Any = None, *_args: Any, **_kwargs: Any) -> Any:
        return function or (lambda it: it)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name != "__path__":
            raise AttributeError(name)
        if sys.modules.get(_NAME) is self:
            del sys.modules[_NAME]
        return getattr(importlib.import_module(_NAME), name)


def install() -> None:
    sys.modules.setdefault(_NAME, _StandIn(_NAME))
