"""docs/cli.md, from the commands' own help."""

import inspect
from collections.abc import Iterator

import click

from likewise_cli.main import cli
from scripts.reference.markdown import prose, table


def page() -> Iterator[str]:
    root = click.Context(cli, info_name="likewise", terminal_width=100)
    yield "# Command line"
    yield _help(cli)
    yield "Commands that work on a catalog take these options, before or after their name:"
    yield _options(root, {("--version",)})
    commands = list(_below(root))
    rows = (
        [
            f"[`{context.command_path}`](#{context.command_path.replace(' ', '-')})",
            _help(context.command).split("\n\n")[0],
        ]
        for context in commands
    )
    yield table(["Command", "Does"], rows)
    shared = {tuple(option.opts) for option in cli.params}
    for context in commands:
        yield f"## {context.command_path}"
        usage = " ".join(context.command.collect_usage_pieces(context))
        yield f"`{context.command_path} {usage}`"
        yield _help(context.command)
        yield _options(context, shared)


def _below(parent: click.Context) -> Iterator[click.Context]:
    for name, command in sorted(parent.command.commands.items()):
        context = click.Context(command, parent, name)
        is_group = isinstance(command, click.Group)
        if not command.hidden and (not is_group or command.invoke_without_command):
            yield context
        if is_group:
            yield from _below(context)


def _help(command: click.Command) -> str:
    return prose(inspect.cleandoc(command.help or "").replace("\b\n", ""))


def _options(context: click.Context, left_out: set[tuple[str, ...]]) -> str:
    options = [one for one in context.command.params if isinstance(one, click.Option)]
    records = [one.get_help_record(context) for one in options if tuple(one.opts) not in left_out]
    return table(["Option", "Meaning"], ((f"`{r[0]}`", r[1]) for r in records if r))
