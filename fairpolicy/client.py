"""A client that records decisions with the decision service. It needs only the standard library."""

from __future__ import annotations

import json
import random
import time
import uuid
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

__all__ = ["Client", "Decision", "RecordingError"]

_TRANSIENT = (408, 429, 500, 502, 503, 504)
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 5.0


class RecordingError(Exception):
    """The service did not acknowledge `decisions`. It is safe to pass them to `Client.record` again."""

    def __init__(
        self, message: str, decisions: Iterable[Mapping[str, Any]] = (), status: int | None = None
    ) -> None:
        super().__init__(message)
        self.decisions = list(decisions)
        self.status = status


class Decision:
    """One decision in the making."""

    def __init__(self, record: dict[str, Any]) -> None:
        self._record = record
        self.steps: list[tuple[str, dict[str, Any]]] = []

    def step(self, name: str, /, **details: Any) -> None:
        """Note a step in `steps`, for the caller's own log. The service keeps none, so none is sent."""
        self.steps.append((name, details))

    def action(self, decision: str) -> None:
        """State the outcome, such as "approve" or "deny". It is sent when the block ends."""
        if "decision" in self._record:
            raise ValueError("this decision already has an action. Witness each decision in its own block.")
        self._record.update(decision=decision, time=datetime.now(UTC).isoformat())


class _NoRedirect(HTTPRedirectHandler):
    """A redirect would hand the key to another address, and turn the POST into a GET."""

    def redirect_request(self, *arguments: Any, **options: Any) -> None:
        return None


class Client:
    """`timeout` bounds each wait on the network, in seconds; `retries` counts the tries after the first."""

    def __init__(self, url: str, api_key: str, *, timeout: float = 10.0, retries: int = 3) -> None:
        if urlsplit(url).scheme not in ("http", "https"):
            raise ValueError("url must begin with http:// or https://")
        api_key = api_key.strip()
        if not (api_key and api_key.isascii() and api_key.isprintable()):
            raise ValueError("api_key is not a key. Make one with `fairpolicy service create-key`.")
        if timeout <= 0 or retries < 0:
            raise ValueError("timeout must be above 0, and retries at least 0")
        self._url = f"{url.rstrip('/')}/api/v1/decisions"
        self._headers = {"Authorization": f"Bearer {api_key}", "Content-Type": "application/json"}
        self._timeout = timeout
        self._retries = retries
        self._opener = build_opener(_NoRedirect)

    @contextmanager
    def witness(
        self, agent_id: str, *, client_ref: str | None = None, context: Mapping[str, Any] | None = None
    ) -> Iterator[Decision]:
        """Record the block's action when it ends, or raise. Of `context`, only `declared` is sent."""
        declared = (context or {}).get("declared") or {}
        record = {
            "agent_id": str(agent_id),
            "client_ref": uuid.uuid4().hex if client_ref is None else str(client_ref),
            # Anything but text, such as a data frame's NaN, is undisclosed.
            "context": {
                "declared": {name: value for name, value in declared.items() if isinstance(value, str)}
            },
        }
        try:
            yield Decision(record)
        finally:
            # An action that was taken counts even if the block then fails.
            if "decision" in record:
                self.record([record])
        if "decision" not in record:
            raise RecordingError(
                "the block ended without decision.action(...), so nothing was recorded", [record]
            )

    def record(self, decisions: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
        """Send one batch in the service's own format, and give its receipt."""
        batch = [decisions] if isinstance(decisions, Mapping) else list(decisions)
        try:
            body = json.dumps(batch, default=_as_json, allow_nan=False).encode()
        except (TypeError, ValueError) as error:
            raise RecordingError(f"not recorded: {error}", batch) from error
        for attempt in range(self._retries + 1):
            if attempt:
                pause = min(_FIRST_PAUSE_SECONDS * 2 ** min(attempt - 1, 10), _LONGEST_PAUSE_SECONDS)
                time.sleep(pause * random.uniform(0.5, 1))
            try:
                status, answer = self._post(body)
            except (OSError, HTTPException) as error:
                status, reason = None, str(error) or type(error).__name__
                continue
            if status == 200 and _acknowledges(answer, len(batch)):
                if answer.get("conflicts"):
                    warnings.warn(
                        f"the decisions at positions {answer['conflicts'][:10]} reuse a client_ref with "
                        "other labels or another outcome; the first record stands",
                        stacklevel=2,
                    )
                return answer
            reason = f"{status}: {answer.get('detail', 'the answer is not a receipt. Check the URL.')}"
            if status not in _TRANSIENT:
                break
        raise RecordingError(f"not acknowledged by {self._url}: {reason}", batch, status)

    def _post(self, body: bytes) -> tuple[int | None, dict[str, Any]]:
        try:
            response = self._opener.open(Request(self._url, body, self._headers), timeout=self._timeout)
        except HTTPError as refused:
            response = refused
        with response:
            try:
                answer = json.loads(response.read())
            except ValueError:
                answer = None
            return response.status, answer if isinstance(answer, dict) else {}


def _acknowledges(answer: Mapping[str, Any], sent: int) -> bool:
    recorded, duplicates = answer.get("recorded"), answer.get("duplicates")
    return isinstance(recorded, int) and isinstance(duplicates, int) and recorded + duplicates == sent


def _as_json(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")
