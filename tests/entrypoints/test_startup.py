import subprocess
import sys

from support.commands import harnest
from support.projects import write_project

EMBEDDER = """
import atexit, gc, os, sys
from pathlib import Path
from pydantic import BaseModel

touched = []

class Watcher:
    '''Looks at the interpreter at every import, since a trick may undo itself afterwards.'''

    def find_spec(self, *_):
        touched.extend(name for name, module in list(sys.modules.items()) if module is None)
        touched.extend(BaseModel.model_config)

sys.meta_path.insert(0, Watcher())
os._exit = lambda code: print("os._exit")
gc.disable()
collector = gc.get_threshold(), gc.get_freeze_count()

from harnest.entrypoints.containers.tool import ToolContainer
from harnest.testing import ScriptedModel

class OneModel:
    def open(self, declared):
        return ScriptedModel("Hello.")

tool = ToolContainer(python=sys.executable)
tool.agent_processes.override(tool.in_process)
tool.agent_container.add_kwargs(models=OneModel(), ephemeral=True)
tool.agents().call(tool.projects().load(Path(sys.argv[1])), "run", {"message": "Hi"})

from dependency_injector import providers

assert providers.yaml, "dependency-injector has lost its YAML support"
assert not touched, set(touched)
assert not gc.isenabled() and (gc.get_threshold(), gc.get_freeze_count()) == collector
"""


def test_no_trick_touches_an_embedders_process(tmp_path):
    project = write_project(tmp_path, "langgraph")
    done = subprocess.run(
        [sys.executable, "-c", EMBEDDER, project], capture_output=True, text=True, timeout=240
    )
    assert (done.returncode, done.stdout) == (0, "Hello.\n"), done.stderr


def test_the_harnest_command_does_not_import_what_the_injector_probes_for(tmp_path):
    imported = harnest("check", write_project(tmp_path), env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "dependency_injector.wiring" in imported
    assert "fastapi.routing" not in imported


def test_the_harness_is_also_a_command_of_harnest():
    assert "harness init" in harnest("harness", "--help").stdout


ADK_AGENT = """
import sys
from harnest.entrypoints import startup

with startup.deferred_imports():
    import harnest.adapters.frameworks.adk.framework
assert not {"PIL", "obstore", "pypdf", "tinytag"} & set(sys.modules)

from google.adk.agents import LlmAgent
from google.genai import types
from PIL import Image

picture = Image.new("RGB", (1, 1))
assert LlmAgent(name="a", static_instruction=picture).static_instruction is picture
assert types.Part(picture).inline_data.data and not isinstance("text", types.PIL_Image)
"""


def test_adk_is_imported_without_pillow_and_still_takes_images():
    done = subprocess.run([sys.executable, "-c", ADK_AGENT], capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr
