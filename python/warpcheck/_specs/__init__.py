"""Specs as their authors write them. The check, the reference, the worker and a reproducer all use these."""
