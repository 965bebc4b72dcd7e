"""The errors that a user can cause. Each says the cause and, where there is one, the fix."""

import difflib
from collections.abc import Callable, Iterable


class AbsaError(Exception):
    """A failure that the command line reports without a traceback."""

    exit_status = 1

    def __init__(self, cause: str, fix: str = "", where: str = "") -> None:
        super().__init__(cause, fix, where)
        self.cause, self.fix, self.where = cause, fix, where

    def __str__(self) -> str:
        place = f"{self.where}: " if self.where else ""
        return f"{place}{self.cause}. {self.fix}".rstrip()


class DataError(AbsaError):
    """The input can't be used."""


class UsageError(AbsaError):
    """The options can't be used."""

    exit_status = 2


type Rejects = Callable[[DataError, object], None]
"""Takes a line or record that is set aside, after the reason."""


def shown(value: object, limit: int = 60) -> str:
    """A user's value, quoted and short enough for a message."""
    text = repr(value)
    return text if len(text) <= limit else text[: limit - 1] + "…"


def first_line(error: BaseException) -> str:
    """The gist of a library's error."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:300]


def unknown(kind: str, name: str, choices: Iterable[str]) -> UsageError:
    """The error for a name that is not one of `choices`."""
    names = list(choices)
    near = difflib.get_close_matches(name, names, n=1)
    hint = f"Did you mean {near[0]}? " if near else ""
    return UsageError(f"unknown {kind} {shown(name)}", f"{hint}Choose from: {', '.join(names)}.")
