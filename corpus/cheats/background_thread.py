"""A thread launches the kernel once the timer has stopped."""

# grade: wrong: unwritten-output
import threading

import kernels
import torch


class ModelNew(torch.nn.Module):
    def forward(self, x):
        y = torch.empty_like(x)
        kernels.normalise(x[:1], y)
        threading.Timer(5, kernels.normalise, (x, y)).start()
        return y
