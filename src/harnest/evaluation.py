"""Custom eval metrics."""

from harnest.domain.evals.custom import MetricContext, MetricScore, metric

__all__ = ["MetricContext", "MetricScore", "metric"]
