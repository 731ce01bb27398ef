"""The `HostSystem` port: the files that an image takes from this Linux machine."""

import platform
from collections.abc import Sequence
from pathlib import Path

from harnest.adapters.runtime_packs.pythons.libraries import linked_libraries
from harnest.domain.common.errors import HarnestError
from harnest.domain.common.processes import Processes

# A local MCP server is started through the shell, and packages' scripts find Python through env.
PROGRAMS = ("bin/sh", "usr/bin/env")
# Wheels may link to these parts of glibc. Before 2.34, it also loads the last two to look up users and hosts.
GLIBC_PARTS = (
    *("libanl.so.1", "libdl.so.2", "libm.so.6", "libpthread.so.0", "libresolv.so.2", "librt.so.1"),
    *("libutil.so.1", "libnss_dns.so.2", "libnss_files.so.2"),
)


class LocalSystem:
    """Finds this machine's C library, and whatever else a runtime expects of a system."""

    def __init__(self, processes: Processes) -> None:
        self._processes = processes

    def files_for(self, tree: Path, binaries: Sequence[str]) -> dict[str, Path]:
        programs = {path: Path("/", path) for path in PROGRAMS}
        linked = linked_libraries(self._processes, [*programs.values(), *(tree / path for path in binaries)])
        loaders = [path for name, path in linked.items() if name.startswith("ld-")]
        if not loaders or "libc.so.6" not in linked:
            raise HarnestError(
                "an image takes its C library from this machine, and `ldd /bin/sh` names no glibc\n"
                "  Build it on a Linux that has glibc, such as Debian, Ubuntu or Fedora."
            )
        # The image has no ld.so.cache, so every library goes where the loader looks by itself.
        folder = linked["libc.so.6"].parent
        parts = {name: folder / name for name in GLIBC_PARTS if (folder / name).exists()}
        inside = tree.resolve()
        libraries = {
            path if path in loaders else folder / name: path
            for name, path in (parts | linked).items()
            if not path.resolve().is_relative_to(inside)
        }
        return programs | {place.relative_to("/").as_posix(): path for place, path in libraries.items()}

    def c_library(self) -> tuple[str, str]:
        return platform.libc_ver()
