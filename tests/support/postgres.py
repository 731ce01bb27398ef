"""A throw-away PostgreSQL server from the system's packages."""

import atexit
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path


def _programs():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    if not found[-1]:
        raise RuntimeError("These tests need PostgreSQL's server programs: apt-get install postgresql")
    return Path(found[-1]).resolve().parent


class Postgres:
    def __init__(self, folder, *, durable=False):
        self._folder = folder
        self._programs = _programs()
        self._durable = durable
        self._as_owner = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            owner = pwd.getpwnam("nobody")
            os.chown(folder, owner.pw_uid, owner.pw_gid)
            self._as_owner = {"user": owner.pw_uid, "group": owner.pw_gid, "extra_groups": []}
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._run("initdb", "-D", "data", "-U", "harnest", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync={'on' if self._durable else 'off'}"
        self._run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options, "-t", "120")

    def stop(self):
        """As abruptly as a crash."""
        if (self._folder / "data" / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "-D", "data", "-m", "immediate", "-t", "120")

    def database(self):
        """The URL of an empty schema of its own, which is much quicker to make than a database."""
        name = f"test_{uuid.uuid4().hex}"
        url = f"postgresql://harnest@127.0.0.1:{self.port}/postgres"
        self._run("psql", "-X", url, "-c", f"CREATE SCHEMA {name}")
        return f"{url}?sslmode=disable&options=-csearch_path%3D{name}"

    def _run(self, program, *arguments):
        done = subprocess.run(
            [self._programs / program, *arguments],
            cwd=self._folder,
            env={"PATH": os.defpath},
            capture_output=True,
            text=True,
            **self._as_owner,
        )
        if done.returncode:
            raise RuntimeError(f"{program} failed:\n{done.stdout}{done.stderr}")


@contextmanager
def postgres_server(*, durable=False):
    with tempfile.TemporaryDirectory(prefix="harnest-postgres-") as folder:
        server = Postgres(Path(folder), durable=durable)
        try:
            server.start()
            yield server
        finally:
            server.stop()


@cache
def shared_postgres():
    """One server for all the tests of this process that do not stop it."""
    lifetime = ExitStack()
    atexit.register(lifetime.close)
    return lifetime.enter_context(postgres_server())
