"""Where things are in an image, how it starts, and the documents that describe it to container tools.

docs/reference/pack-formats.md describes the file.
"""

import hashlib
import json
import posixpath
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harnest.domain.common.release import VERSION
from harnest.domain.formats.plan import ApplicationPlan
from harnest.domain.formats.server import HttpSettings
from harnest.domain.toolchain.artifacts import layout
from harnest.domain.toolchain.runtime_packs.formats import RuntimeManifest
from harnest.domain.toolchain.runtime_packs.inventory import Inventory, StoredFile
from harnest.domain.toolchain.runtime_packs.ports import Folder, Layer

RUNTIME = "opt/harnest/runtime"
AGENT = "opt/harnest/agent"
USER = 10001
MARK = "dev.harnest.version"
"""The annotation by which Harnest knows an image that it wrote."""

# OpenShift runs an image as any user of the group 0.
FOLDERS = {"data": Folder(mode=0o770, owner=USER), "tmp": Folder(mode=0o1777)}
FOLDERS |= dict.fromkeys(("dev", "proc", "run", "sys"), Folder())  # for a container runtime to mount on
SETTINGS = {
    "etc/passwd": f"root:x:0:0::/:/bin/sh\nagent:x:{USER}:{USER}::/data:/bin/sh\n",
    "etc/group": f"root:x:0:\nagent:x:{USER}:\n",
    "etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
    # A container runtime mounts its own over these two.
    "etc/hosts": "127.0.0.1 localhost\n::1 localhost\n",
    "etc/resolv.conf": "",
}

AGENT_LAYERS = {
    "locks": re.compile(rf"{layout.SOURCE}/[^/]+\.lock$|{layout.PAGES}/|{layout.SEARCH}/models/"),
    "knowledge": re.compile(rf"{layout.SEARCH}/|{layout.SOURCE}/(subagents/[^/]+/)*knowledge/"),
    "agent": re.compile(""),
}
"""An artifact's file is in the first layer that matches. The large ones, which seldom change, come first."""

_START = "usr/local/bin/harnest-agent"
_HEALTH = "usr/local/bin/harnest-health"
_CERTIFICATES = "etc/ssl/certs/ca-certificates.crt"
_SECOND = 10**9
_PROGRAM = """\
#!{python} -P
import sys

from harnest.entrypoints.agent import image

if __name__ == "__main__":
    image.{call}
"""


def programs(runtime: RuntimeManifest) -> dict[str, str]:
    """Return the text of the programs that start the agent and check its health, by their paths."""
    python = f"/{RUNTIME}/{runtime.python.executable}"
    calls = {_START: f'start("/{AGENT}")', _HEALTH: "check_health(sys.argv[1])"}
    return {path: _PROGRAM.format(python=python, call=call) for path, call in calls.items()}


def links(runtime: RuntimeManifest) -> dict[str, str]:
    """Link the runtime's certificate authorities and time zones to where native code looks for them."""
    certificates = f"/{RUNTIME}/{runtime.certificates}"
    packages = posixpath.dirname(posixpath.dirname(certificates))
    return {_CERTIFICATES: certificates, "usr/share/zoneinfo": f"{packages}/tzdata/zoneinfo"}


def split(artifact: Inventory) -> dict[str, Inventory]:
    """Divide an artifact's files among its layers, leaving out any layer that gets none."""
    parts: dict[str, list[StoredFile]] = {name: [] for name in AGENT_LAYERS}
    for file in artifact.files:
        parts[next(name for name, paths in AGENT_LAYERS.items() if paths.match(file.path))].append(file)
    return {name: Inventory(files, windows=False) for name, files in parts.items() if files}


def reference(plan: ApplicationPlan) -> str:
    """Return the image's name and tag."""
    return f"{'-'.join(re.findall('[a-z0-9]+', plan.name.lower())) or 'agent'}:latest"


def members(
    plan: ApplicationPlan, runtime: RuntimeManifest, layers: Mapping[str, Layer]
) -> tuple[str, dict[str, bytes | Path]]:
    """Return the image's digest, and the files of its archive in order.

    They are an OCI image layout, and the `manifest.json` that Docker's classic image store reads instead.
    """
    blobs: dict[str, bytes | Path] = {_blob(layer.digest): layer.file for layer in layers.values()}

    def stored(kind: str, document: Any) -> dict[str, Any]:
        content = _encoded(document)
        digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
        blobs[_blob(digest)] = content
        return {"mediaType": _media_type(kind), "digest": digest, "size": len(content)}

    def document(kind: str, **fields: Any) -> dict[str, Any]:
        return {"schemaVersion": 2, "mediaType": _media_type(kind), **fields}

    name, platform = reference(plan), {"os": runtime.os, "architecture": runtime.arch}
    created = {"created": "1970-01-01T00:00:00Z"}
    described = {
        "config": _execution(plan, runtime),
        "rootfs": {"type": "layers", "diff_ids": [layer.unpacked_digest for layer in layers.values()]},
        "history": [created | {"created_by": f"harnest compile: {part}"} for part in layers],
    }
    config = stored("config", platform | created | described)
    packed = [
        {"mediaType": "application/vnd.oci.image.layer.v1.tar+gzip", "digest": each.digest, "size": each.size}
        for each in layers.values()
    ]
    manifest = stored("manifest", document("manifest", config=config, layers=packed))
    names = {
        "org.opencontainers.image.ref.name": name,
        "io.containerd.image.name": f"docker.io/library/{name}",
    }
    listed = manifest | {"platform": platform, "annotations": names}
    for_docker = {
        "Config": _blob(config["digest"]),
        "RepoTags": [name],
        "Layers": [_blob(layer.digest) for layer in layers.values()],
    }
    return manifest["digest"], {
        "index.json": _encoded(document("index", manifests=[listed], annotations={MARK: VERSION})),
        "oci-layout": _encoded({"imageLayoutVersion": "1.0.0"}),
        "manifest.json": _encoded([for_docker]),
        **blobs,
    }


def _execution(plan: ApplicationPlan, runtime: RuntimeManifest) -> dict[str, Any]:
    port = plan.server.get("http", {}).get("port", HttpSettings.model_fields["port"].default)
    variables = {
        "PATH": f"/{RUNTIME}/{posixpath.dirname(runtime.python.executable)}:/usr/local/bin:/usr/bin:/bin",
        **dict.fromkeys(("HARNEST_STATE_DIR", "HOME", "TMPDIR"), "/data"),
        **dict.fromkeys(("PYTHONDONTWRITEBYTECODE", "PYTHONNOUSERSITE", "PYTHONUTF8"), "1"),
        "SSL_CERT_FILE": f"/{_CERTIFICATES}",
    }
    return {
        "User": f"{USER}:{USER}",
        "Env": [f"{name}={value}" for name, value in variables.items()],
        "Entrypoint": [f"/{_START}"],
        "Cmd": ["serve", "--host", "0.0.0.0", "--allow-remote"],
        "WorkingDir": "/data",
        "Volumes": {"/data": {}},
        "ExposedPorts": {f"{port}/tcp": {}} if isinstance(port, int) else {},  # else it is a ${NAME}
        "Healthcheck": {
            "Test": ["CMD", f"/{_HEALTH}", str(port)],
            "Interval": 10 * _SECOND,
            "Timeout": 5 * _SECOND,
            "StartPeriod": 60 * _SECOND,
            "Retries": 3,
        },
        "Labels": {"org.opencontainers.image.title": plan.name},
    }


def _media_type(kind: str) -> str:
    return f"application/vnd.oci.image.{kind}.v1+json"


def _blob(digest: str) -> str:
    return f"blobs/{digest.replace(':', '/')}"


def _encoded(document: Any) -> bytes:
    return json.dumps(document, sort_keys=True, separators=(",", ":")).encode()
