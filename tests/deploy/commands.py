"""Reads a container's command and variables with the code's own parsers, without running it."""

import click

from likewise_runtime.settings import Settings


def parsed(command: click.Command, arguments: list[str]) -> dict:
    while isinstance(command, click.Group):
        command, arguments = command.commands[arguments[0]], arguments[1:]
    return command.make_context(command.name, arguments).params


def settings_from(variables: dict[str, str]) -> Settings:
    """Unlike a service, this refuses a name that is no setting."""
    own = {n: v for n, v in variables.items() if n.startswith("LIKEWISE_") and v}
    own.pop("LIKEWISE_API_KEY", None)
    return Settings(**{name.removeprefix("LIKEWISE_").lower(): v for name, v in own.items()})
