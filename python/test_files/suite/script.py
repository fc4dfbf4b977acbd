"""Its first argument says how it ends."""

import sys

import torch
from kernels import twice

if __name__ == "__main__":
    how = sys.argv[1]
    x = torch.ones(3, device="cuda")
    y = twice(x, more={"overruns": 1, "falls short": -1}.get(how, 0))
    if how == "needs a graph":
        torch.cuda.CUDAGraph()  # graph
    print(y, sys.argv[2:], float(y.sum()))  # print
    assert how != "fails", "as it was told"  # assert
