"""The options that say which server, catalog and lens a command works on."""

import functools
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from likewise import Client

if TYPE_CHECKING:
    from likewise_runtime.settings import Settings

_OPTIONS = (
    ("catalog", "NAME", "The catalog.  [default: default]"),
    ("lens", "NAME", "The lens.  [default: default]"),
    ("server", "HOST:PORT", "A gateway to call instead of LIKEWISE_HOME; grpcs://... for TLS."),
)


@dataclass(frozen=True)
class Target:
    catalog: str = "default"
    lens: str = "default"
    server: str = ""

    @contextmanager
    def connect(self, **settings: Any) -> Iterator[Client]:
        """A client. `settings` override the environment's, if this command starts the services."""
        with ExitStack() as stack:
            if self.server:
                client = Client(self.server, catalog=self.catalog, lens=self.lens)
            else:
                from likewise_cli.home import services_of
                from likewise_runtime.settings import load_settings

                loaded = load_settings(**settings)
                client = self.local_client(stack.enter_context(services_of(loaded)), loaded)
            yield stack.enter_context(client)

    def local_client(self, address: str, settings: "Settings") -> Client:
        """The admin key goes only to the services of this home, never to a --server."""
        key = os.environ.get("LIKEWISE_API_KEY") or settings.admin_key.get_secret_value()
        return Client(address, catalog=self.catalog, lens=self.lens, api_key=key, ca_file="")


def target_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Lets the options stand before or after a command's name."""
    for name, metavar, text in reversed(_OPTIONS):
        option = click.option(
            f"--{name}", metavar=metavar, help=text, expose_value=False, callback=_remember
        )
        command = option(command)
    return command


def pass_target(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --catalog, --lens and --server, and passes them as a Target before other arguments."""

    @functools.wraps(command)
    def with_target(**arguments: Any) -> None:
        command(Target(**click.get_current_context().meta.get(__name__, {})), **arguments)

    return target_options(with_target)


def _remember(context: click.Context, parameter: click.Parameter, value: str | None) -> None:
    if value:
        context.meta.setdefault(__name__, {})[parameter.name] = value
