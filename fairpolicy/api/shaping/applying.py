"""Put the written policy in the place of the named one."""

from __future__ import annotations

from typing import NamedTuple

from fairpolicy.api.compile import read_schema
from fairpolicy.api.request import Request
from fairpolicy.api.run import check_inputs, root_of, table_specs
from fairpolicy.api.shaping.options import Shaping
from fairpolicy.api.shaping.writing import Draft, draft
from fairpolicy.check.library import SUFFIX, Library
from fairpolicy.check.operations import TEXT_AND_NUMBER
from fairpolicy.check.policy import Analysis, Policy, analyse
from fairpolicy.core.columns import TableSpec
from fairpolicy.core.errors import NotSupplied, PolicyError, UsageError
from fairpolicy.core.source import Diagnostic, PolicyText
from fairpolicy.core.text import caseless, listed
from fairpolicy.language.syntax import tree
from fairpolicy.language.syntax.formatter import format_source
from fairpolicy.language.syntax.parser import decode_source

_READ_AS_NUMBER = (
    "Every cell is text here. Read one as a number with `number(...)`, as in `number(score) > 50`."
)


class Shaped(NamedTuple):
    policy: Policy
    table: str  # the named policy's
    export: str  # the table that now reads its file


class _AlreadyRead(Library):
    """The very files of the named policy, whatever else its folder holds."""

    def __init__(self, policy: Policy) -> None:
        super().__init__(None)
        self._sources = {scope.package: scope.module.source for scope in policy.scopes}

    def find(self, package: str, reader: PolicyText | None = None) -> PolicyText:
        return self._sources.get(package) or super().find(package, reader)


def apply_shaping(policy: Policy, request: Request, shaping: Shaping) -> tuple[Policy, Request]:
    """What is to run. Without any of the options, that is what was given."""
    if not shaping.flags:
        return policy, request
    shaped, table, export = written_policy(policy, request, shaping)
    if table not in request.inputs:
        raise NotSupplied(
            [table], f"the policy needs the table {table}. Supply it with --input {table}=FILE."
        )
    inputs = {export if name == table else name: given for name, given in request.inputs.items()}
    return shaped, request._replace(inputs=inputs, root=root_of(policy, request), generated=True)


def written_policy(policy: Policy, request: Request, shaping: Shaping) -> Shaped:
    flags = listed(shaping.flags)
    if request.policy_key is not None:
        raise UsageError(
            f"a signed policy runs as it was signed. Leave out {flags}, "
            "or save what --print-policy prints without --policy-key, and sign that."
        )
    if not policy.source.name.endswith(SUFFIX):
        raise UsageError(f"{flags} can include only a {SUFFIX} file. Rename {policy.source.shown}.")
    check_inputs(policy, request)
    table = _only_table(policy, request, flags)
    written, name = draft(policy, table, shaping, {}), _file_name(policy)
    if {caseless(each) for each, _ in shaping.derive} & set(map(caseless, shaping.per)):
        written = draft(policy, table, shaping, _derived_kinds(_analysed(policy, name, written.text).policy))
    checked, diagnostics = _analysed(policy, name, format_source(PolicyText(name, written.text)))
    if diagnostics:
        found = _analysed(policy, name, written.text).diagnostics
        raise PolicyError(_in_option(each, written, name) for each in found)
    return Shaped(checked, table.name, written.export)


def _only_table(policy: Policy, request: Request, flags: str) -> TableSpec:
    tables = table_specs(policy, request)
    if len(tables) != 1:
        reads = f"reads {listed(list(tables))}" if tables else "reads none"
        raise UsageError(
            f"{flags} can shape a policy's only table, and {policy.package} {reads}. "
            "Write a view in a policy of your own."
        )
    (table,) = tables.values()
    evidence = policy.evidence[table.name]
    if table.name != evidence.name.span.text:
        raise UsageError(
            f"{flags} cannot change the table {table.name}, as an include gives it that name. Declare a "
            f"table for the file in {policy.source.shown}, write a view of it, "
            f"and put `{evidence.name.span.text} := VIEW` in that include's braces."
        )
    for clause in evidence.clauses:
        if clause.keyword in ("sha256", "signed_by"):
            raise UsageError(
                f"{flags} cannot change the table {table.name}, as `{clause.keyword}` binds its bytes "
                f"({clause.span.place}). Leave that out, or write a view in the policy."
            )
    if evidence.path is not None:
        raise UsageError(
            f"{flags} cannot change the table {table.name}, as the policy names its file "
            f"({evidence.path.span.place}). Remove that `from` and give --input {table.name}=FILE, "
            "or write a view in the policy."
        )
    return table


def _file_name(policy: Policy) -> str:
    stem, taken = "shaped", {file.name.casefold() for file in policy.files}
    while stem + SUFFIX in taken:
        stem += "_"
    return stem + SUFFIX


def _analysed(policy: Policy, name: str, text: str, only_shapes: bool = True) -> Analysis:
    source = decode_source(name, text.encode())
    return analyse(source, _AlreadyRead(policy), read_schema, trust_included=only_shapes)


def analysed_around(policy: Policy, text: str) -> Analysis:
    """A policy that was written to include this one."""
    return _analysed(policy, _file_name(policy), text, only_shapes=False)


def _derived_kinds(written: Policy) -> dict[str, str]:
    columns = (
        each for each in tree.walk(written.scope.module.declarations) if isinstance(each, tree.DerivedColumn)
    )
    return {column.name.text: written.types.column(column).kind for column in columns}


def _in_option(diagnostic: Diagnostic, written: Draft, name: str) -> Diagnostic:
    for start, step in written.places:
        if diagnostic.span.source.name == name and start <= diagnostic.span.start <= start + len(step.line):
            remedy = _READ_AS_NUMBER if diagnostic.remedy == TEXT_AND_NUMBER else diagnostic.remedy
            return step.own(diagnostic._replace(remedy=remedy), start)
    return diagnostic
