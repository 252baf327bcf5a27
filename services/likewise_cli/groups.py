"""The command groups that several modules add to."""

from typing import Any

import click

from likewise import LikewiseError
from likewise_cli.output import printable
from likewise_cli.target import target_options
from likewise_formats.errors import FormatError
from likewise_runtime.errors import ServiceError, is_out_of_room, status_of


class _Program(click.Group):
    """Shows a failure that the user can act on as its message, with exit code 1."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (LikewiseError, ServiceError, FormatError, OSError) as error:
            message = str(error)
            if isinstance(error, OSError) and error.filename:
                message = f"{error.filename}: {error.strerror}"
            raise click.ClickException("\n".join(map(printable, message.split("\n")))) from None
        except Exception as error:
            if is_out_of_room(error):
                raise click.ClickException(status_of(error)[1]) from None
            raise


@click.group(cls=_Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="likewise")
@target_options
def cli() -> None:
    """Likewise learns your sense of product similarity from quick two-choice questions.

    Data lives in the folder LIKEWISE_HOME (by default ~/.local/share/likewise).

    Exit codes: 0 done, 1 failed, 2 wrong usage, 3 done with some items failed.
    """


@cli.group()
@target_options
def export() -> None:
    """Write results to a file, after bringing them up to date."""
