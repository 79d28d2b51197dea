"""The exceptions that reach users. Each message names the cause and the remedy."""

from __future__ import annotations

from collections.abc import Iterable

from fairpolicy.core.source import Diagnostic


class FairpolicyError(Exception):
    """Anything that fairpolicy refuses or cannot do. Exit code 4 unless a subclass says otherwise."""


class UsageError(FairpolicyError):
    """An argument names nothing or cannot be read. Exit code 2."""


class NotSupplied(UsageError):
    """The policy needs an input or a parameter that was not given."""

    def __init__(self, names: Iterable[str], message: str) -> None:
        self.names = tuple(names)
        super().__init__(message)


class PolicyError(UsageError):
    """The policy does not compile. Exit code 2."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        super().__init__("\n\n".join(diagnostic.render() for diagnostic in self.diagnostics))


class EvidenceError(FairpolicyError):
    """A file, key or signature is missing, unreadable or not what it should be."""


class ResourceError(FairpolicyError):
    """Memory or disk ran out, or a stated limit was passed."""
