"""Where warm processes listen, and which of them suits a command."""

import hashlib
import os
import re
import resource
import signal
import socket
import stat
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from harnest.domain.common.secrets import secret_values

MOST_PROCESSES = 4
"""How many warm processes a user has at once. A new one ends the one that has been idle the longest."""
# Python and C libraries read these as they load, where no read can be seen.
_READ_AT_START = re.compile(
    r"HOME|LANG|LANGUAGE|TZ|TZDIR|GLIBC_TUNABLES|SQLITE_TMPDIR|LD_(AUDIT|BIND_NOW|LIBRARY_PATH|PRELOAD)"
    r"|(PYTHON|DYLD_|LC_|MALLOC_|OMP_|OPENBLAS_|OPENSSL_|PYDANTIC_ERRORS_|SSL_CERT_).*"
)
_PRIVILEGES = ("Cap", "Cpus_allowed:", "NoNewPrivs", "Seccomp")


def start_variables(variables: Mapping[str, str]) -> dict[str, str]:
    """Pick the only variables that a warm process starts with."""
    return {
        name: value
        for name, value in sorted(variables.items())
        if _READ_AT_START.fullmatch(name) and not secret_values({name: value})
    }


def address_for(*setting: object) -> Path:
    """Name the socket for this setting, and for all else that a child of this process would inherit."""
    name = hashlib.sha256(ascii((setting, _inherited())).encode()).hexdigest()[:24]
    return _private_folder() / name


def listen(address: Path) -> socket.socket:
    """Listen at the address. A warm process ends once its socket has been replaced or removed."""
    others = []
    for other in address.parent.iterdir():
        with suppress(FileNotFoundError):
            others.append((other.stat().st_mtime_ns, other))
    for _, other in sorted(others, reverse=True)[MOST_PROCESSES - 1 :]:
        other.unlink(missing_ok=True)
    address.unlink(missing_ok=True)
    return socket.create_server(str(address), family=socket.AF_UNIX)


def _private_folder() -> Path:
    folder = Path(os.environ.get("XDG_RUNTIME_DIR") or tempfile.gettempdir(), f"harnest-{os.geteuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise PermissionError(f"{folder} is not this user's alone")
    return folder.absolute()


def _inherited() -> list[object]:
    os.umask(umask := os.umask(0o077))
    inherited: list[object] = [
        (os.getuid(), os.getgid(), os.getegid(), os.getgroups()),
        (umask, os.getpriority(os.PRIO_PROCESS, 0), Path("/").stat().st_ino),
        [resource.getrlimit(number) for name, number in vars(resource).items() if name.startswith("RLIMIT_")],
        [number for number in signal.Signals if signal.getsignal(number) == signal.SIG_IGN],
    ]
    with suppress(FileNotFoundError):  # On Linux, a command must stay in its container or sandbox.
        ours = Path("/proc/self")
        inherited += [
            line for line in (ours / "status").read_text().splitlines() if line.startswith(_PRIVILEGES)
        ]
        inherited += [
            sorted(link.readlink() for link in (ours / "ns").iterdir()),
            (ours / "cgroup").read_text(),
        ]
    return inherited
