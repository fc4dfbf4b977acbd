"""Runs Triton's kernels: its own compiler makes their PTX, and a driver of ours launches it."""
