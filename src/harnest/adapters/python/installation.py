"""The `Installation` port."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import harnest
from harnest.domain.common.release import VERSION

PACKAGES = ("harnest", "harnest_postgres", "harnest_redis")
# The tool finds built pages and launchers itself, and gives the agent process what it needs of them.
LEFT_OUT = ("__pycache__", "_built")


class RunningInstallation:
    """Copies the Harnest that is running into agents' environments."""

    def __init__(self, folder: Path = Path(harnest.__file__).parents[1]) -> None:
        self._folder = folder

    def revision(self) -> str:
        # Every command asks, and a `Path` for each file would take most of the time.
        stamps = ((path, os.stat(f"{self._folder}/{path}")) for path in self._paths())  # noqa: PTH116
        listing = "\n".join(f"{path} {stamp.st_size} {stamp.st_mtime_ns}" for path, stamp in stamps)
        return hashlib.sha256(listing.encode()).hexdigest()

    def remove_from(self, packages: Path) -> None:
        for folder in (*(packages / name for name in PACKAGES), *packages.glob("harnest-*.dist-info")):
            if folder.exists():
                shutil.rmtree(folder)

    def copy_to(self, packages: Path) -> list[Path]:
        paths = list(self._paths())
        for path in paths:
            (packages / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self._folder / path, packages / path)

        # No Requires-Dist: the tool's dependencies are not the agent's, which its lock gives.
        info = f"harnest-{VERSION}.dist-info"
        metadata = {
            f"{info}/INSTALLER": "harnest\n",
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: harnest\nVersion: {VERSION}\n",
        }
        metadata[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in (*paths, *metadata, f"{info}/RECORD"))
        (packages / info).mkdir()
        for path, text in metadata.items():
            (packages / path).write_bytes(text.encode())
        return [packages / name for name in (*PACKAGES, info)]

    def _paths(self) -> Iterator[str]:
        for package in PACKAGES:
            for folder, folders, names in os.walk(top := str(self._folder / package)):
                folders[:] = sorted(name for name in folders if name not in LEFT_OUT)
                parent = package + folder.removeprefix(top).replace(os.sep, "/")
                yield from (f"{parent}/{name}" for name in sorted(names) if not name.startswith("."))
