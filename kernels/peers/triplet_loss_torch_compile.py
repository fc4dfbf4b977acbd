"""torch.compile"""

import functools
from typing import Any

import torch
import torch._dynamo.config
import torch._inductor.config

# It is specialised for each shape.
torch._dynamo.config.cache_size_limit = 1000
torch._inductor.config.compile_threads = 1


@functools.cache
def ModelNew(margin: float) -> Any:
    return torch.compile(torch.nn.TripletMarginLoss(margin), dynamic=False)
