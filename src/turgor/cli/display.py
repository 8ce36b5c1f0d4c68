"""Showing what `watch` sees: on the picture where there is a screen, and in the terminal."""

import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TextIO

from turgor.core.errors import InputError
from turgor.core.samples import Photo, PhotoRegion

COLOURS = {"irrigate": "#b3401a", "wait": "#26703c", "check": "#7a5c00"}
_WINDOW_PX = (960, 640)
_REDRAW_S = 0.1

Pot = tuple[PhotoRegion, str, str]
"""A region, its name and its decision."""


@dataclass
class Terminal:
    """A text that is rewritten in place; in a file, a pipe or too few lines, it is written out at each change."""

    stream: TextIO
    last: str = ""
    lines_shown: int = 0
    """Of the text that the next one is to replace. The cursor is at the start of its last line."""

    def show(self, text: str, gist: str) -> None:
        """`gist` is the text less its figures, which change with every frame."""
        columns, rows = shutil.get_terminal_size()
        lines = text.split("\n")
        if self.stream.isatty() and len(lines) <= rows:
            up = f"\033[{self.lines_shown - 1}A" if self.lines_shown > 1 else ""
            self.stream.write(f"{up}\r\033[J" + "\n".join(line[: columns - 1] for line in lines) + "\r")
            self.lines_shown = len(lines)
        elif gist != self.last:
            self.close()
            self.stream.write(f"{text}\n")
        self.stream.flush()
        self.last = gist

    def close(self) -> None:
        if self.lines_shown:
            self.stream.write("\n")
        self.lines_shown = 0


def open_window(title: str) -> Callable[[str, str, Photo | None, Sequence[Pot]], bool] | None:
    """A function that shows a caption, a decision and a photo with its pots, and says if the window is still open."""
    try:
        import tkinter

        from PIL import ImageOps, ImageTk
    except ImportError:
        return None
    from turgor.photos.decode import decode
    from turgor.photos.outlines import draw_outlines

    try:
        root = tkinter.Tk()
    except tkinter.TclError:  # no screen
        return None
    root.title(title)
    root.configure(background="black")
    root.geometry("{}x{}".format(*_WINDOW_PX))
    picture = tkinter.Label(root, background="black")
    picture.place(relwidth=1, relheight=1)
    banner = tkinter.Label(root, foreground="white", font=("Helvetica", 18, "bold"), anchor="w", padx=14, pady=10)
    banner.place(relwidth=1, rely=1, anchor="sw")
    root.bind("<Escape>", lambda _: root.destroy())
    shown = None
    last_decisions: list[str] = []
    next_redraw = 0.0

    def show(text: str, decision: str, photo: Photo | None, pots: Sequence[Pot] = ()) -> bool:
        nonlocal shown, last_decisions, next_redraw
        decisions = [decision, *(answer for _, _, answer in pots)]
        try:
            if photo is not None and (time.monotonic() >= next_redraw or decisions != last_decisions):
                with suppress(InputError):
                    image = decode(photo, min(_WINDOW_PX))
                    size = max(root.winfo_width(), 64), max(root.winfo_height(), 64)
                    image = ImageOps.contain(image, size, method=0)
                    outlines = [(place, f"{name}\n{answer.upper()}", COLOURS[answer]) for place, name, answer in pots]
                    draw_outlines(image, outlines)
                    # Tk keeps no reference of its own.
                    shown = ImageTk.PhotoImage(image, master=root)
                    picture.configure(image=shown)
                next_redraw = time.monotonic() + _REDRAW_S
            banner.configure(text=text, background=COLOURS[decision])
            last_decisions = decisions
            root.update()
        except tkinter.TclError:
            return False
        return True

    root.update()
    return show
