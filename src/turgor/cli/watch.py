import signal
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from turgor.cli import irrigation
from turgor.cli import options as o
from turgor.cli.groups import Rows, grouped


@grouped
def command(
    model_file: o.ModelFile,
    data: Annotated[
        str, Argument(metavar="SOURCE", help="A webcam's number, a stream's URL, a video file, or a folder to watch.")
    ],
    *,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="OUT.csv", help="The log. An existing one is added to.")
    ] = None,
    every: Annotated[
        float | None,
        Option(min=0, max=86400, metavar="SECONDS", help="Between frames. Default: 0.2 for a file, 0 for a camera."),
    ] = None,
    smooth: Annotated[
        float | None, Option(min=0, metavar="SECONDS", help="Average over this time. Default: 2, or 0 for a folder.")
    ] = None,
    window: Annotated[bool, Option(help="Show the picture, where there is a screen.")] = True,
    rows: Rows,
    irrigate_from: irrigation.From = None,
    irrigate_below: irrigation.Below = None,
    irrigate_above: irrigation.Above = None,
    watered: irrigation.Watered,
) -> None:
    """Watch plants through a camera, a video or a folder. Ctrl-C stops it.

    \b
    Example: turgor watch model.turgor orchard.mov -o log.csv
    """
    from turgor.cli.display import Terminal, open_window
    from turgor.cli.summary import note_input_counts
    from turgor.core.input_counts import CountedFrame
    from turgor.core.progress import note
    from turgor.steps.watch.update import Update
    from turgor.steps.watch.watch import watch

    piped = not output and not sys.stdout.isatty()
    if not output and not piped:
        note("Nothing is logged. To keep the readings, give -o.")
    # Opened only once there is a picture. It is None where there is no screen.
    screen = cache(lambda: open_window(f"turgor: {model_file.name}"))
    latest: Update | None = None
    has_picture = False

    def show(update: Update | None) -> bool:
        """Whether to go on."""
        nonlocal latest, has_picture
        if update:
            latest = update
            has_picture = has_picture or update.photo is not None
        if latest is None:
            return not stop
        terminal.show(latest.caption(), latest.caption(detailed=False))
        draw = screen() if window and has_picture else None
        if draw is None:
            return not stop
        headline = latest.caption().partition("\n")[0]
        pots = [(region.place, region.name, region.answer.result.decision) for region in latest.regions]
        window_is_open = draw(headline, latest.result.decision, update.photo if update else None, pots)
        return window_is_open and not stop

    with _stop_requests() as stop, closing(Terminal(sys.stderr if piped else sys.stdout)) as terminal:
        logged = watch(
            model_file,
            data,
            output="-" if piped else output,
            every=every,
            smooth=smooth,
            irrigate_from=irrigate_from,
            irrigate_below=irrigate_below,
            irrigate_above=irrigate_above,
            show=show,
            **watered.keywords(data),
            **vars(rows),
        )
    if isinstance(logged, CountedFrame):
        note_input_counts(logged.input_counts)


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
