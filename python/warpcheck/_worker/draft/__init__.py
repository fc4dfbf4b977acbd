"""`warpcheck init`: drafts a spec for the kernels and launchers of a CUDA file."""
