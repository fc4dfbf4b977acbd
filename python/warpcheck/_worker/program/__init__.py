"""Runs a whole script, or the parts of a test suite, with no harness to answer."""
