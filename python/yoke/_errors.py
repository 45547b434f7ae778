"""Exceptions and warnings, and the checks that ctypes would skip."""

from __future__ import annotations

import operator
import os
import sys
import warnings
from typing import Any


class Error(Exception):
    """Any failure of yoke's."""


class ArgumentError(Error, ValueError):
    """An argument cannot be used."""


class InputError(Error, ValueError):
    """A file or a model is missing or malformed."""


class OutOfMemoryError(Error, MemoryError):
    """The task does not fit on a device, or on the host."""


class DeviceError(Error, RuntimeError):
    """A device failed. Its team gives this error from then on."""


class OutputError(Error, OSError):
    """The system refused something, such as writing a file."""


class WrongResultError(Error, ArithmeticError):
    """`verify` found a difference, or `strict` a result that is not finite or did not converge."""


class Notice(UserWarning):
    """What the command would print as a notice."""


ERRORS_BY_STATUS = {
    1: ArgumentError,
    2: InputError,
    3: OutOfMemoryError,
    4: DeviceError,
    5: OutputError,
    6: WrongResultError,
}


def warn(message: str) -> None:
    """Blames the nearest caller outside the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("yoke."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, Notice, stacklevel=level)


def whole(name: str, value: Any, least: int = 0, most: int = 2**63 - 1) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        number = least - 1
    if not least <= number <= most:
        raise ArgumentError(f"{name} is a whole number from {least} to {most}, not {value!r}")
    return number


def real(name: str, value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        raise ArgumentError(f"{name} is a number, not {value!r}") from None


def text(name: str, value: Any) -> bytes | None:
    """A string or a path for C, which would end it at a NUL."""
    if value is None:
        return None
    if not isinstance(value, (str, os.PathLike)) or b"\0" in os.fsencode(value):
        raise ArgumentError(f"{name} is text without a NUL, not {value!r}")
    return os.fsencode(value)
