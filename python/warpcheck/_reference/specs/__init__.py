"""Makes a problem of each spec, for each combination of its choices."""
