import pytest

from harnest.adapters.filesystem.local import LocalFiles
from harnest.domain.common.errors import InvalidProject
from harnest.domain.formats.config import FrameworkPin, ProjectLock
from harnest.domain.project.reading.service import Projects
from support.folders import CONFIG, faults, load, project

projects = Projects(LocalFiles())


def test_three_files_are_a_project_with_derived_defaults(tmp_path):
    loaded = load(project(tmp_path, {"agent.py": "root_agent = Agent(description='Answers.')"}))

    assert (loaded.python, loaded.lock.framework, loaded.dependencies.requirements) == (None, None, ())
    assert (loaded.plan.card["name"], loaded.plan.card["description"]) == ("demo", "Answers.")


def test_a_full_config_reaches_the_plan(tmp_path):
    config = CONFIG + (
        "  interfaces: {cli: true}\n"
        "  runtime: {version: 3.12, dependencyFile: pyproject.toml}\n"
        "  environment: {RATE: 0.50, DEBUG: TRUE, ZIP: 01234}\n"
        "  secrets: [{environmentVariable: KEY, secretRef: vault/key}]\n"
        "  permissions: {network: {outbound: [example.com]}, filesystem: {readOnly: [/data]}}\n"
        "  scaling: {anything: 1}\n"
        "server:\n  http:\n    port: ${PORT}\n"
    )

    loaded = load(project(tmp_path, {"config.yaml": config}))

    assert (loaded.python, loaded.plan.cli) == ("3.12", True)
    assert loaded.plan.environment == {"RATE": "0.50", "DEBUG": "TRUE", "ZIP": "01234"}
    assert loaded.plan.server == {"http": {"port": "${PORT}"}}


def test_faults_of_config_and_its_server_block_come_together(tmp_path):
    config = CONFIG.replace("demo", "Demo") + "  runtime: {version: 3.10}\nserver:\n  http: {prot: 1}\n"

    assert faults(project(tmp_path, {"config.yaml": config})) == [
        "config.yaml:4: metadata.name: must be up to 63 of a-z, 0-9 and '-', starting with a letter",
        "config.yaml:9: spec.runtime.version: Python 3.10 is not supported",
        "config.yaml:11: server.http.prot: is not a known key",
    ]


def test_a_folder_that_is_no_project_gets_one_message(tmp_path):
    project(tmp_path, {"config.yaml": None, "config.yml": CONFIG})

    with pytest.raises(
        InvalidProject, match=r"not an agent project\n  Rename config\.yml to config\.yaml\.$"
    ):
        load(tmp_path)


@pytest.mark.parametrize("given", [".", "shpo", "shop/tools", "shop/tools/hello", "shop/agent.py"])
def test_a_wrong_folder_is_told_of_the_project_near_it(tmp_path, given):
    (project(tmp_path / "shop") / "tools").mkdir(exist_ok=True)

    with pytest.raises(InvalidProject) as refused:
        load(tmp_path / given)

    assert str(refused.value).endswith(f"Did you mean {tmp_path / 'shop'}?")


def test_an_entrypoint_can_stand_in_for_that_of_the_config(tmp_path):
    project(tmp_path, {"agent.py": "other = Agent()"})

    assert load(tmp_path, entrypoint="agent:other").plan.root.name == "other"


def test_the_lock_reads_back_as_written(tmp_path):
    lock = ProjectLock(
        python="3.12", framework=FrameworkPin(name="adk", distribution="google-adk", version="2.10")
    )

    loaded = load(project(tmp_path, {"harnest.lock": lock.render()}))

    assert (loaded.lock, loaded.python) == (lock, "3.12")


def test_a_lock_from_a_newer_release_says_so(tmp_path):
    (fault,) = faults(project(tmp_path, {"harnest.lock": "projectSchema: 9"}))

    assert fault == "harnest.lock:1: projectSchema: was written by a newer release of Harnest"


def test_dependencies_are_normalised_with_groups_and_sources_expanded(tmp_path):
    pyproject = """
[project]
dependencies = ["Foo_Bar >= 1", "local>2", "tagged; os_name == 'posix'"]
optional-dependencies.crm = ["crm"]
[dependency-groups]
test = ["pytest"]
dev = [{include-group = "Test"}, "ruff"]
[tool.uv.sources]
local = {path = "../my lib"}
tagged = {git = "https://example.com/t.git", tag = "v1"}
"""
    dependencies = load(project(tmp_path, {"pyproject.toml": pyproject})).dependencies

    assert dependencies.requirements == (
        "foo-bar>=1",
        "local @ file:///${PROJECT_ROOT}/../my%20lib",
        'tagged @ git+https://example.com/t.git@v1 ; os_name == "posix"',
    )
    assert (dependencies.extras, dependencies.groups["dev"]) == ({"crm": ("crm",)}, ("pytest", "ruff"))


@pytest.mark.parametrize(
    ("pyproject", "expected"),
    [
        (
            '[project]\ndependencies = [\n"a==1",\n"Google_ADK",\n]',
            ":4: project.dependencies[1]: Harnest chooses",
        ),
        (
            '[project.optional-dependencies]\nx = ["langgraph"]',
            ":2: project.optional-dependencies.x[0]: Harnest",
        ),
        ('[dependency-groups]\ndev = ["harnest"]', "Harnest chooses"),
        ('[tool.uv]\noverride-dependencies = ["asyncpg"]', "Harnest chooses"),
        ('[tool.uv]\nconstraint-dependencies = ["asyncpg"]', "Harnest chooses"),
        ('[tool.uv]\nbuild-constraint-dependencies = ["langchain"]', "Harnest chooses"),
        ('[project]\ndependencies = ["--index-url x"]', "is not a requirement"),
        ('[project]\ndependencies = ["a @ https://example.com/a\\n--pre"]', "is not a requirement"),
        ('[project]\ndependencies = "a"', "must be a list"),
        ("[project]\ndependancies = []", ":2: project.dependancies: is not a known key"),
        ('[project]\ndynamic = ["dependencies"]', "cannot be dynamic"),
        ('[project]\nrequires-python = ">=3.13"', "excludes Python 3.12"),
        ('[dependency-groups]\na = [{include-group = "b"}]\nb = [{include-group = "a"}]', "a -> b -> a"),
        (
            '[project]\ndependencies = ["a"]\n[tool.uv.sources]\na = {index = "x"}',
            "only a plain path, git or url",
        ),
    ],
)
def test_a_fault_in_pyproject_is_named(tmp_path, pyproject, expected):
    (fault,) = faults(project(tmp_path, {"pyproject.toml": pyproject, "harnest.lock": "python: 3.12"}))

    assert expected in fault


def test_only_builds_and_check_read_the_compile_selection(tmp_path):
    pyproject = "[project.optional-dependencies]\ncrm = []\nmy_maps = []"
    project(
        tmp_path,
        {"pyproject.toml": pyproject, "harnest-compile.yaml": "version: 1\nextras: [my-maps, crm, crm]"},
    )
    assert projects.extras(load(tmp_path)) == ("crm", "my_maps")

    for text, expected in {
        "extras: [cmr]": "'cmr' is not in",
        "resources: []": "resources: is not a known",
    }.items():
        (tmp_path / "harnest-compile.yaml").write_text(f"version: 1\n{text}")
        load(tmp_path)
        with pytest.raises(InvalidProject, match=expected):
            load(tmp_path, thorough=True)


def test_the_process_wins_over_dotenv_which_wins_over_config(tmp_path):
    config = CONFIG + "  environment: {A: config, B: config, C: config}\n"
    dotenv = "\ufeffA=file\r\n# note\r\nexport B = \"fïle\"\r\nD=${A}/${B}\r\nE='pa${ss}'"
    loaded = load(project(tmp_path, {"config.yaml": config, ".env": dotenv}))

    variables = projects.variables(loaded, {"A": "process"})

    assert variables == {"A": "process", "B": "fïle", "C": "config", "D": "process/fïle", "E": "pa${ss}"}
    assert projects.variables(loaded, {}, dotenv=False) == dict.fromkeys("ABC", "config")


def test_a_bad_dotenv_line_is_placed_but_not_shown(tmp_path):
    loaded = load(project(tmp_path, {".env": "A=1\n\nKEY: sk-secret\n"}))

    with pytest.raises(InvalidProject, match=r"^\.env:3: is not NAME=value") as raised:
        projects.variables(loaded, {})
    assert "secret" not in str(raised.value)


def test_dotenv_may_be_a_link_or_a_virtual_environment(tmp_path):
    linked = project(tmp_path / "a", {"../common.env": "A=1"})
    (linked / ".env").symlink_to("../common.env")

    assert projects.variables(load(linked), {}) == {"A": "1"}
    assert projects.variables(load(project(tmp_path / "b", {".env/pyvenv.cfg": ""})), {}) == {}
