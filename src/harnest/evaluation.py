"""Custom eval metrics."""

from harnest.domain.evals.custom import MetricContext, MetricScore, metric
from harnest.domain.unbuilt import unbuilt_names

__all__ = ["MetricContext", "MetricScore", "metric"]

__getattr__ = unbuilt_names(__name__, "EvalRunnerContext", "EvalRunnerResult")
