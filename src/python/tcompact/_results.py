"""What a Compactor gives back."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

Output_co = TypeVar("Output_co", covariant=True)


@dataclass(frozen=True)
class Result(Generic[Output_co]):
    """A transcript, and the report of what was done to it."""

    output: Output_co
    """Of the type that went in. If nothing changed, it is the very object."""

    report: dict[str, Any]
    """A line of the command's report: "status", "tokens_after" and the rest."""


@dataclass(frozen=True)
class Finding:
    """One rule that a transcript breaks."""

    rule: str
    """Its name, such as "orphan-result"."""

    is_error: bool
    """Whether it is a fault. What good data often has is only a warning."""

    problem: str
    """What is wrong. It quotes nothing of the transcript."""

    message: int | None
    """The index of the message, from 0, if the rule is about one."""

    line: int | None
    """The line of that message, from 1, in a text with a message a line."""

    id: str | None
    """The transcript's own id."""
