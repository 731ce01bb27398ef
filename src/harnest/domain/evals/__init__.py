"""Eval sets, their metrics, the runs that score them, and the results."""
