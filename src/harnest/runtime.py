"""What agent hooks are given."""

from harnest.domain.authoring.hooks import InvocationRequest, InvocationResult

__all__ = ["InvocationRequest", "InvocationResult"]
