from pathlib import Path
from typing import Any

import click

from harnest.entrypoints.cli.project_option import apply_and_list, project_option
from harnest.entrypoints.console.context import CommandContext, pass_application

owner_option = click.option(
    "--agent",
    "owner",
    default="",
    metavar="NAME",
    help="Add it to this subagent's folder, not to the root agent.",
)


@click.group("add")
def command() -> None:
    """Add a capability to a project. No file is ever overwritten.

    \b
    harnest add tool find-order
    harnest add subagent billing --folder
    harnest add tool refund --agent billing
    harnest add mcp docs --url http://localhost:8000/mcp --token-env DOCS_TOKEN
    """


def _from_template(kind: str, summary: str, *options: Any, then: str | None = None) -> None:
    """A command for one of the scaffolds' `KINDS`. `then` is what is left for the author to do."""

    @click.argument("name")
    @project_option
    @pass_application
    def add(app: CommandContext, /, name: str, root: Path, **choices: Any) -> None:
        apply_and_list(app, root, app.container.scaffolds().capability(root, kind, name, **choices))
        if then:
            app.note(then.format(name=name.replace("-", "_")))

    for option in options:
        add = option(add)
    command.command(kind, help=f"{summary}\n\n\b\nharnest add {kind} NAME")(add)


_from_template("tool", "A function that the model can call.", owner_option)
_from_template(
    "subagent",
    "An agent to hand conversations to.",
    owner_option,
    click.option("--folder", is_flag=True, help="Give it a folder, for tools and skills of its own."),
    then="Check its model: a subagent has its own, and the agent does not start until that one is set up.",
)
_from_template("skill", "Instructions that the model loads on demand.", owner_option)
_from_template(
    "sandbox",
    "A place where tools run untrusted code.",
    owner_option,
    then='Grant it with Agent(..., sandboxes=["{name}"]).',
)
_from_template("lifecycle", "A hook around turns, model calls or tool calls.")
_from_template("context", "A value that tools read, made anew for each turn.")
_from_template("task", "Work that tools and hooks defer to the background.")


@command.command("knowledge")
@click.argument("name")
@click.option(
    "--from",
    "source",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Copy the documents in this folder into it.",
)
@owner_option
@project_option
@pass_application
def add_knowledge(app: CommandContext, name: str, source: Path | None, owner: str, root: Path) -> None:
    """A folder of documents that the agent searches.

    \b
    harnest add knowledge handbook --from ~/Documents/handbook
    """
    (head, *documents), passed_over = app.container.scaffolds().knowledge(root, name, source, owner)
    app.container.edits().apply(root, [head, *documents])
    app.say(f"Created {head.path}")
    if source:
        app.say(f"Copied {len(documents):,} document{'' if len(documents) == 1 else 's'}")
    for path, reason in passed_over.items():
        app.note(f"Not copied: {path} ({reason})")
    app.note("Say in its description what the documents cover: that tells the model when to search them.")


@command.command("cron")
@click.argument("name")
@click.option("--schedule", help="Minute, hour, day, month and weekday. By default, daily at 9:00.")
@click.option("--timezone", default="UTC", show_default=True, help="A time zone, such as Europe/Paris.")
@click.option("--dynamic", is_flag=True, help="Give it no times: each user makes a schedule of their own.")
@project_option
@pass_application
def add_cron(
    app: CommandContext, name: str, schedule: str | None, timezone: str, dynamic: bool, root: Path
) -> None:
    """Work that a server runs on a schedule.

    \b
    harnest add cron digest --schedule "0 9 * * mon-fri" --timezone Europe/Paris
    """
    if dynamic and (schedule is not None or timezone != "UTC"):
        raise click.UsageError("--dynamic takes no --schedule or --timezone: cron.create() gives those.")
    scaffolds = app.container.scaffolds()
    writes = scaffolds.dynamic_cron(root, name) if dynamic else scaffolds.cron(root, name, schedule, timezone)
    apply_and_list(app, root, writes)


@command.command("mcp")
@click.argument("name")
@click.argument("program", nargs=-1, metavar="[-- COMMAND...]")
@click.option("--url", help="A remote server's address, with no credentials in it.")
@click.option("--transport", type=click.Choice(["streamable-http", "sse"]), default="streamable-http")
@click.option("--token-env", metavar="VAR", help="The environment variable that holds the token.")
@click.option("--token-header", default="Authorization", show_default=True)
@click.option("--token-prefix", default="Bearer ", show_default=True)
@owner_option
@project_option
@pass_application
def add_mcp(
    app: CommandContext, /, name: str, program: tuple[str, ...], root: Path, owner: str, **settings: Any
) -> None:
    """A client for an MCP server, remote or started by the agent.

    \b
    harnest add mcp docs --url http://localhost:8000/mcp --token-env DOCS_TOKEN
    harnest add mcp clock -- mcp-server-time --local-timezone UTC
    """
    from harnest.domain.project.editing.capabilities import HttpEndpoint, LocalServer

    source = click.get_current_context().get_parameter_source
    is_remote = any(source(option) is click.core.ParameterSource.COMMANDLINE for option in settings)
    if (program and is_remote) or not (program or settings["url"]):
        raise click.UsageError("Give either --url with its options, or a command after --.")
    server = LocalServer(program) if program else HttpEndpoint(**settings)
    apply_and_list(app, root, app.container.scaffolds().mcp_client(root, name, server, owner))
    if program:
        app.note("If a Python package provides that command, add it to the dependencies in pyproject.toml.")
    elif settings["token_env"]:
        app.note(f"Set {settings['token_env']} in .env or in the environment.")


@command.command("api")
@click.argument("source", metavar="URL_OR_FILE")
@click.option("--name", default="api", show_default=True, help="The client's name, and its tools' prefix.")
@click.option("--operation", "patterns", multiple=True, metavar="NAME", help="Pick it. `*` matches any text.")
@click.option("--list", "list_only", is_flag=True, help="List the operations, and add nothing.")
@click.option("--base-url", help="The API's address, in place of the description's first server.")
@click.option("--token-env", metavar="VAR", help="The environment variable that holds the token.")
@click.option("--token-header", default="Authorization", show_default=True)
@click.option("--token-prefix", default="Bearer ", show_default=True)
@owner_option
@project_option
@pass_application
def add_api(
    app: CommandContext,
    /,
    source: str,
    name: str,
    patterns: tuple[str, ...],
    list_only: bool,
    base_url: str | None,
    root: Path,
    owner: str,
    **token: Any,
) -> None:
    """Tools for an HTTP API, from its OpenAPI description. Those that write need approval.

    \b
    harnest add api shop.yaml --list
    harnest add api shop.yaml --name shop --operation 'orders_*' --token-env SHOP_TOKEN
    """
    apis = app.container.apis()
    if list_only:
        operations, _ = apis.survey(source, patterns)
        app.say("\n".join(f"{each.name}  {each.method.upper()} {each.path}" for each in operations))
        return
    client = apis.client(root, source, name=name, patterns=patterns, base_url=base_url, owner=owner, **token)
    apply_and_list(app, root, client.writes)
    count, writing = len(client.operations), sum(each.writes for each in client.operations)
    app.note(f"Operations of {client.url}: {count}. Those that write, and so need approval: {writing}.")
    if token["token_env"]:
        app.note(f"Set {token['token_env']} in .env or in the environment.")


@command.command("eval")
@click.argument("name", required=False)
@click.option("--metric", help="The metric that scores it. Default: response_match_score.")
@click.option(
    "-i", "--i", "--interactive", "interactive", is_flag=True, help="Choose the metric from a list."
)
@click.option("--list-metrics", is_flag=True, help="List the metrics, and add nothing.")
@project_option
@pass_application
def add_eval(
    app: CommandContext,
    name: str | None,
    metric: str | None,
    interactive: bool,
    list_metrics: bool,
    root: Path,
) -> None:
    """An eval set, and the metric that scores it.

    \b
    harnest add eval refunds
    harnest add eval tone --metric custom
    """
    from harnest.domain.project.editing.eval_scaffold import DEFAULT_METRIC, METRIC_CHOICES

    names = list(METRIC_CHOICES)
    lines = [f"{each:{max(map(len, names))}}  {summary}" for each, summary in METRIC_CHOICES.items()]
    if list_metrics:
        app.say("\n".join(lines))
        return
    if interactive:
        name = name or click.prompt("Name", err=True)
        if metric is None:
            app.note("\n".join(f"{number:2}. {line}" for number, line in enumerate(lines, start=1)))
            default, numbers = names.index(DEFAULT_METRIC) + 1, click.IntRange(1, len(names))
            metric = names[click.prompt("Metric", default=default, type=numbers, err=True) - 1]
    if name is None:
        raise click.UsageError("Missing argument 'NAME'.")
    apply_and_list(app, root, app.container.scaffolds().eval(root, name, metric or DEFAULT_METRIC))
