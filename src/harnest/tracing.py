"""Add your own spans to a turn's trace."""

from harnest.adapters.telemetry.logs import current_trace_ids
from harnest.adapters.telemetry.spans import get_tracer, span, traced

__all__ = ["current_trace_ids", "get_tracer", "span", "traced"]
