"""Why a request is not served."""

from __future__ import annotations


class Refusal(Exception):
    """The message goes to the caller, and never repeats a token or a declared value."""

    def __init__(self, status: int, message: str, field: str | None = None) -> None:
        super().__init__(status, message, field)
        self.status = status
        self.message = message
        self.field = field
