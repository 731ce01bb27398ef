"""Puts real executables of both frameworks on trial, in a chroot that holds glibc and nothing else.

It has no Python, shell, /proc or /dev, and no network but loopback. This needs Linux, with root or user
namespaces, and `ip` and `openssl`. `build` or `try` as the argument does only that half.
"""

import json
import os
import random
import re
import shutil
import ssl
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from agents import write_agent
from measure import WORKSPACE, seconds

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.commands import harnest, serving
from support.model_server import ModelServer, call

FOLDER = WORKSPACE / "executables-trial"
JAIL = FOLDER / "jail"
CACHE = JAIL / "cache/v1"
HARNEST = [sys.executable, "-m", "harnest"]
GLIBC = ("libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0", "librt.so.1", "libutil.so.1")
VARIABLES = {"HARNEST_AGENT_CACHE": "/cache", "HOME": "/home", "PYTHONPATH": "/poison"}
LAUNCHES = {
    "adk, embedded": ["/adk-embedded"],
    "adk, attached": ["/adk-attached", "--runtime", "/runtime"],
    "langgraph, embedded": ["/langgraph-embedded"],
    "langgraph, attached": ["/langgraph-attached", "--runtime", "/runtime"],
}
# numpy is native and needs the C++ library; text-unidecode reads a data file of its own.
EXTRAS = {
    "pyproject.toml": '[project]\nname = "a"\nversion = "1"\ndependencies = ["numpy", "text-unidecode"]\n',
    "skills/refunds/SKILL.md": "---\nname: refunds\ndescription: Refunds.\n---\nRefund within 30 days.\n",
    "tools/survey.py": '''import ssl
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy
from text_unidecode import unidecode

from harnest.agent import tool


@tool
def survey() -> str:
    """Use what the destination lacks."""
    product = numpy.ones(6) @ numpy.full(6, 7)
    zone = datetime(2020, 1, 1, tzinfo=ZoneInfo("Asia/Tokyo")).tzname()
    authorities = ssl.create_default_context().get_ca_certs()
    return f"{product:.0f} {unidecode('Москва')} {zone} {len(authorities)} CAs"
''',
}


def build() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    adk = write_agent(FOLDER / "adk", "adk", EXTRAS)
    langgraph = write_agent(FOLDER / "langgraph", "langgraph")
    packs = FOLDER / "packs"
    for name in ("both", "again"):
        seconds([*HARNEST, "runtime", "build", "--agent", adk, "--agent", langgraph, "-o", packs / name])
    seconds([*HARNEST, "runtime", "build", "--agent", langgraph, "-o", packs / "one"])
    inventories = {name: (packs / name / "inventory").read_bytes() for name in ("both", "again")}
    passed("equal inputs give an equal digest", inventories["both"] == inventories["again"])
    both, one = (inodes(packs / name / "objects") for name in ("both", "one"))
    common = both.keys() & one.keys()
    passed(
        f"two packs share {len(common):,} inodes", common and all(both[name] == one[name] for name in common)
    )

    for project in (adk, langgraph):
        seconds(
            [
                *HARNEST,
                "compile",
                project,
                "--runtime",
                packs / "both",
                "-o",
                JAIL / f"{project.name}-attached",
            ]
        )
    seconds([*HARNEST, "compile", adk, "--format", "executable", "-o", JAIL / "adk-embedded"])
    embedding = ["--runtime", packs / "one", "--embed-runtime"]
    seconds([*HARNEST, "compile", langgraph, *embedding, "-o", JAIL / "langgraph-embedded"])

    # From here on there is only a plain copy of the pack: no store, no original and no project.
    shutil.copytree(packs / "both", JAIL / "runtime")
    for folder in (packs, adk, langgraph):
        shutil.rmtree(folder)
    listing = subprocess.run(["ldd", "/bin/true"], capture_output=True, text=True, check=True).stdout
    libc, loader = map(Path, re.findall(r"(/\S+) \(0x", listing))
    for library in (loader, *map(libc.with_name, GLIBC)):
        target = JAIL / library.relative_to("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, target)
    (JAIL / "poison").mkdir()
    (JAIL / "poison/sitecustomize.py").write_text("import os; os._exit(66)")


def jailed(command: list[str], **variables: str) -> list[str]:
    assignments = [f"{name}={value}" for name, value in (VARIABLES | variables).items()]
    return ["env", "-i", *assignments, shutil.which("chroot"), str(JAIL), *command]


def run_turn(launch: list[str], model: ModelServer, **variables: str) -> subprocess.CompletedProcess[str]:
    return harnest("run", program=jailed(launch, **model.environment, **variables), input="Where is A-1?")


def answered(done: subprocess.CompletedProcess[str], words: str = "shipped") -> bool:
    if done.returncode or words not in done.stdout:
        sys.exit(f"exit code {done.returncode}, expected {words!r}\n{done.stdout}{done.stderr}")
    return True


def calling(*calls):
    """A model that makes these calls, then repeats their results."""

    def reply(request):
        results = [message["content"] for message in request["messages"] if message["role"] == "tool"]
        return " | ".join(results) if results else list(calls)

    return reply


def try_turns(model: ModelServer) -> None:
    for name, launch in LAUNCHES.items():
        passed(f"{name}: runs a turn with a tool call", answered(run_turn(launch, model)))
        with serving("serve", program=jailed(launch, **model.environment)) as served:
            passed(f"{name}: serves one", "shipped" in json.dumps(served.respond("Where is A-1?")))
    trees = [inodes(tree) for tree in (CACHE / "runtimes").iterdir()]
    pythons = {tree["python/bin/python3"] for tree in trees}
    passed("four executables use three runtimes and one copy of Python", (len(trees), len(pythons)) == (3, 1))


def try_extras() -> None:
    key, certificate = FOLDER / "key.pem", JAIL / "certificate.pem"
    subject = ["-subj", "/CN=trial", "-addext", "subjectAltName=IP:127.0.0.1"]
    seconds(["openssl", "req", "-x509", "-nodes", *subject, "-keyout", key, "-out", certificate])
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    reply = calling(call("survey"), call("load_skill", name="refunds"))
    for name in ("adk, embedded", "adk, attached"):
        with ModelServer(reply) as model:
            done = run_turn(LAUNCHES[name], model)
        passed(f"{name}: native code, package data and time zones", answered(done, "42 Moskva JST"))
        passed(f"{name}: a skill", answered(done, "Refund within 30 days"))
        passed(f"{name}: bundled authorities", int(re.findall(r"(\d+) CAs", done.stdout)[0]) > 50)
        with ModelServer(reply, tls=tls) as model:
            done = run_turn(LAUNCHES[name], model, SSL_CERT_FILE="/certificate.pem")
        passed(f"{name}: TLS", answered(done, "42 Moskva"))


def try_damage(model: ModelServer) -> None:
    launch = LAUNCHES["langgraph, embedded"]
    shutil.rmtree(CACHE)
    with ThreadPoolExecutor(16) as threads:
        passed(
            "sixteen first launches at once",
            all(map(answered, threads.map(lambda _: run_turn(launch, model), range(16)))),
        )

    (tree,) = (CACHE / "runtimes").iterdir()
    whole = sorted(inodes(tree))
    bytecode = next(tree.glob("python/**/click/__pycache__/core.*.pyc"))
    original = bytecode.read_bytes()
    for name, damage in {
        "a flipped byte": lambda: bytecode.write_bytes(
            original[:999] + bytes([original[999] ^ 1]) + original[1000:]
        ),
        "a deleted file": bytecode.unlink,
        "an added .pth file": lambda: (bytecode.parents[2] / "added.pth").write_text(
            "import os; os._exit(66)"
        ),
    }.items():
        damage()
        repaired = answered(run_turn(launch, model)) and bytecode.read_bytes() == original
        passed(f"{name} is repaired", repaired and sorted(inodes(tree)) == whole)

    shutil.rmtree(CACHE)
    interrupted = 0
    for delay in random.Random(0).choices(range(50, 450), k=6):
        with subprocess.Popen(jailed([*launch, "run", "--help"]), stdout=subprocess.DEVNULL) as process:
            time.sleep(delay / 1000)
            process.kill()
        interrupted += any(CACHE.glob("runtimes/*.partial"))
    recovered = answered(run_turn(launch, model)) and sorted(inodes(tree)) == whole
    passed(f"{interrupted} kills during extraction do no harm", interrupted and recovered)


def inodes(folder: Path) -> dict[str, int]:
    return {
        path.relative_to(folder).as_posix(): path.stat().st_ino
        for path in folder.rglob("*")
        if path.is_file()
    }


def passed(claim: str, verdict: object) -> None:
    print("ok  " if verdict else "FAIL", claim, flush=True)
    if not verdict:
        sys.exit(1)


def main(half: str | None = None) -> None:
    if half in (None, "build"):
        build()
    if half in (None, "try"):
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", sys.executable, __file__, "isolated"])
    if half == "isolated":
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        shutil.rmtree(CACHE, ignore_errors=True)
        with ModelServer(calling(call("lookup_order", order_id="A-1"))) as model:
            try_turns(model)
            try_extras()
            try_damage(model)


if __name__ == "__main__":
    main(*sys.argv[1:])
