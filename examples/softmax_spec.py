import torch

import warpcheck

kernels = warpcheck.load("softmax.cu")


def inputs(rows=4096, cols=2048):
    return torch.randn(rows, cols)


@warpcheck.spec(inputs, reference=lambda x: x.softmax(-1), layouts="contiguous")
def softmax(x):
    y = torch.empty_like(x)
    kernels.softmax[len(x), 32](x, y, *x.shape)
    return y
