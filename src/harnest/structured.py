"""Structured output."""

from harnest.domain.authoring.output import StructuredOutputError

__all__ = ["StructuredOutputError"]
