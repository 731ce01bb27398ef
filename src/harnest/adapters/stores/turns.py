"""The `TurnStore` port in SQL."""

import time
from collections.abc import Iterator, Sequence

from harnest.adapters.stores.admissions import admit
from harnest.adapters.stores.approvals import offer_to_approvers
from harnest.adapters.stores.codec import as_json, decode_items, encode, encode_items
from harnest.adapters.stores.continuations import make_due_if_settled
from harnest.adapters.stores.engine import Statement, Transaction, each, for_rows, only_if, reading
from harnest.adapters.stores.ledger_writes import ledger_updates
from harnest.adapters.stores.tables import (
    IS_OPEN,
    STILL_HELD,
    THE_SESSION,
    TURN,
    Tables,
    add_entries,
    journal_from,
    not_renewed,
)
from harnest.domain.conversation.ports import DuplicateTurn, Lease, LeaseLost, StoredWait
from harnest.domain.conversation.quotas import TurnQuota
from harnest.domain.runtime.journal.items import Ended, Item, Paused, WaitSettled
from harnest.domain.runtime.journal.record import WaitOutcome
from harnest.domain.runtime.journal.turn import Turn

APPEND = f"""INSERT INTO harnest_journal (app, turn_id, position, fence, items)
    SELECT app, $3, $4, fence, $5 FROM harnest_sessions WHERE {STILL_HELD} {{lock_rows}}
    ON CONFLICT DO NOTHING RETURNING fence"""
WAS_APPENDED = (
    "SELECT 1 FROM harnest_journal WHERE app = $1 AND turn_id = $2 AND position = $3 AND fence = $4"
)
END = """UPDATE harnest_turns SET ended_at = $3, input = NULL, caller = NULL, queued_until = NULL
    WHERE app = $1 AND id = $2"""
SETTLE = """UPDATE harnest_waits SET outcome = $3, settled_at = $4
    WHERE app = $1 AND id = $2 AND outcome = 'pending' RETURNING id"""


class SqlTurns(Tables):
    """Turns and their journals. One row of a journal holds the items of one write."""

    async def append(self, lease: Lease, turn: Turn, items: Sequence[Item]) -> None:
        # All of it is encoded here: the turn may go on changing while the write waits for its batch.
        state, has_ended = encode(lease.state), isinstance(items[-1], Ended)
        texts = [encode(entry) for entry in turn.entries] if has_ended else []
        row = (lease.key, lease.fence, turn.id, turn.stored, encode_items(items))
        stops = [item for item in items if type(item) in (Paused, WaitSettled, Ended)]
        first, waits = Statement(APPEND, row), [*self._wait_updates(turn, stops)]
        rest = [*self._session_updates(lease, stops, state, len(texts)), *waits]
        if has_ended:
            rest += [*self._ending(lease, turn), *add_entries(lease.key, lease.length, texts)]
        with self._lanes.for_user(turn.user_id) as lanes:
            rest += ledger_updates(
                self._app, turn, items, session=lease.key, position=lease.length, lanes=lanes
            )
            # The statements of a wait build on each other.
            is_new = await (
                self._engine.write(only_if(first, rest)) if waits else self._engine.write_if(first, rest)
            )
        if not (
            is_new or await self._engine.read(WAS_APPENDED, self._app, turn.id, turn.stored, lease.fence)
        ):
            raise LeaseLost
        if is_new:
            lease.stored_state = state
        if has_ended:
            self._histories.extend(lease.key, lease.length, turn.entries, sum(map(len, texts)))

    def limit_turns(self, quota: TurnQuota) -> None:
        self._quota = quota

    async def enqueue(self, turn: Turn, seconds: float) -> bool:
        session = (self._app, turn.user_id, turn.session_id)
        request = [encode(part) for part in (turn.header, turn.given, turn.caller)]

        def transaction() -> Transaction[bool]:
            found = yield Statement(
                f"SELECT key FROM harnest_sessions AS s WHERE {THE_SESSION} {{lock_rows}}", session
            )
            query = """INSERT INTO harnest_turns
                (app, id, user_id, session, header, input, caller, queued_until)
                VALUES ($1, $2, $3, $4, $5, $6, $7, {now} + $8) ON CONFLICT DO NOTHING RETURNING id"""
            if found and not (
                yield Statement(query, (self._app, turn.id, turn.user_id, found[0][0], *request, seconds))
            ):
                raise DuplicateTurn
            if found:
                yield from admit(self._app, turn, self._quota)
            return bool(found)

        return await self._engine.write(transaction())

    async def end_queued(self, turn: Turn) -> bool:
        items = encode_items(turn.items)

        def transaction() -> Transaction[bool]:
            query = f"{END} AND queued_until IS NOT NULL RETURNING id"
            if was_queued := bool((yield Statement(query, (self._app, turn.id, time.time())))):
                yield Statement(
                    "INSERT INTO harnest_journal VALUES ($1, $2, 0, 0, $3)", (self._app, turn.id, items)
                )
                yield from each(ledger_updates(self._app, turn, turn.items))
            return was_queued

        return await self._engine.write(transaction())

    async def orphaned_turns(self, *, limit: int) -> list[Turn]:
        query = f"""SELECT {TURN} FROM harnest_turns AS t
            WHERE t.app = $1 AND t.queued_until < {{now}} AND {not_renewed("t.id")}
            ORDER BY t.queued_until LIMIT $2"""
        return await self._turns(query, limit)

    async def turn(self, user_id: str, turn_id: str) -> Turn | None:
        query = f"SELECT {TURN} FROM harnest_turns AS t WHERE t.app = $1 AND t.id = $2 AND t.user_id = $3"
        return next(iter(await self._turns(query, turn_id, user_id)), None)

    async def newer_items(self, turn: Turn) -> list[Item] | None:
        sql, values, _ = journal_from(self._app, turn.id, len(turn.items))
        if rows := await self._engine.read(sql, *values):
            return [item for (text,) in rows for item in decode_items(text)]
        query = "SELECT 1 FROM harnest_turns WHERE app = $1 AND id = $2"
        return [] if await self._engine.read(query, self._app, turn.id) else None

    async def turns(self, user_id: str, session_id: str | None, *, limit: int) -> list[Turn]:
        query = f"""SELECT {TURN} FROM harnest_sessions AS s JOIN harnest_turns AS t ON t.session = s.key
            WHERE s.app = $1 AND s.user_id = $2 AND s.id {"=" if session_id else ">"} $3
            ORDER BY t.ended_at DESC NULLS FIRST, t.id LIMIT $4"""
        return await self._turns(query, user_id, session_id or "", limit)

    async def open_turn(self, user_id: str, session_id: str) -> Turn | None:
        query = f"""SELECT {TURN} FROM harnest_sessions AS s JOIN harnest_turns AS t ON t.session = s.key
            WHERE {THE_SESSION} AND {IS_OPEN}"""
        return next((turn for turn in await self._turns(query, user_id, session_id) if not turn.ended), None)

    async def wait(self, user_id: str, wait_id: str) -> StoredWait | None:
        query = f"""SELECT w.outcome, w.settled_at, {TURN}
            FROM harnest_waits AS w JOIN harnest_turns AS t ON t.app = w.app AND t.id = w.turn_id
            WHERE w.app = $1 AND w.id = $2 AND t.user_id = $3"""
        for outcome, settled_at, *columns in await self._engine.read(query, self._app, wait_id, user_id):
            (turn,) = await reading(self._engine, self._load_turns([columns]))
            if wait_id in turn.waits:  # Its session may have been deleted between the two reads.
                return StoredWait(outcome=outcome, settled_at=settled_at, turn=turn)
        return None

    async def settle_wait(self, wait_id: str, outcome: WaitOutcome) -> bool:
        return bool(await self._engine.write_one(SETTLE, self._app, wait_id, outcome, time.time()))

    async def _turns(self, query: str, *values: object) -> list[Turn]:
        rows = await self._engine.read(query, self._app, *values)
        return await reading(self._engine, self._load_turns(rows))

    def _session_updates(
        self, lease: Lease, items: Sequence[Item], state: str, added: int
    ) -> Iterator[Statement]:
        is_over = any(
            isinstance(item, Ended) or (isinstance(item, Paused) and not item.held) for item in items
        )
        new_state = [state] if state != lease.stored_state else []
        if is_over or new_state:
            query = f"""UPDATE harnest_sessions SET length = $2, updated_at = $3
                {", state = $4" if new_state else ""} {", holder = NULL, cancel = NULL" if is_over else ""}
                WHERE key = $1"""
            yield Statement(query, (lease.key, lease.length + added, time.time(), *new_state))

    def _wait_updates(self, turn: Turn, items: Sequence[Item]) -> Iterator[Statement]:
        """`harnest_waits` finds a turn by its wait's id, and finds the waits that are overdue."""
        for item in items:
            if isinstance(item, Paused):
                wait = (self._app, item.wait_id, turn.id, turn.waits[item.wait_id].expires_at)
                yield Statement("INSERT INTO harnest_waits VALUES ($1, $2, $3, 'pending', $4, NULL)", wait)
                if turn.waits[item.wait_id].permission:
                    yield offer_to_approvers(self._app, turn.user_id, turn.waits[item.wait_id])
                if turn.waits[item.wait_id].kind == "continuation":
                    yield from make_due_if_settled(self._app, item.wait_id)
            elif isinstance(item, WaitSettled):
                yield Statement(SETTLE, (self._app, item.wait_id, item.outcome, time.time()))
                query = "UPDATE harnest_turns SET caller = $3 WHERE app = $1 AND id = $2"
                yield Statement(query, (self._app, turn.id, encode(turn.caller)))

    def _ending(self, lease: Lease, turn: Turn) -> Iterator[Statement]:
        yield Statement(END, (self._app, turn.id, time.time()))
        for owner, changes in turn.framework_changes.items():
            yield from for_rows(
                "DELETE FROM harnest_framework_state WHERE session = $1 AND owner = $2 AND key = $3",
                [(lease.key, owner, key) for key, value in changes.items() if value is None],
            )
            yield from for_rows(
                """INSERT INTO harnest_framework_state VALUES ($1, $2, $3, $4)
                ON CONFLICT (session, owner, key) DO UPDATE SET value = excluded.value""",
                [
                    (lease.key, owner, key, as_json(value))
                    for key, value in changes.items()
                    if value is not None
                ],
            )
