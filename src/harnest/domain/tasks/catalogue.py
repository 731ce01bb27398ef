"""The tasks and schedules of a project, from its `tasks/` and `cron/` files."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harnest.domain.application.declarations import Found, fault
from harnest.domain.application.failures import blaming
from harnest.domain.application.ports import Importer
from harnest.domain.compilation.plan import ApplicationPlan, Source
from harnest.domain.documents import Faults
from harnest.domain.tasks.declarations import Cron, Task


@dataclass
class Catalogue:
    agent: str
    tasks: dict[Task[..., Any], Source] = field(default_factory=dict)
    """Those that `@cron` makes included."""
    crons: list[Found[Cron]] = field(default_factory=list)

    def full_name(self, task: Task[..., Any]) -> str:
        return f"harnest.{self.agent}.tasks.{self.tasks[task].name}"

    def manifest(self) -> dict[str, list[dict[str, Any]]]:
        tasks = [
            {
                "name": self.full_name(task),
                "source": file.path,
                "queue": task.queue,
                "maxRetries": task.max_retries,
            }
            for task, file in self.tasks.items()
        ]
        crons = [
            {
                "name": f"harnest.{self.agent}.cron.{found.name}",
                "source": found.source,
                "schedule": found.value.schedule,
                "timezone": found.value.timezone,
                "task": self.full_name(found.value.task),
            }
            for found in self.crons
        ]
        return {"tasks": tasks, "crons": crons}


def read_catalogue(plan: ApplicationPlan, folder: Path, importer: Importer, faults: Faults) -> Catalogue:
    catalogue, known_faults = Catalogue(plan.name), len(faults)
    for source in plan.tasks:
        with faults.collecting(), blaming(source.path, folder):
            _add_task(catalogue, source, vars(importer.task(source.name)).get(source.name))
    if plan.crons and len(faults) == known_faults:  # A broken task's schedule would only repeat its fault.
        with importer.tasks_by_folder_name():
            for source in plan.crons:
                with faults.collecting(), blaming(source.path, folder):
                    _add_cron(catalogue, source, vars(importer.module(source.path)).get(source.name))
    return catalogue


def _add_task(catalogue: Catalogue, source: Source, declared: object) -> None:
    if not isinstance(declared, Task):
        raise fault(source.path, f"{source.name} must be a @task function")
    if declared.cron:
        raise fault(source.path, f"{source.name} has a schedule", f"Move it to cron/{source.name}.py.")
    _register(catalogue, source, declared)


def _add_cron(catalogue: Catalogue, source: Source, declared: object) -> None:
    if isinstance(declared, Task) and declared.cron:
        _register(catalogue, source, declared)
        declared = declared.cron
    if not isinstance(declared, Cron):
        raise fault(source.path, f"{source.name} must be a @cron function or a Cron")
    if declared.task not in catalogue.tasks:
        name = declared.task.__name__
        raise fault(source.path, f"{name} is not a task of this project", f"Declare it in tasks/{name}.py.")
    catalogue.crons.append(Found(source.name, source.path, declared))


def _register(catalogue: Catalogue, source: Source, declared: Task[..., Any]) -> None:
    for task, first in catalogue.tasks.items():
        if task is declared or first.name == source.name:
            cause = f"the task {source.name!r} is already declared by {first.path}"
            raise fault(source.path, cause, "Rename or remove one of them.")
    catalogue.tasks[declared] = source
