"""All that makes an engine, checked once and fit to be pickled."""

import json
import logging
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from ._native import Engine, resolve_settings

Path: TypeAlias = str | os.PathLike[str]
Setting: TypeAlias = Path | int | float | bool | Sequence[str] | None
Summarizer: TypeAlias = Callable[[str, int], str]

MOST_JOBS = 1024
LOG = logging.getLogger("tcompact")


@dataclass(frozen=True)
class Recipe:
    settings: str
    force: bool
    format: str | None
    messages_path: str | None
    summarizer: Summarizer | None
    jobs: int

    def __post_init__(self) -> None:
        _require(isinstance(self.force, bool), "force", "True or False")
        _require(isinstance(self.format, str | None), "format", "a name")
        is_path = isinstance(self.messages_path, str | None)
        _require(is_path, "messages_path", "keys between dots")
        is_function = self.summarizer is None or callable(self.summarizer)
        _require(is_function, "summarizer", "a function of a text and a budget")
        is_count = type(self.jobs) is int and 0 <= self.jobs <= MOST_JOBS
        _require(is_count, "jobs", f"a number from 0 to {MOST_JOBS}")

    def engine(self) -> Engine:
        summarizer = None
        if self.summarizer is not None:
            summarizer = partial(_summarize, self.summarizer)
        return Engine(
            self.settings, self.force, self.format, self.messages_path, summarizer
        )


def resolved(config: Path | None, settings: Mapping[str, Setting]) -> str:
    """The config file overlaid with the settings, as JSON."""
    _require(isinstance(config, str | os.PathLike | None), "config", "a path")
    given = (_field(key, value) for key, value in settings.items() if value is not None)
    return resolve_settings(config, "{" + ",".join(given) + "}")


def _field(key: str, value: Setting) -> str:
    try:
        field = json.dumps(
            {key: value}, default=os.fspath, allow_nan=False, ensure_ascii=False
        )
        field.encode()  # A lone surrogate raises.
    except (TypeError, ValueError):
        raise ValueError(f"{key} cannot be {value!r}") from None
    return field[1:-1]


def _require(holds: bool, name: str, kind: str) -> None:
    if not holds:
        raise ValueError(f"{name} must be {kind}")


def _summarize(summarizer: Summarizer, text: str, budget: int) -> str:
    """Logs what goes wrong, since a report has only the type of the exception."""
    try:
        summary = summarizer(text, budget)
        if not isinstance(summary, str):
            raise TypeError(f"a summary must be a str, not {type(summary).__name__}")
    except Exception:
        LOG.warning("the summarizer failed, so the next stage runs", exc_info=True)
        raise
    return summary
