"""Turns a team's notices into warnings, and its progress into a bar."""

from __future__ import annotations

import sys
import time
from typing import Callable, Union

from ._errors import warn

Progress = Union[bool, Callable[[str, int, int], object], None]

_QUIET_SECONDS = 0.5
_REDRAW_SECONDS = 0.1
_BAR_WIDTH = 24


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class Listener:
    """callbacks.c calls `notice` and `progress`, and leaves what they raise in `failure`."""

    def __init__(self) -> None:
        self.failure: BaseException | None = None
        self._wish: Progress = False
        self._due = 0.0
        self._drawn = 0

    def begin(self, wish: Progress) -> None:
        self._wish = wish
        self._due = time.monotonic() + (_QUIET_SECONDS if wish is None else 0)

    def end(self) -> None:
        self._wish = False
        if self._drawn:
            self._draw("")

    def notice(self, message: bytes) -> None:
        if self._drawn:
            self._draw("")
        warn(message.decode(errors="replace"))

    def progress(self, stage: str, done: int, total: int) -> None:
        if self.failure is not None:
            raise self.failure
        if callable(self._wish):
            self._wish(stage, done, total)
        elif self._wish is not False and time.monotonic() >= self._due and (self._wish or _is_watched()):
            self._due = time.monotonic() + _REDRAW_SECONDS
            share = min(done / total, 1) if total else 0
            self._draw(f"{stage} [{'#' * int(share * _BAR_WIDTH):.<{_BAR_WIDTH}}] {share:4.0%}")

    def _draw(self, line: str) -> None:
        # Notebooks know the carriage return, but no escape codes, and show stderr in red.
        stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr
        print("\r" + line.ljust(self._drawn), end="" if line else "\r", file=stream, flush=True)
        self._drawn = len(line)
