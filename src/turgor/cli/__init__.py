"""The `turgor` command: arguments and presentation only.

Each command is a function in a module of its own, which imports what it needs when it runs: start-up stays quick.
"""

import io
import logging
import signal
import sys
from importlib import import_module

import typer

from turgor.core.errors import InputError, with_flags
from turgor.core.progress import Bar, log, reporting

# Each module has `command`: a function, or a Typer of subcommands.
COMMANDS = (
    "demo",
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


def build_app() -> typer.Typer:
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
    def options() -> None: ...

    for name in COMMANDS:
        command = import_module(f"turgor.cli.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        Bar.write(f"Note: {with_flags(record.getMessage())}", file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # The terminal's encoding may lack the letters of a name or a unit.
        sys.stdout.reconfigure(errors="replace")
    notes = _Notes()
    log.addHandler(notes)
    # Ended by an exception, a command removes its drafts and keeps its progress.
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with reporting():
            build_app()(arguments, prog_name="turgor")
    except (InputError, OSError) as error:
        print(f"Error: {with_flags(str(error))}", file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        sys.exit("Error: this machine ran out of memory. Give fewer or smaller inputs.")
    finally:
        signal.signal(signal.SIGTERM, before)
        log.removeHandler(notes)
