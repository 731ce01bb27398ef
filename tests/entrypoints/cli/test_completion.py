import os
import subprocess
import sys
from pathlib import Path


def test_the_bash_script_completes_commands_and_their_options():
    script = """
    eval "$(harnest completion bash)"
    COMP_WORDS=(harnest ser) COMP_CWORD=1; _harnest_completion harnest
    COMP_WORDS=(harnest env sync --fro) COMP_CWORD=3; _harnest_completion harnest
    echo "${COMPREPLY[@]}"
    """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    assert (
        subprocess.check_output(["bash", "-c", script], env=os.environ | {"PATH": path})
        == b"serve --frozen\n"
    )
