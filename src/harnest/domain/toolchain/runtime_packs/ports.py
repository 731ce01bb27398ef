"""What building and keeping runtimes needs from outside."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from harnest.domain.common.errors import HarnestError
from harnest.domain.toolchain.runtime_packs.formats import ExecutableHeader
from harnest.domain.toolchain.runtime_packs.inventory import Inventory, StoredFile


class DamagedObject(HarnestError):
    """A stored file is missing, or does not match its digest."""

    def __init__(self, file: StoredFile) -> None:
        super().__init__(f"{file.path} (objects/{file.object_name}) is missing or is not what was built")


@dataclass(frozen=True, kw_only=True)
class PortablePython:
    """A Python installation that can be moved to another machine."""

    executable: Path
    packages: Path
    version: str
    origin: Literal["python-build-standalone", "relocated"]


class PortablePythons(Protocol):
    """Provides portable Pythons."""

    def copied(self, version: str, folder: Path) -> AbstractContextManager[PortablePython]:
        """Put a Python of that minor version in a new folder, for the block to install packages into.

        Afterwards the folder has its bytecode and native libraries, runs from anywhere on a machine with only
        the C library, and holds nothing that depends on where or when it was made.
        """


class ObjectStore(Protocol):
    """Stores files by their content, under their `object_name`."""

    def scan(self, tree: Path) -> list[StoredFile]:
        """List a tree's files.

        A link inside the tree counts as the files that it leads to; others are refused.
        """

    def store(self, tree: Path, inventory: Inventory, *, shared: Path, objects: Path) -> None:
        """Give the tree's files to the `shared` store, and link them from there into `objects`."""

    def verify(self, objects: Path, inventory: Inventory) -> None:
        """Raise `DamagedObject` unless every object matches the inventory."""

    def unpack(self, objects: Path, inventory: Inventory, tree: Path) -> None: ...


class Linker(Protocol):
    """Writes executables and the archives in them. Both appear whole or not at all."""

    def archive(self, tree: Path, inventory: Inventory, target: Path) -> None:
        """Write an archive, unless an undamaged one is there already. May raise `DamagedObject`."""

    def link(
        self, target: Path, header: ExecutableHeader, *, launcher: Path, agent: Path, runtime: Path | None
    ) -> int:
        """Write an executable, filling in where the header's sections lie. Return its size."""

    def is_executable(self, path: Path) -> bool:
        """Tell whether this is a file that `link` wrote."""


class HostSystem(Protocol):
    """The Linux that an image is built on, and takes its C library from."""

    def files_for(self, tree: Path, binaries: Sequence[str]) -> dict[str, Path]:
        """Find a shell, and the libraries outside the tree that its binaries load, by their image paths."""

    def c_library(self) -> tuple[str, str]:
        """Return the C library's name and version."""


class Folder(NamedTuple):
    """A folder's permissions in an image. Its group is root's."""

    mode: int = 0o755
    owner: int = 0


@dataclass(frozen=True)
class LayerContent:
    """What one layer adds to an image: a tree's files below `place`, and any empty folders and links."""

    tree: Path
    inventory: Inventory
    place: str = ""
    folders: Mapping[str, Folder] = field(default_factory=dict)
    links: Mapping[str, str] = field(default_factory=dict)

    @property
    def fingerprint(self) -> str:
        return repr((self.inventory.digest, self.place, self.folders, self.links))


class Layer(NamedTuple):
    """A compressed layer on disk."""

    file: Path
    digest: str
    unpacked_digest: str
    size: int


class ImageWriter(Protocol):
    """Writes images and their layers. Both appear whole or not at all."""

    def layer(self, content: LayerContent, target: Path) -> Layer:
        """Write a layer, unless an undamaged one is there already. May raise `DamagedObject`."""

    def write(self, target: Path, members: Mapping[str, bytes | Path]) -> int:
        """Write an image's archive, and return its size."""

    def is_image(self, path: Path) -> bool:
        """Tell whether this is a file that `write` wrote."""


@dataclass(frozen=True, kw_only=True)
class CachedTree:
    """A runtime or an agent that an executable has unpacked."""

    kind: Literal["runtime", "agent"]
    folder: Path
    digest: str
    complete: bool
    """False for what an interrupted launch left."""
    size: int
    last_used: datetime
    in_use: bool


class LaunchCache(Protocol):
    """The folder in which executables unpack themselves."""

    @property
    def folder(self) -> Path: ...

    def trees(self) -> list[CachedTree]: ...

    def size(self) -> int:
        """Return the cache's size in bytes, counting a shared file once."""

    def remove(self, trees: list[CachedTree]) -> list[CachedTree]:
        """Remove the trees that no process is using, and any object left over. Return those removed."""
