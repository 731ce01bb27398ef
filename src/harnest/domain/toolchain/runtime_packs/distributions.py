"""The packages installed in a runtime, as their own metadata describes them."""

import csv
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from email.message import Message
from email.parser import HeaderParser
from pathlib import Path

from harnest.domain.common.files import Files
from harnest.domain.toolchain.environments.locks import name_of

_BYTECODE = re.compile(r"__pycache__/([^/]+)\.[^./]+\.pyc$")


@dataclass(frozen=True, kw_only=True)
class Distribution:
    """An installed package, and the files that it owns."""

    name: str
    version: str
    license: str
    requires: tuple[str, ...]
    paths: frozenset[str]
    """Relative to the runtime."""


def source_of(path: str) -> str:
    """Return the file that bytecode was compiled from. Any other file is its own source."""
    return _BYTECODE.sub(r"\1.py", path)


def installed(files: Files, tree: Path, packages: Path) -> Iterator[Distribution]:
    """Yield the distributions in a site-packages folder."""
    base = packages.relative_to(tree).as_posix()
    for entry in files.entries(packages):
        if entry.name.endswith(".dist-info"):
            text = files.read(packages / entry.name / "METADATA").decode(errors="replace")
            record = files.read(packages / entry.name / "RECORD").decode()
            metadata = HeaderParser().parsestr(text)
            rows = filter(None, csv.reader(record.splitlines()))
            yield Distribution(
                name=name_of(metadata["Name"]),
                version=metadata["Version"],
                license=_license(metadata),
                requires=tuple(metadata.get_all("Requires-Dist", ())),
                paths=frozenset(posixpath.normpath(f"{base}/{row[0]}") for row in rows),
            )


def _license(metadata: Message) -> str:
    """The `License` field may hold a licence's whole text, which is no name."""
    named = metadata["License-Expression"] or metadata["License"] or ""
    if named and len(named) <= 100 and "\n" not in named:
        return named
    classifiers = (each for each in metadata.get_all("Classifier", ()) if each.startswith("License ::"))
    return ", ".join(each.rpartition(":: ")[2] for each in classifiers)
