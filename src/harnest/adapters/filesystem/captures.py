"""Captured turns in local files."""

import asyncio
import json
import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

from harnest.domain.authoring.eval_capture import CaptureRecord

DAY_FILES = "????-??-??.jsonl"
RUN_ID = re.compile(rb'"invocationId": "([^"]+)"')
"""It also finds the id in a line that a crash cut short."""


class LocalCaptureStore:
    """Keeps captured turns in a JSON Lines file for each UTC day, which only its owner can read."""

    def __init__(self, directory: str | os.PathLike[str], *, retention_days: int = 30) -> None:
        if retention_days < 1:
            raise ValueError("retention_days must be at least 1")
        self._directory = Path(directory)
        self._retention = timedelta(days=retention_days)

    async def start(self) -> None:
        await asyncio.to_thread(self._purge)

    async def close(self) -> None:
        """No file stays open."""

    async def append(self, record: CaptureRecord) -> None:
        await asyncio.to_thread(self._append, record)

    async def list(self, *, since: datetime | None = None, limit: int = 100) -> list[CaptureRecord]:
        """List records, newest first."""
        wanted = (each for each in self._records() if since is None or each.captured_at >= since.astimezone())
        return await asyncio.to_thread(lambda: [*islice(wanted, limit)])

    async def of_runs(self, ids: Collection[str]) -> Sequence[CaptureRecord]:
        return await asyncio.to_thread(
            lambda: [each for each in self._records() if each.invocation_id in ids]
        )

    async def delete_of_runs(self, ids: Collection[str]) -> int:
        return await asyncio.to_thread(
            sum, (_blank_out(path, ids) for path in self._directory.glob(DAY_FILES))
        )

    def _append(self, record: CaptureRecord) -> None:
        path = self._directory / f"{record.captured_at.astimezone(UTC).date()}.jsonl"
        if not path.exists():
            self._directory.mkdir(parents=True, exist_ok=True)
            self._purge()
        # One unbuffered write, so that the lines of several workers do not mix.
        with open(path, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(json.dumps(record.to_json()).encode() + b"\n")

    def _records(self) -> Iterator[CaptureRecord]:
        for path in sorted(self._directory.glob(DAY_FILES), reverse=True):
            for line in reversed(path.read_bytes().splitlines()):
                with suppress(json.JSONDecodeError):  # A crash may have cut a line short.
                    yield CaptureRecord.from_json(json.loads(line))

    def _purge(self) -> None:
        oldest = str((datetime.now(UTC) - self._retention).date())
        for path in self._directory.glob(DAY_FILES):
            if path.stem < oldest:
                path.unlink(missing_ok=True)


def _blank_out(path: Path, ids: Collection[str]) -> int:
    """Overwrite the lines of these runs in place, since a server may be appending to the file."""
    count = start = 0
    with path.open("r+b") as file:
        for line in file.readlines():
            if (found := RUN_ID.search(line)) and found[1].decode() in ids:
                file.seek(start)
                file.write(b" " * len(line.rstrip(b"\n")))
                count += 1
            start += len(line)
    return count
