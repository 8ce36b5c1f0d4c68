"""Showing what `watch` sees: on the picture where there is a screen, and in the terminal."""

import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TextIO

from turgor.core.errors import InputError
from turgor.core.samples import Photo

COLOURS = {"irrigate": "#b3401a", "wait": "#26703c", "check": "#7a5c00"}
_WINDOW_PX = (960, 640)
_REDRAW_S = 0.1


@dataclass
class Terminal:
    """One line that is rewritten; in a file or a pipe, a line for each change."""

    stream: TextIO
    last: str = ""

    def show(self, text: str, gist: str) -> None:
        """`gist` is the text less its figures, which change with every frame."""
        if self.stream.isatty():
            self.stream.write(f"\r\033[K{text[: shutil.get_terminal_size().columns - 1]}\r")
        elif gist != self.last:
            self.stream.write(f"{text}\n")
        self.stream.flush()
        self.last = gist

    def close(self) -> None:
        if self.last and self.stream.isatty():
            self.stream.write("\n")


def open_window(title: str) -> Callable[[str, str, Photo | None], bool] | None:
    """A function that shows a caption, a decision and a photo, and says if the window is still open."""
    try:
        import tkinter

        from PIL import ImageOps, ImageTk
    except ImportError:
        return None
    from turgor.photos.decode import decode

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
    last_decision = ""
    next_redraw = 0.0

    def show(text: str, decision: str, photo: Photo | None) -> bool:
        nonlocal shown, last_decision, next_redraw
        try:
            if photo is not None and (time.monotonic() >= next_redraw or decision != last_decision):
                with suppress(InputError):
                    image = decode(photo, min(_WINDOW_PX))
                    size = max(root.winfo_width(), 64), max(root.winfo_height(), 64)
                    # Tk keeps no reference of its own.
                    shown = ImageTk.PhotoImage(ImageOps.contain(image, size, method=0), master=root)
                    picture.configure(image=shown)
                next_redraw = time.monotonic() + _REDRAW_S
            banner.configure(text=text, background=COLOURS[decision])
            last_decision = decision
            root.update()
        except tkinter.TclError:
            return False
        return True

    root.update()
    return show
