"""Servers that are killed, stopped, overloaded or cut off. benchmarks/soak.py does the same at length."""

import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import httpx
import pytest

from harnest.domain.runtime.journal.ending import OUTCOME_UNKNOWN
from support.live import opened
from support.postgres import postgres_server, shared_postgres
from support.served import PATIENCE, Served, calling, frames, project
from support.waiting import eventually


@pytest.fixture
def threads():
    with ThreadPoolExecutor(32) as pool:
        yield pool


@pytest.mark.parametrize(("framework", "database"), [("adk", "sqlite"), ("langgraph", "postgres")])
def test_kills_under_load_lose_no_acknowledged_turn(tmp_path, model, threads, framework, database):
    environment = {"HARNEST_DATABASE_URL": shared_postgres().database()} if database == "postgres" else {}
    with Served(project(tmp_path / "agent", framework), model, **environment) as server:
        acknowledged = {}

        def load(session):
            with suppress(httpx.TransportError):
                for number in count():
                    text = calling("note", text=f"{session} {number}")
                    assert server.ask(text, session).status_code == 200
                    acknowledged[session].append(text)

        def all_have_spoken():
            return all(len(texts) >= 2 for texts in acknowledged.values())

        for _ in range(2):
            sessions = [server.session() for _ in range(4)]
            acknowledged |= {session: [] for session in sessions}
            loads = [threads.submit(load, session) for session in sessions]
            eventually(all_have_spoken)
            server.kill()
            for ended in loads:
                ended.result()
            server.start()

        for session, texts in acknowledged.items():
            assert server.ask("still there?", session).status_code == 200
            said = [message["content"] for message in server.messages(session) if message["role"] == "user"]
            assert said[: len(texts)] == texts
        assert len(server.marks()) == len(set(server.marks()))


@pytest.mark.parametrize("framework", ["adk", "langgraph"])
def test_two_replicas_and_the_death_of_one(tmp_path, model, threads, framework):
    folder, url = project(tmp_path / "agent", framework), shared_postgres().database()
    with (
        Served(folder, model, HARNEST_DATABASE_URL=url) as one,
        Served(folder, model, HARNEST_DATABASE_URL=url) as two,
    ):
        shared = one.session()
        list(threads.map(lambda n: (one, two)[n % 2].ask(f"m{n}", shared).raise_for_status(), range(32)))
        texts = [message["content"] for message in two.messages(shared)]
        assert sorted(texts[::2]) == sorted(f"m{n}" for n in range(32))
        assert texts[1::2] == [f"You said: {text}" for text in texts[::2]]

        stored, held = (
            one.ask(text).json()
            for text in (calling("refund", amount=5, to="ana"), calling("deploy", target="eu"))
        )
        busy = one.session()
        threads.submit(one.ask, calling("block", name="charge"), busy)
        eventually(lambda: "charge" in one.marks())
        one.kill()

        def approve(waiting):
            return two.http.post(
                f"/approvals/{waiting['requiredAction']['id']}", json={"decision": "approve"}
            )

        assert approve(stored).json()["outputText"] == "Result: refunded"
        assert two.ask("did it work?", busy).status_code == 200
        assert two.messages(busy)[2]["content"] == OUTCOME_UNKNOWN
        assert approve(held).status_code in (409, 503)  # 409 if recovery has ended its turn already.
        assert two.poll(held["sessionId"], held["id"])["status"] == "failed"
        assert sorted(two.marks()) == ["charge", "plan eu", "refund ana"]


def test_sigterm_lets_turns_finish_then_interrupts_the_rest(tmp_path, model, threads):
    settings = {"live": True, "http": {"drainSeconds": 5}}
    with Served(project(tmp_path / "agent", "langgraph"), model, settings) as server, opened(server) as live:
        session = server.session()
        quick = threads.submit(server.ask, calling("block", name="quick"))
        stuck = threads.submit(server.ask, calling("block", name="stuck"), session, stream=True)
        live.send("connect")
        live.send("response.create", input=calling("block", name="socket"))
        eventually(lambda: len(server.marks()) == 3)
        with socket.create_connection(("127.0.0.1", server.port), timeout=PATIENCE) as late:
            head = "POST /responses HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n"
            late.sendall(f"{head}content-length: 15\r\nexpect: 100-continue\r\n\r\n".encode())
            assert b"100 Continue" in late.recv(1024)
            server.process.send_signal(signal.SIGTERM)
            eventually(lambda: not server.answers())
            late.sendall(b'{"input": "hi"}')
            assert late.recv(1024).startswith(b"HTTP/1.1 200")
        for name in ("quick", "socket"):
            server.release(name)
        assert quick.result().json()["outputText"] == "Result: released"
        assert live.until("response.completed")[-1]["outputText"] == "Result: released"
        assert frames(stuck.result().text)[-1]["error"] == "The response was interrupted"
        assert server.process.wait() == 0

        server.start()
        assert server.ask("and now?", session).status_code == 200


def test_capacity_timeout_and_a_lost_database(tmp_path, model, threads):
    settings = {"openapi": False, "http": {"maxConcurrentRequests": 1, "requestTimeoutSeconds": 5}}
    folder = project(tmp_path / "agent", "langgraph")
    with (
        postgres_server() as postgres,
        Served(folder, model, settings, HARNEST_DATABASE_URL=postgres.database()) as server,
    ):
        assert f"Sessions  postgresql://127.0.0.1:{postgres.port}/postgres\n" in server.log.read_text()
        assert server.http.get("/docs").status_code == 404
        with opened(server) as live:
            assert live.close_code() == 1008

        session = server.session()
        slow = threads.submit(server.ask, calling("block", name="slow"), session)
        eventually(server.marks)
        full = server.ask("hello")
        assert (full.status_code, full.headers["retry-after"], full.json()) == (
            503,
            "1",
            {"detail": "The server is at capacity"},
        )
        assert server.http.get(f"/sessions/{session}").status_code == 200
        assert (slow.result().status_code, slow.result().json()["detail"]) == (504, "Response timed out")

        cut_off = threads.submit(server.ask, calling("block", name="cut"), session)
        eventually(lambda: "cut" in server.marks())
        postgres.stop()
        server.release("cut")
        for reply in (server.http.get(f"/sessions/{session}"), server.http.get("/readyz")):
            assert (reply.status_code, reply.json()["detail"]) == (503, "The session store is unavailable")
        assert server.http.get("/healthz").status_code == 200
        postgres.start()
        assert cut_off.result().status_code in (200, 504)  # Its own deadline ran during the outage.
        assert server.ask("hello", session).status_code == 200
        results = [message["content"] for message in server.messages(session) if message["role"] == "tool"]
        assert results == [OUTCOME_UNKNOWN, "released"]
