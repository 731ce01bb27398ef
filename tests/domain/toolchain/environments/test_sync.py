"""Real uv and real virtual environments, on an index of empty stand-ins."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harnest.adapters.python.installation import RunningInstallation
from harnest.domain.common.errors import HarnestError
from harnest.domain.toolchain.environments.locks import versions
from harnest.entrypoints.containers.tool import ToolContainer
from support.projects import write_project
from support.wheels import FolderIndex, forget_index_settings


@pytest.fixture
def index(tmp_path, monkeypatch):
    forget_index_settings(monkeypatch, tmp_path / "cache")
    index = FolderIndex(tmp_path / "index")
    index.publish_stand_ins()
    index.publish("weather", "1.0", script="forecast")
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
    return index


class Workbench:
    """A project, and a Harnest installation small enough to copy and compile at once."""

    def __init__(self, folder):
        self.root = folder / "an agent"
        write_project(self.root, "adk", {})
        self.depend_on("weather")
        self.harnest = folder / "installation/harnest/__init__.py"
        (self.harnest.parent / "_built").mkdir(parents=True)
        (self.harnest.parent / "_built/launcher").write_text("large")
        self.harnest.write_text("EDITION = 1\n")

    def depend_on(self, *requirements, more=""):
        project = f'[project]\nname = "agent"\nversion = "1"\ndependencies = {list(requirements)}\n'
        (self.root / "pyproject.toml").write_text(project + more)

    def container(self, **overrides):
        return ToolContainer(installation=RunningInstallation(self.harnest.parents[1]), **overrides)

    def sync(self, profile="runtime", container=None, **options):
        container = container or self.container()
        return container.environments().sync(container.projects().load(self.root), profile, **options)

    def lock(self, profile="runtime"):
        return (self.root / f"harnest-{profile}.lock").read_text()

    def locked(self, profile="runtime"):
        return versions("".join(line for line in self.lock(profile).splitlines(True) if line[0] != "#"))


@pytest.fixture
def bench(tmp_path, index):
    return Workbench(tmp_path)


def evaluate(environment, expression):
    code = f"from importlib import import_module as use, metadata; print({expression})"
    return subprocess.check_output([environment.python, "-I", "-c", code], text=True).strip()


def forecast(environment):
    return subprocess.check_output([environment.python.with_name("forecast")], text=True).strip()


def test_the_first_sync_locks_pins_and_installs_only_the_agents_framework(bench):
    environment = bench.sync()

    first, second = bench.lock().splitlines()[:2]
    assert first == "# harnest-runtime-lock: 1"
    assert second.startswith("# harnest-input-sha256: ")
    assert bench.locked().keys() & {"google-adk", "langgraph", "pytest"} == {"google-adk"}
    assert 'version: "2.9"' in (bench.root / "harnest.lock").read_text()
    assert environment.folder == bench.root / ".harnest/environments/agent"
    assert forecast(environment) == "1.0"
    assert evaluate(environment, "use('harnest').EDITION, metadata.version('harnest')") == "1 1.0.0"
    assert list(environment.folder.rglob("google_adk.*.pyc"))
    assert not list(environment.folder.rglob("_built"))


def test_git_takes_the_locks_and_nothing_generated_from_a_project_with_no_gitignore(bench):
    bench.sync()
    subprocess.run(["git", "init", "-q"], cwd=bench.root, check=True)

    offered = subprocess.check_output(["git", "status", "--short"], cwd=bench.root, text=True).split()

    assert ("harnest-runtime.lock" in offered, ".harnest/" in offered) == (True, False)


def test_a_sync_with_nothing_to_do_starts_no_program_however_the_requirements_are_spelled(bench):
    bench.depend_on("weather>=1", "click")
    bench.sync()
    lock = bench.lock()
    bench.depend_on("Click", "weather >= 1", more="# a comment\n")
    (bench.root / "harnest-runtime.lock").write_bytes(b"\xef\xbb\xbf" + lock.replace("\n", "\r\n").encode())

    environment = bench.sync(container=bench.container(processes=object()), frozen=True)

    assert not environment.changed


def test_frozen_refuses_a_missing_or_stale_lock_and_changes_nothing(bench):
    with pytest.raises(HarnestError, match=r"harnest-runtime\.lock is missing"):
        bench.sync(frozen=True)
    assert not (bench.root / ".harnest/environments").exists()

    bench.sync()
    lock = bench.lock()
    bench.depend_on()
    with pytest.raises(HarnestError, match=r"is stale.*\n  Run `harnest env sync"):
        bench.sync(frozen=True)
    assert bench.lock() == lock


def test_versions_stay_until_an_upgrade_and_the_framework_until_its_pin_is_released(bench, index):
    bench.sync()
    index.publish("weather", "2.0", script="forecast")
    index.publish("google-adk", "2.10")

    tests = bench.sync("development")
    assert (forecast(tests), bench.locked("development")["pytest"]) == ("1.0", "8")

    assert forecast(bench.sync(upgrade=True)) == "2.0"
    assert bench.locked()["google-adk"] == "2.9"
    assert forecast(tests) == "1.0"

    (bench.root / "harnest.lock").unlink()
    bench.sync()
    assert bench.locked()["google-adk"] == "2.10"


def test_switching_framework_pins_again_and_removes_the_other(bench):
    bench.sync()
    config = bench.root / "config.yaml"
    config.write_text(config.read_text().replace("adk", "langgraph"))

    with pytest.raises(HarnestError, match="does not pin langgraph"):
        bench.sync(frozen=True)
    environment = bench.sync()

    assert "distribution: langgraph" in (bench.root / "harnest.lock").read_text()
    assert [
        path.name for path in environment.folder.rglob("*.py") if path.stem in ("langgraph", "google_adk")
    ] == ["langgraph.py"]


def test_only_the_compile_profile_gets_the_selected_extras(bench, index):
    index.publish("analytics", "1.0")
    bench.depend_on(more='[project.optional-dependencies]\nsky = ["weather"]\nnumbers = ["analytics"]\n')
    (bench.root / "harnest-compile.yaml").write_text("version: 1\nextras: [sky]\n")

    bench.sync()
    bench.sync("compile")

    assert bench.locked("compile").keys() - bench.locked().keys() == {"weather"}


def test_a_conflict_says_who_asked_for_what(bench):
    bench.depend_on("pydantic<2")

    with pytest.raises(HarnestError) as failure:
        bench.sync()

    assert "pydantic<2 is required by: project" in str(failure.value)
    assert "is required by: harnest" in str(failure.value)


def test_a_change_to_harnest_reaches_the_environment_without_the_resolver(bench):
    bench.sync()
    bench.harnest.write_text("EDITION = 22\n")

    environment = bench.sync(container=bench.container(resolver=object()))

    assert evaluate(environment, "use('harnest').EDITION") == "22"


def test_an_interrupted_sync_leaves_the_environment_as_it_was(bench):
    environment = bench.sync()
    bench.depend_on()
    container = bench.container()

    def interrupt(*arguments):
        raise KeyboardInterrupt

    container.virtual_environments().compile_bytecode = interrupt
    with pytest.raises(KeyboardInterrupt):
        bench.sync(container=container)
    assert forecast(environment) == "1.0"

    (environment.folder.parent / ".agent.0a1b2c3d.partial").mkdir()
    assert not bench.sync().python.with_name("forecast").exists()
    assert [path.name for path in environment.folder.parent.iterdir() if path.is_dir()] == ["agent"]


def test_commands_at_once_build_one_environment(bench):
    with ThreadPoolExecutor() as pool:
        environments = list(pool.map(lambda _: bench.sync(), range(4)))

    assert sorted(environment.changed for environment in environments) == [False, False, False, True]
    assert forecast(environments[0]) == "1.0"


def test_a_moved_project_keeps_its_lock_and_its_local_wheel(bench, tmp_path):
    wheel = FolderIndex(bench.root / "vendor").publish("local", "0.1")
    source = f'[tool.uv.sources]\nlocal = {{ path = "vendor/local/{wheel.name}" }}\n'
    bench.depend_on("weather", "local", more=source)
    bench.sync()
    assert "local @ __HARNEST_PROJECT_ROOT_URI__/vendor/" in bench.lock()
    assert tmp_path.name not in bench.lock()

    bench.root = bench.root.rename(tmp_path / "moved")
    environment = bench.sync(frozen=True)

    assert (forecast(environment), evaluate(environment, "use('local').VERSION")) == ("1.0", "0.1")


def test_a_lock_from_pip_tools_is_stale_on_another_platform(bench):
    bench.sync()
    header, pins = bench.lock().split("\n", 1)
    (bench.root / "harnest-runtime.lock").write_text(f"{header}\n# harnest-platform: plan9-mips\n{pins}")

    with pytest.raises(HarnestError, match="pip-tools resolved it for plan9-mips"):
        bench.sync(frozen=True)


@pytest.mark.parametrize("damage", ["<<<<<<< HEAD\n", "not a requirement at all\n"])
def test_a_damaged_lock_is_resolved_again(bench, damage):
    bench.sync()
    lock = bench.lock()
    (bench.root / "harnest-runtime.lock").write_text(lock + damage)

    bench.sync()

    assert bench.lock() == lock


def test_a_lock_of_a_later_format_is_left_alone(bench):
    (bench.root / "harnest-runtime.lock").write_text("# harnest-runtime-lock: 2\n")

    with pytest.raises(HarnestError, match="has format 2"):
        bench.sync()
