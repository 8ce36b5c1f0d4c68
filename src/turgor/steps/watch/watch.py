"""Following a camera, a video or a folder: score, smooth, decide and log."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from turgor.core.errors import InputError, require_extra
from turgor.core.input_counts import CountedFrame, RunningCounts
from turgor.core.progress import OnProgress, Progress, reporting
from turgor.design.choices import Choices, Where
from turgor.io.files import is_photo
from turgor.io.source import UNSTATED, Source, sourced
from turgor.io.tables import check_table_output
from turgor.model.decisions.policy import announced_policy
from turgor.model.model import Model
from turgor.model.reference.options import reference_for
from turgor.ready_made.loading import with_digest
from turgor.steps.watch.follow import Feed, follow
from turgor.steps.watch.log import STANDARD_OUTPUT, open_log
from turgor.steps.watch.rows import log_rows
from turgor.steps.watch.update import Update


def watch(
    model: Model | str | Path,
    source: str | Path | int | Source,
    *,
    output: str | Path | None = None,
    every: float | None = None,
    smooth: float | None = None,
    where: Where = None,
    plant_pattern: str | None = None,
    day_pattern: str | None = None,
    date_order: str | None = None,
    in_year: int | None = None,
    irrigate_from: str | Sequence[str] | None = None,
    irrigate_below: float | str | None = None,
    irrigate_above: float | None = None,
    reference: Any = None,
    control: str | None = None,
    treatment: str | None = None,
    show: Callable[[Update | None], bool | None] | None = None,
    progress: OnProgress | None = None,
) -> pd.DataFrame:
    """Score a camera, a video or a filling folder as it goes, and decide on each input.

    Only a video file ends by itself. Stop the others with Ctrl-C, or by returning False from `show`.

    Args:
        model: A model, its file, or a ready-made model's name.
        source: A webcam's number, a stream's URL, a video file or a folder. In a `Source` with `regions` or `grid`,
            each pot is followed by itself. For a folder of spectra, a `Source` may also say how to read them.
        output: The log, a CSV file that is added to; "-" for standard output.
        every: Seconds between scored frames. The default is 0.2 for a file and 0 for a camera.
        smooth: How many seconds back inputs are pooled. The default is 2, or 0 for a folder.
        where: In a folder, use only the inputs that meet this condition, such as `"tray=3"`, or all of a list of them.
        plant_pattern: A regular expression that finds the plant in a file's name, unless the file has a plant column.
            Plants are never pooled.
        day_pattern: The same for the day, in the name of any file with no day column.
        date_order: "dmy", "mdy" or "ymd", for dates such as 7/8/21.
        in_year: The year of dates that are written without one.
        irrigate_from: Irrigate at this class and those after it; for unordered classes, list them.
        irrigate_below: Irrigate at this value and below. With a reference, it is a percentage such as "85%".
        irrigate_above: Irrigate at this value and above.
        reference: For a ready-made model: photos or scans of watered plants of the same kind, in the same setting.
            For a fixed camera, "self" compares each plant with its own recent past.
        control: Or compare with the plants of this treatment, on the same day.
        treatment: The column that holds `control`. By default it is found by its heading.
        show: Called with each new answer, and with None about twice a second while nothing comes.
        progress: Called as often as `show`. Raise `Cancelled` in it to stop; what is logged stays.

    Returns:
        This run's rows of the log, up to the latest 10,000. For a folder or a video file, its `input_counts`
        is of the whole run.

    Example:
        >>> rows = turgor.watch("model.turgor", "orchard.mov", output="log.csv")
        >>> rows[["time", "smoothed", "decision", "reason"]]
    """
    choices = Choices(
        where=where, plant_pattern=plant_pattern, day_pattern=day_pattern, date_order=date_order, in_year=in_year
    )
    log_path = None if output is None else Path(output)
    with reporting(progress):
        loaded, digest = with_digest(model)
        place, stated = source, UNSTATED
        if isinstance(source, Source):
            place, stated = next(sourced(source))
            if isinstance(source.data, str):
                place = source.data  # As a path, an address would lose a slash.
        if date_order and not stated.date_order:
            stated = replace(stated, date_order=date_order)
        feed = Feed(_find_place(loaded, str(place)), every_s=every, smooth_s=smooth, choices=choices, stated=stated)
        _check_options(feed, loaded)
        if log_path != STANDARD_OUTPUT:
            files = [Path(given) for given in (model, feed.place) if isinstance(given, str | Path)]
            check_table_output(log_path, [*files, *stated.files])
        watered = reference_for(loaded, reference, control, treatment, choices)
        if watered and watered.source == "self" and not (feed.is_folder or feed.is_live):
            raise InputError(
                "A video file's frames have no time of day, so a plant's own past is unknown. "
                "Watch the camera or its folder of photos, or give photos of watered plants as `reference=`."
            )
        policy = announced_policy(loaded, irrigate_from, irrigate_below, irrigate_above, reference=watered)
        loaded.warn_of_flaws()
        with (
            open_log(log_path, loaded, digest) as log,
            suppress(KeyboardInterrupt),
            closing(follow(loaded, policy, feed, log)) as updates,
        ):
            # A camera's refused frames would pile up without end. The log has each one.
            log.counts = None if feed.is_live else RunningCounts()
            done = 0
            for update in updates:
                if update is not None:
                    done += 1
                if progress:
                    progress(Progress("Watching", done, None))
                if show and show(update) is False:
                    break
    rows = pd.DataFrame(log.latest) if log.latest else log_rows(loaded, [])
    return CountedFrame.of(rows, log.counts.total()) if log.counts else rows


def _find_place(model: Model, text: str) -> Path | int | str:
    """As `Feed.place`."""
    path = Path(text)
    if "://" not in text and path.is_dir():
        return path
    place: Path | int | str
    if "://" in text or path.is_char_device():
        place = text
    elif path.is_file():
        place = path
    elif text.isdecimal():
        place = int(text)
    else:
        raise InputError(f"{text}: there is no such video or folder. A webcam is named by its number, such as 0.")
    if model.kind == "spectra":
        raise InputError("This model is for spectra, so it can watch only a folder. Name the folder that they go to.")
    if isinstance(place, Path) and is_photo(place):
        raise InputError(f"{text} is a photo. Use predict for it, or watch its folder.")
    require_extra("video", "Watching a video or a camera")
    return place


def _check_options(feed: Feed, model: Model) -> None:
    if model.kind == "photos" and feed.stated.is_for_cubes:
        raise InputError("References and masks are for hyperspectral cubes, and this model is for photos.")
    if feed.is_folder:
        return
    for name, value in vars(feed.choices).items():
        if value:
            raise InputError(f"Frames have no names, columns or dates. Give `{name}=` only with a folder.")
    if any(value for name, value in vars(feed.stated).items() if name not in ("data", "regions", "grid")):
        raise InputError("Frames have no format, layout or unit to state. Give those only with a folder.")
