from dataclasses import dataclass

from harnest.domain.files import Files
from harnest.domain.harness.checkout import Checkout
from harnest.domain.harness.commands import Commands
from harnest.domain.harness.crew import Crew
from harnest.domain.harness.doctor import Subject
from harnest.domain.harness.journal import Journal
from harnest.domain.harness.senses import Outside
from harnest.domain.harness.settings import Limits, RunRequest


@dataclass(frozen=True, kw_only=True)
class RunContext:
    """What every stage of one run works with."""

    request: RunRequest
    subject: Subject
    limits: Limits
    commands: Commands
    checkout: Checkout
    outside: Outside
    crew: Crew
    journal: Journal
    files: Files
