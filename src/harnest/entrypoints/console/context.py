"""What every command shares: its container, and printing."""

import signal
from collections.abc import Callable
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, Concatenate, NoReturn, ParamSpec, TypeVar

import click

from harnest.entrypoints import interrupts, startup
from harnest.entrypoints.console.process import run_command_line

if TYPE_CHECKING:
    from rich.console import Console

    from harnest.entrypoints.containers.tool import ToolContainer

P = ParamSpec("P")
T = TypeVar("T")
Container = TypeVar("Container", bound="ToolContainer")


class CommandContext:
    """What a command works with. Results go to stdout; progress, notes and errors go to stderr."""

    python: str | None = None
    owns_process = False
    """False where another program invokes the commands, as a test does."""

    @cached_property
    def container(self) -> "ToolContainer":
        from harnest.entrypoints.containers.tool import ToolContainer

        return self.compose(ToolContainer)

    def compose(self, container: type[Container]) -> Container:
        """Make a container that reports to this terminal and honours the global options."""
        from harnest.entrypoints.console.progress import TerminalProgress

        return container(progress=TerminalProgress(self.note, lambda: self.err), python=self.python)

    @cached_property
    def out(self) -> "Console":
        """The console for tables and colour. Markup is off, so style with `rich.text.Text`."""
        return _console(stderr=False)

    @cached_property
    def err(self) -> "Console":
        return _console(stderr=True)

    def say(self, text: str) -> None:
        click.echo(text)

    def note(self, text: str) -> None:
        click.echo(text, err=True)

    def say_json(self, value: Any, *, indent: int | None = 2) -> None:
        import json

        click.echo(json.dumps(value, indent=indent, sort_keys=True, ensure_ascii=False))


def pass_application(command: Callable[Concatenate[CommandContext, P], T]) -> Callable[P, T]:
    """Give a command its `CommandContext` as the first argument."""

    @wraps(command)
    def invoke(*args: P.args, **kwargs: P.kwargs) -> T:
        context = click.get_current_context().ensure_object(CommandContext)
        if context.owns_process:
            startup.import_injector()  # Only now, so that --help never pays for it.
        return command(context, *args, **kwargs)

    return invoke


def run_tool(command: click.Command, program: str) -> NoReturn:
    """Run `harnest` or `harness` as the whole of this process."""
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # as it is in a background job
        signal.signal(signal.SIGINT, interrupts.interrupt)
    startup.collect_rarely()
    context = CommandContext()
    context.owns_process = True
    run_command_line(command, program, context)


def _console(*, stderr: bool) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)
