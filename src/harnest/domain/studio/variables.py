"""The variables that apply to a project in Studio, and which of them are secret."""

from collections.abc import Mapping
from pathlib import Path

from harnest.domain.project.service import Projects
from harnest.domain.secrets import Secrets, secret_values
from harnest.domain.studio.connections.account import FusedAccount
from harnest.domain.studio.connections.bindings import Bindings


class Variables:
    def __init__(
        self, projects: Projects, bindings: Bindings, account: FusedAccount, process: Mapping[str, str]
    ) -> None:
        self._projects, self._bindings, self._account, self._process = projects, bindings, account, process

    def for_commands(self, root: Path) -> dict[str, str]:
        """Studio's own, and this project's connections. A command reads `.env` for itself."""
        return {**self._process, **self._bindings.variables(root)}

    def of_project(self, root: Path) -> dict[str, str]:
        return self._projects.variables(self._projects.check(root), self._process)

    def secrets(self, root: Path) -> Secrets:
        # A value that the process overrides is still in the project's files, and still a secret.
        inspection = self._projects.check(root)
        layers = [self._process, self._projects.variables(inspection, {}), inspection.plan.environment]
        tokens = [binding.token for binding in self._bindings.all(root).values() if binding.token]
        return Secrets(
            [*tokens, *self._account.secrets(), *(each for layer in layers for each in secret_values(layer))]
        )
