"""The driver of a batch on a Ray cluster, and the task that a node runs."""
