"""Its first argument says how it ends."""

import sys

import torch
from kernels import extension, twice

if __name__ == "__main__":
    how = sys.argv[1]
    x = torch.ones(3, device="cuda")
    y = twice(x, more=int(how == "overruns"))
    if how == "needs a graph":
        torch.cuda.CUDAGraph()  # graph
    print(y, sys.argv[2:], float(y.sum()))  # print
    extension.excused(x)  # A known fault hides no failure.
    assert how != "fails", "as it was told"  # assert
