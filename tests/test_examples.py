import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.projects import FRAMEWORKS

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize("framework", FRAMEWORKS)
@pytest.mark.parametrize("name", sorted(config.parent.name for config in EXAMPLES.glob("*/config.yaml")))
def test_an_example_passes_its_own_tests(tmp_path, name, framework):
    project = shutil.copytree(
        EXAMPLES / name, tmp_path / name, ignore=shutil.ignore_patterns(".harnest", "*.lock")
    )
    config = project / "config.yaml"
    config.write_text(re.sub(r"name: (adk|langgraph)", f"name: {framework}", config.read_text()))

    command = [sys.executable, "-m", "harnest", "--python", sys.executable, "test", project, "--smoke"]
    command += ["--evals"] if (project / "evals").is_dir() else []
    done = subprocess.run(command, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
    assert " passed" in done.stdout + done.stderr
