"""Everything that is held for one user: reading all of it, and erasing all of it."""

import asyncio
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from harnest.domain.assets.records import AssetScope, StoredFile
from harnest.domain.assets.service import Assets
from harnest.domain.authoring.eval_capture import ErasableCaptures
from harnest.domain.authoring.memory.records import MemoryRecord
from harnest.domain.authoring.tasks.ports import JobRecords
from harnest.domain.common.errors import RunFailed
from harnest.domain.conversation.ledger.ports import RunFilter
from harnest.domain.conversation.ledger.service import Ledger
from harnest.domain.conversation.ledger.shapes import iso_time, run_json, totals_json
from harnest.domain.conversation.ports import Store
from harnest.domain.runtime.journal.record import Entry
from harnest.domain.runtime.memory.service import Memories

EXPORT_VERSION = 1
ALL = 2**31
STOP_SECONDS = 60
POLL_SECONDS = 0.1
TASK_STOP_SECONDS = 2
"""How long a running task takes to notice that it was cancelled."""


class UserData:
    """Works on the stores alone, so the agent may be serving in other processes, or not at all."""

    def __init__(
        self,
        store: Store,
        assets: Assets,
        memories: Memories,
        jobs: JobRecords | None,
        captures: ErasableCaptures | None = None,
    ) -> None:
        self._store = store
        self._assets = assets
        self._memories = memories
        self._jobs = jobs
        self._captures = captures

    async def export(self, user_id: str) -> tuple[dict[str, Any], dict[str, StoredFile]]:
        """Return the user's data as JSON, and their files by the paths that it gives them."""
        ledger = Ledger(self._store.ledger)
        files = {f"files/{file.key}": file for file in await self._assets.of_user(user_id)}
        runs = await ledger.runs(RunFilter(user_id=user_id), limit=ALL)
        captured = await self._captures.of_runs({each.run.id for each in runs}) if self._captures else ()
        usage = await ledger.usage("day", user_id=user_id)
        return {
            "version": EXPORT_VERSION,
            "userId": user_id,
            "sessions": [
                await self._session(user_id, *session)
                for session in await self._store.users.sessions(user_id)
            ],
            "state": await self._store.users.own_state(user_id),
            "files": [_file_json(path, file) for path, file in files.items()],
            "memories": [_memory_json(record) async for record in self._memories.records_of(user_id)],
            "tasks": await self._jobs.of_user(user_id) if self._jobs else [],
            "schedules": await self._jobs.schedules_of_user(user_id) if self._jobs else [],
            "runs": list(map(run_json, runs)),
            **({"captures": [record.to_json() for record in captured]} if self._captures else {}),
            "usage": [totals_json(day, totals) for day, totals in usage.items()],
        }, files

    async def erase(self, user_id: str) -> dict[str, int]:
        """Stop the user's work, delete their data, and take their id off the ledger. Returns the counts."""
        await self._stop_work(user_id)
        counts = {"tasks": await self._jobs.delete_of_user(user_id) if self._jobs else 0}
        sessions = await self._store.users.sessions(user_id)
        for session_id, _ in sessions:
            await self._store.delete_session(user_id, session_id)
        counts |= {"sessions": len(sessions), "files": await self._assets.delete_of_user(user_id)}
        for session_id, _ in sessions:  # An authored store may hold files that the catalogue lacks.
            await self._assets.delete_of_session(AssetScope(user_id, session_id))
        counts["memories"] = await self._memories.delete_user(user_id)
        if self._captures:  # Only the ledger says whose a record is, so this comes before it forgets.
            runs = await Ledger(self._store.ledger).runs(RunFilter(user_id=user_id), limit=ALL)
            counts["captures"] = await self._captures.delete_of_runs({each.run.id for each in runs})
        return counts | {"runs": await self._store.users.forget(user_id)}

    async def _stop_work(self, user_id: str) -> None:
        """Code that went on running could store something new. A task may start a turn, and a turn a task."""
        try:
            async with asyncio.timeout(STOP_SECONDS):
                while True:
                    has_turns = await self._store.users.cancel_turns(user_id)
                    if self._jobs and await self._jobs.cancel_of_user(user_id):
                        await asyncio.sleep(TASK_STOP_SECONDS)
                    elif not has_turns:
                        return
                    await asyncio.sleep(POLL_SECONDS)
        except TimeoutError:
            raise RunFailed(
                f"This user still had turns or tasks running after {STOP_SECONDS} seconds, so nothing was "
                "erased.\n  Withdraw their access, and try again."
            ) from None

    async def _session(self, user_id: str, session_id: str, kept: dict[str, Any]) -> dict[str, Any]:
        transcript = await self._store.transcript(user_id, session_id, start=0, limit=ALL)
        return {"id": session_id, **kept, "messages": _messages(transcript.entries if transcript else ())}


def _messages(entries: Sequence[Entry]) -> list[dict[str, Any]]:
    return [
        {
            "role": entry.message.role,
            "author": entry.author,
            "createdAt": iso_time(entry.created_at),
            "text": entry.message.text,
            "files": [file.url for file in entry.message.attachments],
            "toolCalls": list(map(asdict, entry.message.tool_calls)),
        }
        for entry in entries
    ]


def _memory_json(record: MemoryRecord) -> dict[str, Any]:
    return {
        "namespace": record.scope.namespace,
        "key": record.key,
        "content": record.content,
        "metadata": dict(record.metadata),
        "source": dict(record.source),
    }


def _file_json(path: str, file: StoredFile) -> dict[str, Any]:
    return {
        "path": path,
        "id": file.id,
        "sessionId": file.scope.session_id,
        "name": file.name,
        "mediaType": file.media_type,
        "createdAt": iso_time(file.created_at),
    }
