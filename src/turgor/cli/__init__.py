"""The `turgor` command: arguments and presentation only.

Each command is a function in a module of its own, which imports what it needs when it runs: start-up stays quick.
"""

import io
import logging
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from turgor.core.errors import InputError, ThreadLimitError, with_flags
from turgor.core.progress import Bar, log, reporting
from turgor.core.version import VERSION

# Each module has `command`: a function, or a Typer of subcommands.
COMMANDS = (
    "demo",
    "measure",
    "models",
    "trial",
    "inspect",
    "convert",
    "label",
    "train",
    "compare",
    "evaluate",
    "predict",
    "adapt",
    "explain",
    "watch",
    "serve",
    "reproduce",
)


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Left to itself, the parser takes the last of two values without a word."""
        given = self.make_parser(ctx).parse_args(list(args))[2]
        for option in given:
            if given.count(option) > 1 and not option.multiple:
                raise InputError(f"{option.opts[0]} is given more than once. Give it once.")
        return super().parse_args(ctx, args)


def _print_version(asked: bool) -> None:
    if asked:
        print(VERSION)
        raise typer.Exit


def build_app(names: Sequence[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        help="Find the plants that are short of water, from Vis/NIR spectra or ordinary photos."
        "\n\nExample: turgor demo",
        context_settings={"max_content_width": 120},
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )

    @app.callback()
    def options(
        version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
    ) -> None: ...

    for name in names:
        command = import_module(f"turgor.cli.{name}").command
        if isinstance(command, typer.Typer):
            for subcommand in command.registered_commands:
                subcommand.cls = _Command
            app.add_typer(command, name=name)
        else:
            app.command(name, cls=_Command)(command)
    return app


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        Bar.write(f"Note: {with_flags(record.getMessage())}", file=sys.stderr)


@contextmanager
def _output_flushed() -> Iterator[None]:
    """Left to Python's exit, a full disk would give "Exception ignored" and the exit status 120."""
    try:
        yield
    finally:
        try:
            print(end="", flush=True)
        except OSError as error:
            # What is still in the buffer must have somewhere to go.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if isinstance(error, BrokenPipeError):
                sys.exit(1)
            raise InputError(f"Can't write to standard output: {error.strerror}. Check where it leads.") from error


def main(arguments: list[str] | None = None) -> None:
    given = sys.__stdout__
    if given and given is sys.stdout and isinstance(given.buffer, io.RawIOBase):
        # With PYTHONUNBUFFERED, Python drops whatever a full disk or pipe doesn't take at once.
        sys.stdout = os.fdopen(given.fileno(), "w", buffering=1, encoding=given.encoding, closefd=False)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # The terminal's encoding may lack the letters of a name or a unit.
        sys.stdout.reconfigure(errors="replace")
    notes = _Notes()
    log.addHandler(notes)
    # Ended by an exception, a command removes its drafts and keeps its progress.
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with _output_flushed(), reporting():
            first = (sys.argv[1:] if arguments is None else arguments)[:1]
            build_app([name for name in first if name in COMMANDS] or COMMANDS)(arguments, prog_name="turgor")
    except (InputError, OSError, ThreadLimitError) as error:
        print(f"Error: {with_flags(str(error))}", file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        sys.exit("Error: this machine ran out of memory. Give fewer or smaller inputs.")
    finally:
        signal.signal(signal.SIGTERM, before)
        log.removeHandler(notes)
