"""pip-compile, run as a script by the agent's interpreter.

On any index but PyPI, pip-tools downloads every platform's wheel of every package just to hash it, which
takes minutes. Indexes state those hashes in their links, and every install checks them, so we use those.
"""

from typing import Any

from piptools.repositories import PyPIRepository
from piptools.scripts import compile as command


class _Repository(PyPIRepository):
    def _get_file_hash(self, link: Any) -> str:
        return f"sha256:{link.hash}" if link.hash_name == "sha256" else super()._get_file_hash(link)


if __name__ == "__main__":
    command.PyPIRepository = _Repository  # type: ignore[attr-defined]
    command.cli()
