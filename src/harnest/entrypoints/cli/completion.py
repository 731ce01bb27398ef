import click
from click.shell_completion import get_completion_class


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the completion script for a shell.

    \b
    echo 'eval "$(harnest completion bash)"' >> ~/.bashrc
    echo 'eval "$(harnest completion zsh)"' >> ~/.zshrc
    harnest completion fish > ~/.config/fish/completions/harnest.fish
    """
    completion = get_completion_class(shell)
    assert completion
    click.echo(completion(context.find_root().command, {}, "harnest", "_HARNEST_COMPLETE").source())
