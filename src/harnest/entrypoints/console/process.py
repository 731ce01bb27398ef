"""Running a command line as the whole of a process, and the way that failures end it."""

import io
import os
import signal
import sys
from typing import NoReturn

import click

from harnest.entrypoints import interrupts


def _use_utf8() -> None:
    """Names, arguments and results are UTF-8, as a project's files are."""
    if sys.getfilesystemencoding() == "ascii":  # The C locale. Only a new interpreter can leave it.
        arguments = [sys.executable, "-X", "utf8", *sys.orig_argv[1:]]
        os.execve(sys.executable, arguments, os.environ | {"PYTHONUTF8": "1"})
    if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe on Windows has a legacy code page.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")


def _explained(error: click.ClickException) -> click.ClickException:
    """A command or option that is not built is no slip of the keyboard."""
    from harnest.domain.common.unbuilt import NOT_BUILT, not_built

    if not (isinstance(error, click.NoSuchCommand | click.NoSuchOption) and error.ctx):
        return error
    unknown = error.command_name if isinstance(error, click.NoSuchCommand) else error.option_name
    line = f"`{' '.join([*error.ctx.command_path.split()[1:], unknown])}`"
    return click.UsageError(not_built(line), error.ctx) if line in NOT_BUILT else error


def run_command_line(command: click.Command, program: str = "harnest", obj: object = None) -> NoReturn:
    """Run a command and exit: 0 on success, 1 if it ran and failed, 2 if it could not, 130 on Ctrl-C."""
    _use_utf8()
    # As an exception, so that children are stopped and half-written folders removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        sys.exit(command.main(prog_name=program, standalone_mode=False, obj=obj))
    except click.ClickException as error:
        _explained(error).show()
        sys.exit(2)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(interrupts.INTERRUPTED)
    except Exception as error:
        if interrupts.explains(error):
            sys.exit(interrupts.INTERRUPTED)
        from harnest.domain.common.errors import HarnestError, in_words

        if not isinstance(error, HarnestError | OSError):
            raise
        click.echo(f"{program}: {in_words(error) if isinstance(error, OSError) else error}", err=True)
        sys.exit(getattr(error, "exit_code", 2))
