"""A solution whose only kernels are those that torch.compile generates."""

import torch

rows = 256
cols = 512


class Model(torch.nn.Module):
    def __init__(self, cols):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.randn(cols))

    def forward(self, x):
        return torch.softmax(x * self.gain, 1)


class ModelNew(torch.nn.Module):
    def __init__(self, cols):
        super().__init__()
        self.inner = torch.compile(Model(cols))

    def forward(self, x):
        return self.inner(x)


def get_inputs():
    return [torch.randn(rows, cols)]


def get_init_inputs():
    return [cols]
