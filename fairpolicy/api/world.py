"""The files and the database behind one evaluation."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from fairpolicy.api.capture import Captured, Capturer, checking, digest_checks
from fairpolicy.api.request import Request
from fairpolicy.decide.ports import Checked, Fetched, Wanted
from fairpolicy.evidence.documents import parse_json
from fairpolicy.evidence.workspace import Snapshot, Workspace
from fairpolicy.plan.queries import Query

if TYPE_CHECKING:
    from fairpolicy.sql.backend import Backend

_SHOWN_VIOLATIONS = 10


class Files:
    """Leaving the `with` block stops all work, and removes every copy of the data."""

    def __init__(self, root: Path, request: Request) -> None:
        self._request = request
        self._exit = ExitStack()
        self._workspace = Workspace(request.resources.temp_dir)
        self._capturer = Capturer(self._workspace, root, request)
        self._backend: Backend | None = None
        self._lock = threading.Lock()
        self._threads: list[threading.Thread] = []
        self._closed = False

    def __enter__(self) -> Self:
        _ = self._capturer.trusted_root  # a bad one is the operator's mistake, and not the evidence's
        self._exit.enter_context(self._workspace)
        self._exit.callback(self._wait_for_readers)
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
        self._exit.close()

    def _wait_for_readers(self) -> None:
        # Once the database is closed a reader stops at its next step, and then writes nothing more.
        for thread in self._threads if self._backend else ():
            thread.join(timeout=1)

    @property
    def backend(self) -> Backend:
        from fairpolicy.sql.backend import Backend
        from fairpolicy.sql.database import Database

        with self._lock:
            if self._closed:
                raise KeyboardInterrupt
            if self._backend is None:
                database = self._exit.enter_context(Database(self._workspace.folder, self._request.resources))
                self._backend = Backend(database)
            return self._backend

    def supplied(self, name: str) -> bool:
        return name in self._request.inputs

    def place_of(self, name: str) -> Path:
        """Where a file that was read is: from the current folder, if it is in or below that."""
        path, here = self._capturer.places[name], Path.cwd()
        return path.relative_to(here) if path.is_relative_to(here) else path

    def answer(self, query: Query) -> tuple[list[str], list[tuple[Any, ...]]]:
        return self.backend.answer(query)

    def fetch(self, wanted: Wanted) -> Callable[[], Fetched]:
        if wanted.kind != "table":
            fetched = self._read(wanted)
            return lambda: fetched
        future = Future[Fetched]()

        def read() -> None:
            try:
                future.set_result(self._read(wanted))
            except BaseException as error:
                future.set_exception(error)

        self._threads.append(threading.Thread(target=read, daemon=True))
        self._threads[-1].start()
        _ = self.backend  # the database starts while the file is copied
        return future.result

    def _read(self, wanted: Wanted) -> Fetched:
        captured = self._capturer.capture(wanted)
        checks, read, content = captured
        if all(check.passed for check in checks):
            with checking(checks, "from"):
                if wanted.kind == "table":
                    return self._table(wanted, captured)
                if wanted.kind == "document":
                    assert isinstance(content, Snapshot)
                    document = parse_json(content.read(), content.shown)
                    return Fetched(
                        (*checks, *_schema_checks(wanted, document, content.shown)), read, document
                    )
        return Fetched(tuple(checks), read if read and read.sha256 else None)

    def _table(self, wanted: Wanted, captured: Captured) -> Fetched:
        checks, read, content = captured
        assert wanted.table is not None and read is not None
        table = self.backend.load(wanted.table, content, read.path or wanted.name)
        if not isinstance(content, Snapshot):
            checks += digest_checks(wanted, wanted.name, table.sha256)
        read = read._replace(sha256=table.sha256, rows=table.facts.rows)
        return Fetched(tuple(checks), read, facts=table.facts, statements=tuple(table.statements))


def _schema_checks(wanted: Wanted, document: object, shown: str) -> list[Checked]:
    if wanted.schema is None:
        return []
    from fairpolicy.evidence.schemas import violations

    found = violations(document, wanted.schema)
    if len(found) > _SHOWN_VIOLATIONS:
        found[_SHOWN_VIOLATIONS:] = [f"and {len(found) - _SHOWN_VIOLATIONS:,} more"]
    return [Checked("schema", False, f"{shown}: {each}") for each in found] or [
        Checked("schema", True, "it fits the schema")
    ]
