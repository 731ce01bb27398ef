"""From a plan to an application: run the authored files, and report every fault in one pass."""

from pathlib import Path

from harnest.domain.application.application import Application
from harnest.domain.application.binding import Binder
from harnest.domain.application.current import select_framework
from harnest.domain.application.declarations import Declarations
from harnest.domain.application.failures import blaming
from harnest.domain.application.hooks import Hooks
from harnest.domain.application.lifecycle_files import read_hooks
from harnest.domain.application.ports import Framework, Importer
from harnest.domain.authoring import lifecycle
from harnest.domain.authoring.output import OutputPolicy
from harnest.domain.compilation.plan import ApplicationPlan
from harnest.domain.documents import Faults
from harnest.domain.extensions.lifetime import Extensions, exported_extension
from harnest.domain.files import Files
from harnest.domain.project.layout import SOURCE_FOLDER
from harnest.domain.tasks.catalogue import read_catalogue


def load_application(
    plan: ApplicationPlan, folder: Path, files: Files, importer: Importer, framework: Framework
) -> Application:
    select_framework(plan.framework)
    importer.open(folder)
    if plan.mode == "advanced":
        importer.expose(SOURCE_FOLDER)
    faults = Faults()

    extensions = []
    for extension in plan.extensions:
        with faults.collecting(), blaming(f"{extension.path}/extension.py", folder):
            module = importer.extension(extension.name, extension.path)
            extensions.append((extension, exported_extension(module, extension)))
    faults.raise_errors()  # Whatever imports a broken extension would only repeat its fault.

    background = read_catalogue(plan, folder, importer, faults)
    hooks = read_hooks(plan, folder, importer, faults)
    declarations = Declarations(folder, files, importer, faults).read(plan)
    faults[:] = dict.fromkeys(faults)  # A broken module in lib/ fails in every file that imports it.
    faults.raise_errors()

    for hook in hooks[lifecycle.framework_extension]:
        with blaming(hook.path, folder, hook.line):
            framework.extend(hook.function())
    return Application(
        plan=plan,
        folder=folder,
        root=Binder(folder, files, framework).bind(declarations, plan.mode),
        tools={tool.name: tool.value.function for tool in declarations.tools if tool.value.function},
        background=background,
        hooks=hooks,
        extensions=Extensions(extensions),
        output_policy=_output_policy(hooks, folder),
    )


def _output_policy(hooks: Hooks, folder: Path) -> OutputPolicy:
    for hook in hooks[lifecycle.output_policy]:
        with blaming(hook.path, folder, hook.line):
            if not isinstance(policy := hook.function(), OutputPolicy):
                raise TypeError(
                    f"an output_policy factory returns an OutputPolicy, not {type(policy).__name__}"
                )
            return policy
    return OutputPolicy()
