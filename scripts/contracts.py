"""Write contracts/, the JSON Schema of each published format and the OpenAPI document, and the pages' types.

Run it after changing a format's model. A test fails while the folder differs from the models.
"""

import json
import runpy
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter

from harnest.domain.evals.results import EvalRunResult
from harnest.domain.formats.config import ProjectLock
from harnest.domain.formats.editor_schemas import EDITOR_FORMATS, schema_text
from harnest.domain.formats.evals.config import EvalConfig
from harnest.domain.formats.evals.sets import EvalSet
from harnest.domain.formats.knowledge import KnowledgeFrontMatter
from harnest.domain.formats.server import ServerFile
from harnest.domain.harness.events import Event as HarnessEvent
from harnest.domain.models.recordings.format import Recording
from harnest.domain.project.extensions.search import Listing
from harnest.domain.project.project_packs.lock import PacksLock
from harnest.domain.project.project_packs.pack import PackManifest
from harnest.domain.project.project_packs.plan import PublicPlan
from harnest.domain.project.reading.report import CheckReport
from harnest.domain.project.reading.skills import FrontMatter
from harnest.domain.toolchain.artifacts.manifest import AgentReport, Manifest
from harnest.domain.toolchain.runtime_packs.formats import ExecutableHeader, RuntimeManifest
from harnest.domain.toolchain.runtime_packs.reports import ExecutableReport, ImageReport, RuntimeReport
from harnest.entrypoints.server.openapi import openapi_document

FOLDER = Path(__file__).parents[1] / "contracts"

READ = {
    **{name: model() for name, model in EDITOR_FORMATS.items()},
    "eval-config": EvalConfig,
    "eval-set": EvalSet,
    "knowledge-front-matter": KnowledgeFrontMatter,
    "pack": PackManifest,
    "packs-lock": PacksLock,
    "project-lock": ProjectLock,
    "recording": Recording,
    "server": ServerFile,
    "skill-front-matter": FrontMatter,
}
"""Described as Harnest accepts them."""

WRITTEN = {
    "agent-build-report": AgentReport,
    "check-report": CheckReport,
    "eval-run-result": EvalRunResult,
    "executable-build-report": ExecutableReport,
    "executable-header": ExecutableHeader,
    "extension-search": list[Listing],
    "harness-event": HarnessEvent,
    "image-build-report": ImageReport,
    "manifest": Manifest,
    "project-plan": PublicPlan,
    "runtime-build-report": RuntimeReport,
    "runtime-manifest": RuntimeManifest,
}
"""Described as Harnest produces them."""


def schemas(formats: dict[str, Any], mode: Literal["validation", "serialization"]) -> dict[str, str]:
    return {
        f"{name}.schema.json": schema_text(TypeAdapter(model).json_schema(mode=mode))
        for name, model in formats.items()
    }


def contracts() -> dict[str, str]:
    openapi = json.dumps(openapi_document(), indent=2, ensure_ascii=False) + "\n"
    return schemas(READ, "validation") | schemas(WRITTEN, "serialization") | {"openapi.json": openapi}


if __name__ == "__main__":
    for stale in FOLDER.glob("*.schema.json"):
        stale.unlink()
    for name, text in contracts().items():
        (FOLDER / name).write_text(text, encoding="utf-8", newline="\n")
    runpy.run_path(str(Path(__file__).with_name("web_types.py")), run_name="__main__")
