"""`warpcheck.load`: calls the host functions and kernels of CUDA sources by their own signatures."""
