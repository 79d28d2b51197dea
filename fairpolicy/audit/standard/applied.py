"""Find a standard in a result: each of its files by its digest, and each time that it was included."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from fairpolicy.check.library import SUFFIX, File
from fairpolicy.check.linking import Scope
from fairpolicy.check.policy import Policy
from fairpolicy.core.errors import EvidenceError
from fairpolicy.core.line_ends import line_ends_differ, only_line_ends_differ
from fairpolicy.core.source import PolicyText
from fairpolicy.core.version import __version__
from fairpolicy.language.syntax import tree
from fairpolicy.result.model import Inclusion, Position, Result, RuleResult

_FIRST_RELEASE = "1.0.0"  # which recorded no include


class Applied(NamedTuple):
    """One time that the standard was included."""

    standard: Policy
    result: Result
    names: Mapping[bytes, str]  # what the result calls each of the standard's files, by its bytes
    prefix: str  # of the names that it has in the result

    def name_of(self, source: PolicyText) -> str:
        return self.names[source.data]

    def records(self, scope: Scope) -> list[Inclusion]:
        alias = (self.prefix + scope.prefix).removesuffix(".") or None
        file = self.name_of(scope.module.source)
        return [each for each in self.result.policy.includes if (each.file, each.alias) == (file, alias)]

    def home(self, declaration: tree.Parameter | tree.Evidence) -> Scope:
        return self.standard.home(declaration)

    def entries(self, declaration: tree.Rule | tree.Evidence) -> list[RuleResult]:
        """A name may have yielded to the team's, so the place in the file is what tells."""
        span = declaration.span
        place = Position(self.name_of(span.source), span.line, span.column)
        written, full = declaration.name.span.text, self.prefix + declaration.name.text
        stem, packages = full.removesuffix(written), (each.package for each in self.standard.scope.members)
        names = {full, *(f"{stem}{package}.{written}" for package in packages)}
        return [each for each in self.result.rules if each.source == place and each.name in names]


def applications(standard: Policy, result: Result) -> list[Applied]:
    """Raises EvidenceError unless the standard's very bytes were included."""
    names = {file.data: _name_in(result, file, standard) for file in standard.files}
    own = names[standard.source.data]
    if own == result.policy.files[0].name:
        prefixes = [""]
    elif result.policy.includes:
        aliases = (each.alias for each in result.policy.includes if each.file == own)
        prefixes = list(dict.fromkeys(f"{alias}." if alias else "" for alias in aliases))
    else:
        _require_trace(standard, result)
        prefixes = [""]
    found = [Applied(standard, result, names, prefix) for prefix in prefixes]
    if not found or not all(each.entries(rule) for each in found for rule in standard.rules.values()):
        raise EvidenceError(
            f"the policy only imports {standard.package}, so its rules did not run. "
            f"Write `include {standard.package}`."
        )
    return found


def _require_trace(standard: Policy, result: Result) -> None:
    has_rules = any(isinstance(each, tree.Rule) for each in standard.scope.module.declarations)
    if not has_rules and result.engine_version == _FIRST_RELEASE:
        raise EvidenceError(
            f"fairpolicy {_FIRST_RELEASE} did not record whether {standard.package} was included or only "
            "imported. Evaluate it again."
        )


def _name_in(result: Result, file: File, standard: Policy) -> str:
    """A policy has one package of each name, so its file can be called anything. A schema's cannot."""
    digest = hashlib.sha256(file.data).hexdigest()
    is_package = any(scope.module.source.data is file.data for scope in standard.scopes)
    for position, each in enumerate(result.policy.files):
        same_role = (position == 0 or each.name.endswith(SUFFIX)) if is_package else each.name == file.name
        if each.sha256 == digest and same_role and each.shipped == file.shipped:
            return each.name
    raise EvidenceError(" ".join(_why_absent(result, file, standard, digest)))


def _why_absent(result: Result, file: File, standard: Policy, digest: str) -> Iterator[str]:
    part = "" if file.data is standard.source.data else f", which {standard.package} reads"
    other = next((e for e in result.policy.files if (e.name, e.shipped) == (file.name, file.shipped)), None)
    if other is None:
        yield f"the policy did not read {file.name}{part} (sha256 {digest[:12]})."
    elif only_line_ends_differ(file.data, other.sha256):
        yield line_ends_differ(f"the policy's {file.name}", "the standard's")
        return
    else:
        version = f" at version {other.version}" if other.version else ""
        yield f"the policy read another {file.name}{part}: {other.sha256[:12]}{version}, not {digest[:12]}."
    if other and other.sha256 != digest and only_line_ends_differ(file.data, other.sha256):
        yield line_ends_differ(file.name, "it")
    elif file.shipped and result.engine_version != __version__:
        yield f"fairpolicy {result.engine_version} evaluated it, and this is {__version__}. Use one release."
    else:
        yield "Include this copy of the standard, and evaluate again."
