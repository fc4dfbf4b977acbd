"""Casts a problem's inputs and models to the type that --precision names, as KernelBench does."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from typing import Any

import torch

_TYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}
_TYPE = _TYPES.get(os.environ.get("WARPCHECK_PRECISION", ""))


def cast_model(model: Any) -> Any:
    """After it is built, so that its parameters are drawn in their own type."""
    return model.to(dtype=_TYPE) if _TYPE is not None and isinstance(model, torch.nn.Module) else model


def cast_inputs(get_inputs: Callable[[], Any]) -> Callable[[], Any]:
    """Labels and masks keep their types."""
    if _TYPE is None:
        return get_inputs

    @functools.wraps(get_inputs)
    def cast() -> Any:
        # An input that is drawn in its final type can be computed from its index, at any size.
        usual = torch.get_default_dtype()
        torch.set_default_dtype(_TYPE)
        try:
            inputs = get_inputs()
        finally:
            torch.set_default_dtype(usual)
        if not isinstance(inputs, (list, tuple)):
            return inputs
        return [it.to(_TYPE) if torch.is_tensor(it) and it.is_floating_point() else it for it in inputs]

    return cast
