"""`warpcheck.build`: makes a package importable from its unchanged setup.py, with its extensions built."""
