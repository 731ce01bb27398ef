"""The `users export` and `users erase` commands."""

import asyncio
import json
import os
import zipfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import click

from harnest.adapters.stores.left_jobs import left_jobs
from harnest.adapters.stores.sqlite import drop_deleted_bytes
from harnest.domain.authoring.eval_capture import ErasableCaptures
from harnest.domain.authoring.lifecycle import ASSET_STORAGE, CUSTOM_STORAGE, EVAL_CAPTURE
from harnest.domain.authoring.stores import SqliteFile
from harnest.domain.authoring.tasks.ports import JobRecords
from harnest.domain.common.errors import HarnestError, RunFailed
from harnest.domain.conversation.errors import StoreUnavailable
from harnest.domain.conversation.users import UserData
from harnest.domain.runtime import resources
from harnest.domain.toolchain.agent_process.commands import EraseUserCommand, ExportUserCommand
from harnest.entrypoints.agent.ledger import lasting_store
from harnest.entrypoints.containers.agent import AgentContainer


def export(command: ExportUserCommand, container: AgentContainer) -> None:
    """Write everything that is held for a user to a zip file that only its owner can read."""

    async def write(archive: zipfile.ZipFile) -> dict[str, int]:
        async with _user_data(container) as users:
            data, files = await users.export(command.id)
            archive.writestr("user.json", json.dumps(data, indent=2, ensure_ascii=False))
            for path, file in files.items():
                with archive.open(path, "w", force_zip64=True) as content:
                    async for chunk in container.assets().read(file):
                        content.write(chunk)
        return {
            name: len(value) for name, value in data.items() if isinstance(value, list) and name != "usage"
        }

    if command.file.exists():
        raise HarnestError(f"{command.file} exists already. Name another file with --to.")
    with open(command.file, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as target:
        try:
            with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
                counts = asyncio.run(write(archive))
        except BaseException:
            target.close()
            command.file.unlink()
            raise
    click.echo(f"Exported to {command.file} ({_listed(counts)})")
    if not any(counts.values()):
        click.echo(_none_found(command.id), err=True)


def erase(command: EraseUserCommand, container: AgentContainer) -> None:
    """Erase everything that is held for a user."""

    async def work() -> dict[str, int]:
        async with _user_data(container) as users:
            return await users.erase(command.id)

    counts = asyncio.run(work())
    database = container.database()
    for path in _sqlite_files(database.path) if isinstance(database, SqliteFile) else ():
        try:
            drop_deleted_bytes(path)
        except StoreUnavailable as error:
            cause = error.__cause__ or "another process kept it busy"
            raise RunFailed(
                f"The user's rows are deleted, but their bytes remain in {path}: {cause}\n  Erase them again."
            ) from None
    erased = f"Erased {command.id} ({_listed(counts)}). Their runs stay in the ledger, with no user."
    click.echo(erased if any(counts.values()) else _none_found(command.id))


@asynccontextmanager
async def _user_data(container: AgentContainer) -> AsyncIterator[UserData]:
    """Open the stores, but no model or connection, so that no key is needed."""
    async with AsyncExitStack() as stack:
        store = await stack.enter_async_context(lasting_store(container))
        for authored in container.application().named(ASSET_STORAGE).values():
            await resources.start(authored, stack)
        await stack.enter_async_context(container.memories().running())
        jobs: JobRecords | None
        if container.plan().has_tasks:
            from harnest.adapters.queues.records import job_records

            jobs = stack.enter_context(job_records(container.task_database(), container.plan().name))
        else:
            jobs = await stack.enter_async_context(
                left_jobs(container.task_database(), container.plan().name)
            )
        yield UserData(
            store, container.assets(), container.memories(), jobs, await _captures(container, stack)
        )


async def _captures(container: AgentContainer, stack: AsyncExitStack) -> ErasableCaptures | None:
    application = container.application()
    for rule in application.hooks[EVAL_CAPTURE]:
        store = application.named(CUSTOM_STORAGE)[rule.mark.name or ""]
        if isinstance(store, ErasableCaptures):
            await resources.start(store, stack)
            return store
        click.echo(
            f"The store {rule.mark.name!r} is left out: it lacks of_runs and delete_of_runs.", err=True
        )
    return None


def _sqlite_files(sessions: Path) -> list[Path]:
    return sorted(sessions.absolute().parent.glob("*.db"))


def _none_found(user_id: str) -> str:
    """A misspelt id must not pass for a request that was carried out."""
    return f"No data of {user_id!r} was found. Check the id: `usage --by user` lists those that have runs."


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{name}: {count:,}" for name, count in counts.items())
