"""The options of the commands that `harnest` and an artifact's launcher share."""

import re
import select
import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import click

from harnest.domain.authoring.permissions import permission_set
from harnest.domain.common.errors import HarnestError
from harnest.domain.formats.layout import SAVED_FILES

MESSAGE_LIMIT = 4 * 2**20

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def _together(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _permission_names(
    context: click.Context, option: click.Parameter, names: tuple[str, ...]
) -> tuple[str, ...]:
    try:
        return tuple(permission_set(names))
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


run_options = _together(
    click.argument("message", required=False),
    click.option("--session", metavar="ID", help="Continue an existing session."),
    click.option(
        "--attach",
        multiple=True,
        type=click.Path(exists=True, dir_okay=False, resolve_path=True),
        metavar="FILE",
        help="Send an image or file with the message, or with a chat's first message. Repeatable.",
    ),
    click.option(
        "--save-to",
        type=click.Path(file_okay=False, resolve_path=True),
        default=SAVED_FILES,
        metavar="DIR",
        help="Where to save the files that the agent returns. Default: ./harnest-files.",
    ),
    click.option(
        "--permission",
        "permissions",
        multiple=True,
        metavar="NAME",
        callback=_permission_names,
        help="Run as a caller who has this permission. Repeatable.",
    ),
    click.option(
        "--output",
        type=click.Choice(["text", "json", "ndjson"]),
        default="text",
        help="The answer as it streams (default), one JSON object, or a JSON line for each event.",
    ),
)

serve_options = _together(
    click.option("--host", metavar="ADDRESS", help="The address to listen on. Default: 127.0.0.1."),
    click.option(
        "--port", type=click.IntRange(1, 65535), metavar="PORT", help="The port to listen on. Default: 1907."
    ),
    click.option(
        "--allow-remote", is_flag=True, default=None, help="Allow a --host that other machines can reach."
    ),
    click.option(
        "--request-timeout",
        "request_timeout_seconds",
        type=click.FloatRange(0, 86400, min_open=True),
        metavar="SECONDS",
        help="The longest a turn may take.",
    ),
    click.option(
        "--max-concurrency",
        "max_concurrent_requests",
        type=click.IntRange(1, 100_000),
        metavar="N",
        help="The most turns that each process runs at once.",
    ),
    click.option(
        "--workers",
        type=click.IntRange(1, 256),
        default=1,
        metavar="N",
        help="Serve from N processes.",
    ),
)

backup_options = click.option(
    "--to",
    "file",
    required=True,
    type=click.Path(dir_okay=False, resolve_path=True),
    metavar="FILE",
    help="The zip file to write. It must not exist.",
)

restore_options = click.option(
    "--from",
    "file",
    required=True,
    type=click.Path(exists=True, dir_okay=False, resolve_path=True),
    metavar="FILE",
    help="A file that `backup` wrote.",
)


def _moment(context: click.Context, option: click.Parameter, text: str | None) -> float:
    if text is None:
        return 0
    if age := re.fullmatch(r"(\d{1,6})([mhd])", text):
        return time.time() - int(age[1]) * {"m": 60, "h": 3600, "d": 86400}[age[2]]
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise click.BadParameter("give an age such as 30m, 12h or 7d, or a date such as 2027-01-31") from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_ledger_options = _together(
    click.option("--user", metavar="ID", help="Only this user's runs."),
    click.option(
        "--since",
        metavar="WHEN",
        callback=_moment,
        help="An age such as 12h or 7d, or a date or time in UTC.",
    ),
)

run_filter_options = _together(
    click.option(
        "--status",
        type=click.Choice(
            ["completed", "failed", "cancelled", "incomplete", "denied", "in_progress", "requires_action"]
        ),
        metavar="STATUS",
        help="Only runs that are completed, failed, cancelled, incomplete, denied, in_progress or "
        "requires_action.",
    ),
    click.option("--with-errors", is_flag=True, help="Only runs that failed, or in which a tool raised."),
    click.option(
        "--rating", type=click.Choice(["good", "bad"]), help="Only runs that their caller rated so."
    ),
    click.option(
        "--limit", type=click.IntRange(1, 100_000), default=50, metavar="N", help="At most N. Default: 50."
    ),
    _ledger_options,
)

list_runs_options = _together(run_filter_options, _json_option)

show_run_options = _together(click.argument("id"), _json_option)

usage_options = _together(
    click.option(
        "--by", type=click.Choice(["user", "model", "day"]), default="day", help="How to group. Default: day."
    ),
    _ledger_options,
    _json_option,
)


export_user_options = _together(
    click.argument("id"),
    click.option(
        "--to",
        "file",
        default="user-export.zip",
        type=click.Path(dir_okay=False, resolve_path=True),
        metavar="FILE",
        help="The zip file to write. It must not exist. Default: user-export.zip.",
    ),
)

erase_user_options = _together(
    click.argument("id"),
    click.option("--yes", is_flag=True, help="Do not ask first."),
)


def confirm_erasure(user_id: str) -> None:
    """Ask the person at the terminal, and end the command unless they agree."""
    if not sys.stdin.isatty():
        raise HarnestError("erasing cannot be undone, and there is no terminal to ask on\n  Add --yes.")
    click.confirm(f"Erase all data of {user_id!r}? This cannot be undone.", abort=True, err=True)


def message_to_send(argument: str | None, *, enabled: bool) -> str | None:
    """Read the message from the argument or standard input. None asks for a chat."""
    if not enabled:
        raise HarnestError("`run` is off for this agent\n  Set spec.interfaces.cli to true in config.yaml.")
    if sys.stdin.isatty() and argument is None:
        return None
    if argument is None:
        content = (
            sys.stdin.buffer.read(MESSAGE_LIMIT + len(b"\r\n") + 1).removesuffix(b"\n").removesuffix(b"\r")
        )
    elif not sys.stdin.isatty() and _has_input():
        raise HarnestError("give the message as an argument or on standard input, not both")
    else:
        content = argument.encode(errors="surrogateescape")
    if len(content) > MESSAGE_LIMIT:
        raise HarnestError("the message is larger than the limit of 4 MiB")
    try:
        message = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise HarnestError("the message is not UTF-8 text") from None
    if not message.strip():
        raise HarnestError("the message is blank")
    return message


def _has_input() -> bool:
    """Without waiting: a script's standard input is often a pipe that nobody writes to or closes."""
    try:
        readable, _, _ = select.select([sys.stdin], [], [], 0)
    except OSError:  # Windows can ask this only of sockets
        return False
    return bool(readable and sys.stdin.buffer.read(1))
