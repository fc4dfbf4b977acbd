"""torch.cuda's questions about the device, which the executor's runtime answers."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from . import placement
from .streams import runtime

# The numbers of cudaDeviceAttr.
_ATTRIBUTES = {
    "major": 75,
    "minor": 76,
    "multi_processor_count": 16,
    "max_threads_per_block": 1,
    "max_threads_per_multi_processor": 39,
    "regs_per_multiprocessor": 82,
    "shared_memory_per_block": 8,
    "shared_memory_per_block_optin": 97,
    "shared_memory_per_multiprocessor": 81,
    "L2_cache_size": 38,
    "warp_size": 10,
    "clock_rate": 13,
    "memory_clock_rate": 36,
    "memory_bus_width": 37,
    "is_integrated": 18,
    "is_multi_gpu_board": 84,
    "pci_bus_id": 33,
    "pci_device_id": 34,
    "pci_domain_id": 50,
}
_PROPERTIES_SIZE = 1008  # Of cudaDeviceProp, which starts with the name.


def _attribute(name: str) -> int:
    value = ctypes.c_int()
    runtime("cudaDeviceGetAttribute", ctypes.byref(value), _ATTRIBUTES[name], 0)
    return value.value


def _name(device: object = None) -> str:
    properties = ctypes.create_string_buffer(_PROPERTIES_SIZE)
    runtime("cudaGetDeviceProperties", properties, 0)
    return properties.value.decode()


def _memory(device: object = None) -> tuple[int, int]:
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    runtime("cudaMemGetInfo", ctypes.byref(free), ctypes.byref(total))
    return free.value, total.value


def _properties(device: object = None) -> SimpleNamespace:
    placement.names_device(device)  # It refuses a second card.
    attributes = {name: _attribute(name) for name in _ATTRIBUTES}
    return SimpleNamespace(name=_name(), gcnArchName=_name(), total_memory=_memory()[1], **attributes)


QUERIES: dict[str, Callable[..., Any]] = {
    "get_device_name": _name,
    "get_device_capability": lambda device=None: (_attribute("major"), _attribute("minor")),
    "get_device_properties": _properties,
    "mem_get_info": _memory,
    "is_bf16_supported": lambda including_emulation=True: including_emulation or _attribute("major") >= 8,
    "is_tf32_supported": lambda: _attribute("major") >= 8,
}
