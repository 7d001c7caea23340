"""The two studies of docs/experiments.md."""
