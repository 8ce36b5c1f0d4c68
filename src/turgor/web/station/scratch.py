"""Hidden folders beside the history, for work in hand. They hold photos, so none may outlast a killed server."""

import glob
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil


def scratch_folder(history: Path, purpose: str) -> TemporaryDirectory[str]:
    """`purpose` has no dot in it."""
    return TemporaryDirectory(prefix=f"{_prefix(history)}{purpose}.{_process_name(os.getpid())}.", dir=history.parent)


def remove_abandoned(history: Path) -> list[str]:
    """Those of servers that have ended; another may be sharing the history. Returns their purposes."""
    purposes = []
    for folder in history.parent.glob(f"{glob.escape(_prefix(history))}*.*.*"):
        purpose, process = folder.name.removeprefix(_prefix(history)).split(".")[:2]
        number = process.partition("-")[0]
        if number.isdecimal() and process != _process_name(int(number)):
            shutil.rmtree(folder, ignore_errors=True)
            purposes.append(purpose)
    return purposes


def _prefix(history: Path) -> str:
    return f".{history.name}.scratch."


def _process_name(number: int) -> str:
    """With the time of its start, since numbers are used again. "" if it has ended."""
    try:
        process = psutil.Process(number)
        return "" if process.status() == psutil.STATUS_ZOMBIE else f"{number}-{process.create_time():.0f}"
    except psutil.Error:
        return ""
