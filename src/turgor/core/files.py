"""Writing files without ever leaving half of one, and telling whether one has changed."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from platformdirs import user_cache_path

from turgor.core.errors import InputError


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Yield a hidden path beside `path`, which takes its place only if the block succeeds."""
    path = Path(os.path.realpath(path))
    draft = path.with_name(f".{secrets.token_hex(6)}{path.suffix}")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        with suppress(OSError):  # there may be no earlier file, or no permissions on this kind of disk
            shutil.copymode(path, draft)
        _put_in_place(draft, path)
    except OSError as error:
        raise InputError(f"Can't write {path}: {error.strerror or error}. Check the folder and its space.") from error
    finally:
        draft.unlink(missing_ok=True)


def _put_in_place(draft: Path, path: Path) -> None:
    """Windows won't replace a file that Excel has open. The work is then kept under another name."""
    try:
        draft.replace(path)
    except PermissionError as error:
        names = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
        kept = draft.rename(next(name for name in names if not name.exists()))
        raise InputError(
            f"Can't replace {path}: it is open in another program, such as Excel, or is protected. "
            f"The result is saved as {kept}."
        ) from error


def check_output(output: Path | None, inputs: Iterable[str | Path | None]) -> None:
    """Refuse, before any work is done, an output that can't be written or would replace an input."""
    if output is None:
        return
    if not output.parent.is_dir():
        raise InputError(f"Can't write {output}: there is no folder {output.parent}. Create it first.")
    if not output.exists():
        return
    if not output.is_file():
        raise InputError(f"Can't write {output}: it is a folder or a device. Name a file.")
    if any(Path(path).exists() and output.samefile(path) for path in inputs if path):
        raise InputError(f"{output} is also an input, and would be lost. Give the output another name.")


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[str | Path | None]) -> None:
    """As check_output for each, and refuse two with one name."""
    paths = [path for path in outputs if path]
    inputs = list(inputs)
    if len({os.path.realpath(path) for path in paths}) < len(paths):
        raise InputError(f"{paths[-1]} is named for two outputs, and one would be lost. Give each its own name.")
    for path in paths:
        check_output(path, inputs)


def cache_folder(name: str) -> Path:
    """A folder for things that can be made again. TURGOR_CACHE moves it."""
    folder = Path(os.environ.get("TURGOR_CACHE") or user_cache_path("turgor")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_state(path: Path) -> tuple[int, int] | None:
    """The time of the last change in nanoseconds, and the size; None where there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def replacing_only(path: Path | None, suffixes: Sequence[str]) -> Path | None:
    """`path`, unless it is an existing file of another kind: a mistyped name must not cost a photo or a scan."""
    if path and path.is_file() and path.suffix.lower() not in ("", *suffixes):
        raise InputError(f"{path} exists and is no {suffixes[0]} file, so it is kept. Choose another name.")
    return path
