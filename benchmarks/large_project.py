"""Do `check` and `compile` stay linear at 500 tools, 200 skills and 30 extensions, and ten times that?

The cost of a capability is what a project takes beyond an empty one, divided by its size. Linear work
costs the same at every size. Compiling uses this interpreter, so that no environment is built.
"""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from harnest.domain.project.editing.capabilities import KINDS, UNSHARED_MODEL
from harnest.domain.project.editing.extension_starter import extension_files
from harnest.domain.project.editing.starter import Starter
from measure import Row, medians, report, seconds

HARNEST = Path(sys.executable).with_name("harnest")
TOOLS, SKILLS, EXTENSIONS = 500, 200, 30
SCALES = (0, 1, 10)


def write_project(folder: Path, tools: int, skills: int, extensions: int) -> Path:
    files = Starter("large", "adk", "managed", "minimal").files()
    for number in range(tools):
        files |= KINDS["tool"].files(f"tool_{number}", UNSHARED_MODEL)
    for number in range(skills):
        files |= KINDS["skill"].files(f"skill_{number}", UNSHARED_MODEL)
    for number in range(extensions):
        name = f"extension_{number}"
        files |= extension_files(name, ["content.tools"])
        for path, text in KINDS["tool"].files(f"contributed_{number}", UNSHARED_MODEL).items():
            files[f"extensions/{name}/{path}"] = text
        if number:
            files[f"extensions/{name}/extension.yaml"] += (
                f"requires: {{extensions: [extension_{number - 1}]}}\n"
            )
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def check(project: Path) -> float:
    return seconds([HARNEST, "check", project])


def compile_artifact(project: Path) -> float:
    return seconds([HARNEST, "--python", sys.executable, "compile", project, "-o", project / ".harnest/out"])


def main() -> None:
    rows = []
    with TemporaryDirectory() as folder:
        projects = {
            scale: write_project(Path(folder) / str(scale), TOOLS * scale, SKILLS * scale, EXTENSIONS * scale)
            for scale in SCALES
        }
        for work, command in {"check": check, "compile": compile_artifact}.items():
            times = medians(
                {str(scale): partial(command, each) for scale, each in projects.items()}, rounds=3
            )
            for scale in SCALES:
                size = f"{TOOLS * scale} tools, {SKILLS * scale} skills, {EXTENSIONS * scale} extensions"
                rows.append(Row(work=f"{work}: {size}", unit="s", ours=times[str(scale)]))
                if scale:
                    each = (times[str(scale)] - times["0"]) / (scale * (TOOLS + SKILLS + EXTENSIONS))
                    rows.append(
                        Row(work=f"{work}: each capability at that size", unit="ms", ours=each * 1000)
                    )
    report("large_project", rows)


if __name__ == "__main__":
    main()
