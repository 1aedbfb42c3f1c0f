"""The Compactor."""

import json
import os
from collections import Counter, deque
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar, overload

from ._columns import columns_of, rows_of
from ._native import VERSION, Engine, Pending
from ._recipe import LOG, Path, Recipe, Setting, Summarizer, resolved
from ._results import Finding, Result
from ._rows import Encoded

Row: TypeAlias = Mapping[str, Any] | Sequence[Any] | str | bytes
RowT = TypeVar("RowT", bound=Row)

# Enough that one slow row does not leave the other threads idle.
ROWS_AHEAD_PER_THREAD = 128


class Compactor:
    """Compacts transcripts under one set of settings.

    A row is one transcript: a dict, a list of messages, or JSON as str or bytes.
    One Compactor can serve many threads and forked processes, and it pickles if
    its summarizer does.

    Args:
        config: A config file, in TOML or JSON. No other file is looked for.
        summarizer: A function that is given the text of the turns to fold and a
            budget in tokens, and returns their summary. It is tried first. If it
            raises, or its summary is blank or too long, the next stage runs.
        format: Read every row as this format, in place of detecting it.
        messages_path: Where a row has its messages, as keys between dots.
        force: Fold the whole middle, whatever the size.
        jobs: The threads of `compact_many`; 0 is one for each core.
        **settings: The keys of the config file, such as `target="16k"`, which win
            over that file. `tcompact config` lists them. None is the same as unset.

    Raises:
        ValueError: A setting cannot be used. The message names it.
    """

    def __init__(
        self,
        *,
        config: Path | None = None,
        summarizer: Summarizer | None = None,
        format: str | None = None,
        messages_path: str | None = None,
        force: bool = False,
        jobs: int = 0,
        **settings: Setting,
    ) -> None:
        self._recipe = Recipe(
            resolved(config, settings), force, format, messages_path, summarizer, jobs
        )
        self._start()

    def compact(self, row: RowT) -> Result[RowT]:
        """Compacts one row, which is not modified.

        A row that is no transcript comes back as it is, with the status "invalid".

        Raises:
            RuntimeError: Every row would fail, as when a model refuses the key.
        """
        encoded = Encoded(row)
        return encoded.result(*self._engine().compact(encoded.json))

    def compact_many(self, rows: Iterable[RowT]) -> list[Result[RowT]]:
        """Does what `compact` does to each row, in parallel and in order."""
        if isinstance(rows, (str, bytes, bytearray, Mapping)):
            raise TypeError("compact_many takes several rows; use compact for one")
        engine = self._engine()
        workers = engine.workers(self._recipe.jobs)
        most_ahead = ROWS_AHEAD_PER_THREAD * workers.threads()
        ahead: deque[tuple[Encoded, Pending]] = deque()
        results = []

        def collect(leaving: int) -> None:
            while len(ahead) > leaving:
                encoded, pending = ahead.popleft()
                results.append(encoded.result(*pending.wait()))

        try:
            for encoded in map(Encoded, rows):
                ahead.append((encoded, engine.submit(workers, encoded.json)))
                collect(most_ahead)
            collect(0)
        finally:
            workers.cancel()
        return results

    def __call__(
        self, batch: Mapping[str, Any], *, report_column: str | None = None
    ) -> dict[str, list[Any]]:
        """Compacts a batch of columns, for `dataset.map(compactor, batched=True)`.

        With `report_column`, a column of that name holds each row's report as JSON.
        Without it, rows that are invalid, failed or over budget are counted in a
        warning of the logger "tcompact".
        """
        if report_column in batch:
            raise ValueError(f"report_column {report_column!r} is already a column")
        results = self.compact_many(rows_of(batch))
        columns = columns_of([result.output for result in results], batch)
        if report_column is None:
            _warn_of_faults(results)
        else:
            columns[report_column] = [json.dumps(result.report) for result in results]
        return columns

    def count(self, row: Row) -> int:
        """The size of a row in tokens, as a report's "tokens_before" gives it.

        Raises:
            ValueError: The row is no transcript.
        """
        return self._engine().count(Encoded(row).json)

    def check(self, row: Row) -> list[Finding]:
        """The rules that a row breaks, as `tcompact check` finds them.

        Raises:
            ValueError: The row is no transcript.
        """
        findings = json.loads(self._engine().check(Encoded(row).json))
        return [Finding(**finding) for finding in findings]

    @overload
    def to_rows(  # type: ignore[overload-overlap]
        self, row: str, *, split: bool = ..., tools_as_string: bool = ...
    ) -> Result[list[str]]: ...

    @overload
    def to_rows(  # type: ignore[overload-overlap]
        self, row: bytes, *, split: bool = ..., tools_as_string: bool = ...
    ) -> Result[list[bytes]]: ...

    @overload
    def to_rows(
        self, row: Row, *, split: bool = ..., tools_as_string: bool = ...
    ) -> Result[list[dict[str, Any]]]: ...

    def to_rows(
        self, row: Row, *, split: bool = False, tools_as_string: bool = False
    ) -> Result[list[Any]]:
        """A transcript of any format as OpenAI chat rows, as `--to openai` makes them.

        They are JSON if the row was, and otherwise dicts. An invalid row gives none.

        Args:
            split: Cut a long transcript into rows within the target. It needs
                `purpose="training"` and a target in tokens, or raises ValueError.
            tools_as_string: Give every row its tools as a string of JSON.
        """
        encoded = Encoded(row)
        outcome = self._engine().to_rows(encoded.json, split, tools_as_string)
        return encoded.result_of_lines(*outcome)

    def __getstate__(self) -> tuple[Recipe, str, str]:
        # `datasets` hashes this to find a cached result, which another version, or
        # other contents of a template, must not be given.
        return self._recipe, VERSION, self._engine().config_hash()

    def __setstate__(self, state: tuple[Recipe, str, str]) -> None:
        self._recipe = state[0]
        self._start()

    def __repr__(self) -> str:
        # Only the keys, since a URL or a command may hold a secret.
        settings = json.loads(self._recipe.settings)
        keys = [key for key, value in settings.items() if value is not None]
        return f"<tcompact.Compactor with {', '.join(keys) or 'no settings'}>"

    def _start(self) -> None:
        self._started = os.getpid(), self._recipe.engine()

    def _engine(self) -> Engine:
        # A forked process must not share its parent's connections to a model.
        if self._started[0] != os.getpid():
            self._start()
        return self._started[1]


def _warn_of_faults(results: Sequence[Result[Any]]) -> None:
    statuses = Counter(result.report["status"] for result in results)
    faults = [
        f"{count} {status}"
        for status, count in statuses.items()
        if status not in ("compacted", "unchanged")
    ]
    if faults:
        LOG.warning(
            "of %d rows: %s; report_column gives each row's report",
            len(results),
            ", ".join(faults),
        )
