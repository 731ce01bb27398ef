"""Handles that authored code may keep, but can use only in the invocation that gave them out."""

from typing import Protocol

from harnest.domain.authoring.invocation import ContextUnavailableError, current_invocation


class Lessor(Protocol):
    """The invocation behind a handle."""

    @property
    def active(self) -> bool: ...
    @property
    def agent_name(self) -> str: ...
    @property
    def invocation_id(self) -> str: ...
    @property
    def user_id(self) -> str: ...
    @property
    def session_id(self) -> str: ...


def usable(lessor: Lessor) -> bool:
    """False once the invocation has ended, and inside any other, which may be another user's."""
    try:
        return lessor.active and current_invocation().invocation_id == lessor.invocation_id
    except ContextUnavailableError:  # A thread of the author's own has no current invocation.
        return lessor.active
