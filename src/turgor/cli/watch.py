import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from turgor.cli import irrigation
from turgor.cli import options as o

_STALE_S = 3.0


def command(
    model_file: o.ModelFile,
    source: Annotated[
        str, Argument(metavar="SOURCE", help="A webcam's number, a stream's URL, a video file, or a folder that fills.")
    ],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="OUT.csv", help="The log. One that exists is added to.")
    ] = None,
    every: Annotated[
        float | None,
        Option(min=0, max=86400, metavar="SECONDS", help="Between frames. Default: 0.2 for a file, 0 for a camera."),
    ] = None,
    smooth: Annotated[
        float | None, Option(min=0, metavar="SECONDS", help="How far back to pool. Default: 2, or 0 for a folder.")
    ] = None,
    window: Annotated[bool, Option(help="Show the picture, where there is a screen.")] = True,
    irrigate_from: irrigation.From = None,
    irrigate_below: irrigation.Below = None,
    irrigate_above: irrigation.Above = None,
) -> None:
    """Score a camera, a video or a filling folder as it goes. Ctrl-C stops it.

    \b
    Example: turgor watch model.turgor orchard.mov -o log.csv
    """
    from turgor.cli.display import NO_SIGNAL, Terminal, caption, open_window
    from turgor.core.files import file_digest
    from turgor.core.progress import note
    from turgor.io.tables import check_table_output
    from turgor.live.log import open_log, printed_log
    from turgor.live.recorder import log_columns
    from turgor.live.watch import find_source, watch
    from turgor.model.model import load

    model = load(model_file)
    found = find_source(model, source)
    check_table_output(output, [model_file, found if isinstance(found, Path) else None])
    rule = irrigation.announced_rule(model, irrigate_from, irrigate_below, irrigate_above)
    piped = not output and not sys.stdout.isatty()
    if not output and not piped:
        note("Nothing is logged. To keep the readings, give -o.")
    with ExitStack() as stack:
        stop = stack.enter_context(_stop_requests())
        digest = file_digest(model_file)
        log = (
            stack.enter_context(open_log(output, log_columns(model), digest)) if output else printed_log(digest, piped)
        )
        terminal = stack.enter_context(closing(Terminal(sys.stderr if piped else sys.stdout)))
        show = open_window(f"turgor: {model_file.name}") if window and model.kind == "photos" else None
        text, gist, decision, seen = "", "", "check", time.monotonic()
        for sight in stack.enter_context(closing(watch(model, rule, found, log, every, smooth))):
            if sight:
                place = f"{sight.name!r}  " if isinstance(found, Path) and found.is_dir() else ""
                text, gist = place + caption(sight, model.target), place + caption(sight, model.target, detailed=False)
                text += f"  at {float(sight.time):.1f} s" if isinstance(found, Path) and found.is_file() else ""
                decision, seen = sight.decision.decision, time.monotonic()
            elif not isinstance(found, Path) and time.monotonic() - seen > _STALE_S + (every or 0):
                text, gist, decision = NO_SIGNAL, NO_SIGNAL, "check"
            terminal.show(text, gist)
            if stop or (show and not show(text, decision, sight.photo if sight else None)):
                break


@contextmanager
def _stop_requests() -> Iterator[list[int]]:
    """Ctrl-C is noted, so that it never falls in the middle of a write. A second one interrupts."""
    requests: list[int] = []

    def noted(number: int, _: object) -> None:
        if requests:
            raise KeyboardInterrupt
        requests.append(number)

    before = {number: signal.signal(number, noted) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield requests
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
