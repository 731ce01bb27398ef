"""Executables beside PyInstaller and pex, and images: building one, and launching it for one turn.

The peers package the same agent written for plain ADK. "A plain venv" runs Harnest's own artifact from
its virtual environment, so it shows what the launcher alone costs. That depends on the Go that built it:
from 1.21 on, SHA-256 uses the processor's hash instructions. Every package is already downloaded.
The image is unpacked beforehand, as after a pull, and runs under bubblewrap.
"""

import argparse
import itertools
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from agents import NAME, QUESTION, model_variables, peer_environment, write_adk_peer, write_agent
from measure import WORKSPACE, Row, medians, report, seconds
from model_server import ANSWER, model_server

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.images import Container

FOLDER = WORKSPACE / "executables"
HARNEST = [sys.executable, "-m", "harnest"]
PEER_PROGRAM = f"""import asyncio
import sys

from google.adk.runners import InMemoryRunner
from google.genai import types

from {NAME}.agent import root_agent


async def main():
    runner = InMemoryRunner(root_agent)
    session = await runner.session_service.create_session(app_name=runner.app_name, user_id="user")
    message = types.Content(role="user", parts=[types.Part(text=sys.argv[1])])
    async for event in runner.run_async(user_id="user", session_id=session.id, new_message=message):
        if event.is_final_response():
            print(event.content.parts[0].text)


asyncio.run(main())
"""
OUTPUTS = {"executable": FOLDER / "harnest", "image": FOLDER / "image.tar"}
EDITS = itertools.count()


def edit(path: Path) -> None:
    path.write_text(f"{path.read_text()}\n_edit = {next(EDITS)}\n")


def emptied(folder: Path) -> str:
    shutil.rmtree(folder, ignore_errors=True)
    return str(folder)


def blobs(image: Path) -> set[tuple[str, int]]:
    with tarfile.open(image) as archive:
        return {(member.name, member.size) for member in archive if member.name.startswith("blobs/")}


class Builds:
    def __init__(self) -> None:
        emptied(FOLDER)
        self.project = write_agent(FOLDER / "project")
        self.peer = write_adk_peer(FOLDER / "peer")
        (self.peer / "main.py").write_text(PEER_PROGRAM)
        self.packages = peer_environment("adk").parent
        self.tools = peer_environment("adk", "pyinstaller", "pex")
        seconds([*HARNEST, "compile", self.project, "-o", FOLDER / "artifact"])
        # Once unmeasured: a checkout builds its launcher, and pex fills its cache.
        self.harnest(first=True)
        self.pex()

    def harnest(self, form: str = "executable", *, first: bool, **variables: str) -> float:
        if first:
            emptied(self.project / ".harnest/environments/executable")
        edit(self.project / "agent.py")
        variables["UV_PYTHON_DOWNLOADS"] = "never"  # As the peers do, it packs this machine's Python.
        return seconds(
            [*HARNEST, "compile", self.project, "--format", form, "-o", OUTPUTS[form]], **variables
        )

    def kilobytes_changed(self) -> float:
        """What a registry lacks after an edit: the new layers, configuration and manifest."""
        before = blobs(OUTPUTS["image"])
        self.harnest("image", first=False)
        return sum(size for _, size in blobs(OUTPUTS["image"]) - before) / 1000

    def pyinstaller(self, *, first: bool) -> float:
        work = FOLDER / "pyinstaller-work"
        if first:
            emptied(work)
        edit(self.peer / NAME / "agent.py")
        options = ["--onefile", "--noconfirm", "--noupx", "--name", "pyinstaller", "--distpath", FOLDER]
        options += ["--workpath", work, "--specpath", work]
        # ADK imports these by name, where PyInstaller cannot see it.
        for package in ("google.adk.agents", "google.adk.integrations.openai", "google.adk.flows"):
            options += ["--collect-submodules", package]
        command = [self.tools / "pyinstaller", *options, self.peer / "main.py"]
        return seconds(command, PYINSTALLER_CONFIG_DIR=str(work / "cache"))

    def pex(self) -> float:
        edit(self.peer / NAME / "agent.py")
        options = [
            "--venv-repository",
            self.packages,
            "--sources-directory",
            self.peer,
            "-m",
            "main",
            "--venv",
        ]
        return seconds(
            [self.tools / "pex", *options, "-o", FOLDER / "pex"], PEX_ROOT=str(FOLDER / "pex-builds")
        )


def build_rows(rounds: int) -> list[Row]:
    builds = Builds()
    times = medians(
        {
            "first": lambda: builds.harnest(first=True),
            "PyInstaller first": lambda: builds.pyinstaller(first=True),
            "PyInstaller": lambda: builds.pyinstaller(first=False),
            "image first": lambda: builds.harnest("image", first=True),
        },
        rounds,
    )
    builds.harnest(first=False)  # The image's first build threw away the executable's compressed runtime.
    quick = medians(
        {
            "again": lambda: builds.harnest(first=False),
            "cold": lambda: builds.harnest(first=False, HARNEST_WARM_SECONDS="0"),
            "image": lambda: builds.harnest("image", first=False),
            "pex": builds.pex,
        },
        5,
    )
    return [
        row(
            "Executable: first build", times["first"], "PyInstaller --onefile", times["PyInstaller first"], 3
        ),
        row("Executable: rebuild after an edit", quick["again"], "PyInstaller", times["PyInstaller"], 15),
        row("Executable: rebuild after an edit", quick["again"], "pex", quick["pex"], 5),
        row("Executable: the same with no warm process", quick["cold"], "pex", quick["pex"], None),
        Row(work="Image: first build", unit="s", ours=times["image first"]),
        Row(work="Image: rebuild after an edit", unit="s", ours=quick["image"]),
        Row(work="Image: changed by an edit", unit="kB", ours=builds.kilobytes_changed()),
    ]


def launch_rows(rounds: int) -> list[Row]:
    python = FOLDER / "project/.harnest/environments/agent/bin/python"
    commands = {
        "harnest": [FOLDER / "harnest", "run", QUESTION],
        "PyInstaller": [FOLDER / "pyinstaller", QUESTION],
        "pex": [sys.executable, FOLDER / "pex", QUESTION],
        "venv": [python, FOLDER / "artifact/__main__.py", "run", QUESTION],
    }
    caches = {"HARNEST_AGENT_CACHE": FOLDER / "cache", "PEX_ROOT": FOLDER / "pex-launches"}
    with model_server() as url:
        variables = model_variables(url) | {name: str(folder) for name, folder in caches.items()}
        variables["HARNEST_STATE_DIR"] = str(FOLDER / "state")
        container = Container(OUTPUTS["image"], f"{NAME}:latest", Path(emptied(FOLDER / "container")))
        commands["image"] = container.command("harnest-agent", "run", QUESTION, **model_variables(url))
        for name, command in commands.items():
            done = subprocess.run(command, env=variables, capture_output=True, text=True)
            assert ANSWER in done.stdout, f"{name} did not answer:\n{done.stdout}{done.stderr}"

        def launch(name: str, *, without: str | None = None) -> float:
            if without:
                emptied(caches[without])
                subprocess.run(["sync"], check=True)  # or the launch would pay for the deletion
            return seconds(commands[name], **variables)

        first = medians(
            {
                "harnest": lambda: launch("harnest", without="HARNEST_AGENT_CACHE"),
                "pex": lambda: launch("pex", without="PEX_ROOT"),
            },
            rounds,
        )
        names = ("harnest", "PyInstaller", "venv", "image")
        later = medians({name: lambda name=name: launch(name) for name in names}, rounds)
    work = "Executable: later launch, every file hashed"
    return [
        row("Executable: first launch", first["harnest"], "pex --venv", first["pex"], 2),
        row(work, later["harnest"], "PyInstaller --onefile", later["PyInstaller"], 1.4),
        row(work, later["harnest"], "a plain venv", later["venv"], 1 / 1.25),
        row("Image: start to first answer", later["image"], "a plain venv", later["venv"], None),
    ]


def row(work: str, ours: float, peer: str, theirs: float, target: float | None) -> Row:
    return Row(work=work, unit="s", ours=ours, peer=peer, theirs=theirs, target=target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--rounds", type=int, default=1, help="of builds; 0 reuses the last run's (default 1)"
    )
    parser.add_argument("--launch-rounds", type=int, default=5, help="of launches (default 5)")
    options = parser.parse_args()
    rows = build_rows(options.rounds) if options.rounds else []
    rows += launch_rows(options.launch_rounds) if options.launch_rounds else []
    report("executables", rows)
    for name in ("harnest", "image.tar", "pyinstaller", "pex"):
        print(f"{name}: {(FOLDER / name).stat().st_size / 1e6:.0f} MB")
    print("launcher:", re.findall(rb"go1\.\d+\.\d+", (FOLDER / "harnest").read_bytes())[0].decode())


if __name__ == "__main__":
    main()
