"""The bill of materials of an executable or an image, in CycloneDX 1.6.

It has no time and no serial number, so equal builds give equal bills.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pydantic_core import to_json

from harnest.domain.common.files import Files
from harnest.domain.common.release import VERSION
from harnest.domain.toolchain.environments.locks import entries, name_of
from harnest.domain.toolchain.runtime_packs.bundles import Bundle
from harnest.domain.toolchain.runtime_packs.formats import LOCK_FILE
from harnest.domain.toolchain.runtime_packs.inspection import needed_by
from harnest.domain.toolchain.runtime_packs.inventory import StoredFile
from harnest.domain.toolchain.runtime_packs.reports import (
    REPORT_SUFFIX,
    TRANSITIVE,
    ExecutableReport,
    ImageReport,
    ReportedPackage,
)

BILL_SUFFIX = ".cdx.json"
_BESIDE_PYTHON = re.compile(r"python/(lib/|DLLs/)?[^/]+\.(so[.\d]*|dylib|dll)")
_GO_VERSION = re.compile(rb"\xff Go buildinf:.{19}go([\d.]*\d)", re.DOTALL)

Component = Mapping[str, Any]


def write_descriptions(
    files: Files,
    output: Path,
    report: ExecutableReport | ImageReport,
    bundle: Bundle[Any],
    others: Iterable[Component],
) -> Path:
    """Write a build's report and bill of materials beside it, and return the report's path.

    `others` are the components that are in neither the agent nor its runtime.
    """
    lock = files.read(bundle.pack.folder / LOCK_FILE).decode()
    kind = "container" if report.kind == "image" else "application"
    for suffix, document in ((BILL_SUFFIX, _bill(kind, bundle, lock, others)), (REPORT_SUFFIX, report)):
        # Not the json module, which would take a fifth of a rebuild to indent these.
        files.write(output.with_name(output.name + suffix), to_json(document, indent=2) + b"\n")
    return output.with_name(output.name + REPORT_SUFFIX)


def launcher_component(launcher: bytes) -> Component:
    """Describe Go's standard library, which is all that the launcher is built from."""
    version = b"".join(_GO_VERSION.findall(launcher)[:1]).decode()
    return _versioned("library", "go", "stdlib", version) | {"purl": f"pkg:golang/stdlib@{version}"}


def file_component(file: StoredFile) -> Component:
    """Describe a native file that came from the build machine, and not from a package."""
    return {
        "type": "file",
        "bom-ref": f"file:{file.path}",
        "name": file.path,
        "hashes": _hashes([file.sha256]),
    }


def c_library_component(name: str, version: str) -> Component:
    """Describe the C library of an image."""
    vendor = {"cpe": f"cpe:2.3:a:gnu:glibc:{version}:*:*:*:*:*:*:*"} if name == "glibc" else {}
    return _versioned("library", "c-library", name, version) | vendor


def _bill(kind: str, bundle: Bundle[Any], lock: str, others: Iterable[Component]) -> dict[str, Any]:
    runtime, manifest = bundle.pack.report, bundle.artifact.manifest
    pins = {name_of(entry): entry for entry in entries(lock) if re.match(r"[^\s;]+==", entry)}
    python = _versioned("platform", "python", "python", runtime.python)
    direct = [
        python | {"cpe": f"cpe:2.3:a:python:python:{runtime.python}:*:*:*:*:*:*:*"},
        *(
            file_component(file)
            for file in bundle.pack.inventory.files
            if _BESIDE_PYTHON.fullmatch(file.path)
        ),
        *(_versioned("library", f"extension:{e.name}", e.name, e.version) for e in manifest.extensions),
        *others,
    ]
    needs: dict[str, list[str]] = {f"package:{package.name}": [] for package in runtime.packages}
    for name, dependents in needed_by(runtime).items():
        for dependent in set(dependents) - {name}:
            needs[f"package:{dependent}"].append(f"package:{name}")
    needs["agent"] = [component["bom-ref"] for component in direct]
    needs["agent"] += [f"package:{each.name}" for each in runtime.packages if each.reasons != (TRANSITIVE,)]
    return {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {
            "component": _versioned(kind, "agent", manifest.name, bundle.inventory.digest),
            "tools": {"components": [{"type": "application", "name": "harnest", "version": VERSION}]},
            "properties": [{"name": "harnest:runtime", "value": runtime.digest}],
        },
        "components": [*(_package(each, pins.get(each.name)) for each in runtime.packages), *direct],
        "dependencies": [{"ref": ref, "dependsOn": sorted(needs[ref])} for ref in sorted(needs)],
    }


def _package(package: ReportedPackage, pin: str | None) -> Component:
    component = _versioned("library", f"package:{package.name}", package.name, package.version)
    if package.license:
        component["licenses"] = [{"license": {"name": package.license}}]
    # Without a pin it came from a folder or a URL, and the index's package of that name may be a stranger's.
    if pin:
        component["purl"] = purl = f"pkg:pypi/{package.name}@{quote(package.version)}"
        allowed = {"type": "distribution", "url": purl, "comment": "The files that the lock allows."}
        component["externalReferences"] = [allowed | {"hashes": _hashes(re.findall(r"sha256:(\w{64})", pin))}]
    return component


def _versioned(kind: str, reference: str, name: str, version: str) -> dict[str, Any]:
    return {"type": kind, "bom-ref": reference, "name": name, "version": version}


def _hashes(digests: Sequence[str]) -> list[dict[str, str]]:
    return [{"alg": "SHA-256", "content": digest} for digest in digests]
