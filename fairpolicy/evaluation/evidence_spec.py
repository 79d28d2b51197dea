"""Evaluate a piece of evidence's declaration into what is to be read."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple, cast

from fairpolicy.builtins.scalar_operators import truth
from fairpolicy.check.policy import Policy
from fairpolicy.core.columns import ColumnKind, ColumnSpec, Decisions, TableSpec
from fairpolicy.core.errors import NotSupplied, UsageError
from fairpolicy.core.message import Message
from fairpolicy.core.text import caseless, fold, quoted, single_spaced, suggest
from fairpolicy.core.values import Fault, Unknown
from fairpolicy.evaluation.entries import one_line
from fairpolicy.evaluation.iteration import Env
from fairpolicy.evaluation.ports import Circumstances, EvidenceSpec
from fairpolicy.language.syntax import tree
from fairpolicy.values.value import Value, first_unknown, kind_of

Evaluate = Callable[[tree.Expression, Env | None], Value]
_FILE_SETTINGS = ("separator", "encoding", "decimal_mark", "date_order", "sheet")
_SETTINGS: dict[str, tuple[str, ...]] = {
    "decimal_mark": (".", ","),
    "date_order": ("day first", "month first"),
}


def applies(evaluate: Evaluate, when: tree.Expression | None) -> bool:
    verdict = True if when is None else truth(evaluate(when, None))
    if not isinstance(verdict, bool):
        assert when is not None and isinstance(verdict, Unknown), "`when` reads no rows"
        raise Fault(Message("rule.when_unknown", condition=when.span.text, reason=verdict.reason))
    return verdict


class Declaration(NamedTuple):
    wanted: EvidenceSpec
    clauses: list[tree.Clause]  # those that are switched on
    switched_off: frozenset[str]  # columns


class Reader:
    def __init__(self, policy: Policy, given: Circumstances, evaluate: Evaluate) -> None:
        self._policy = policy
        self._declared = policy.evidence
        self._given = given
        self._evaluate = evaluate

    def is_stood_in_for(self, name: str) -> bool:
        """Whether an include gives a table in its place, and no test gives another."""
        return name in self._policy.scope.stand_ins and name not in self._given.replaced

    def declaration(self, name: str, supplied: bool) -> Declaration | None:
        """None if the evidence is switched off."""
        evidence = self._declared[name]
        if not applies(self._evaluate, evidence.when):
            assert evidence.when is not None
            if supplied:
                raise UsageError(
                    f"{name} was supplied, but it is switched off: "
                    f"`when {one_line(evidence.when.span.text)}` is false "
                    f"({evidence.span.place}). Leave it out, or set what switches it on."
                )
            return None
        if self.is_stood_in_for(name):
            if supplied:
                setting = self._policy.scope.stand_ins[name].span
                raise UsageError(
                    f"{name} was supplied, but `{one_line(setting.text)}` stands in for it "
                    f"({setting.place}). Leave it out."
                )
            return self._read(evidence, None, None)
        path = None if supplied or evidence.path is None else self._evaluate(evidence.path, None)
        if path is None and not supplied and not any(self._policy.dependencies.evidence_read(evidence.path)):
            raise NotSupplied(
                [name], f"the policy needs the {evidence.kind} {name}. Supply it with --input {name}=FILE."
            )
        if not supplied and not isinstance(path, str):
            raise Fault(
                Message("evidence.path_unknown", reason=path.reason)
                if isinstance(path, Unknown)
                else Message("evidence.path_not_text")
            )
        declaration = self._read(
            evidence, path if isinstance(path, str) else None, self._policy.schemas.get(name)
        )
        if (table := declaration.wanted.table) and (header := (self._given.trial_repeats or {}).get(name)):
            table = table._replace(columns=(*table.columns, ColumnSpec("#repeat", header, "repeat")))
            declaration = declaration._replace(wanted=declaration.wanted._replace(table=table))
        if replacement := self._given.replaced.get(name):
            table = declaration.wanted.table
            # A test's table is comma-separated text, however the real file is saved.
            table = table and table._replace(separator=None, encoding=None, sheet=None)
            wanted = declaration.wanted._replace(table=table, stand_in=self._evaluate(replacement, None))
            return declaration._replace(wanted=wanted)
        return declaration

    def _value(
        self, node: tree.Expression, kind: Literal["text", "list", "object"], env: Env | None = None
    ) -> Any:
        return _require(self._evaluate(node, env), kind, node)

    def _read(self, evidence: tree.Evidence, path: str | None, schema: Any) -> Declaration:
        clauses = [clause for clause in evidence.clauses if applies(self._evaluate, clause.when)]
        texts = [
            (each.keyword, str(self._value(each.value, "text")) if each.value else "")
            for each in clauses
            if each.keyword not in ("settings", "columns")
        ]
        shared, header = self._shared_settings(clauses)
        settings = shared | dict(texts)
        for keyword, allowed in _SETTINGS.items():
            if settings.get(keyword, allowed[0]) not in allowed:
                raise Fault(
                    Message(
                        "evidence.setting",
                        setting=keyword,
                        value=settings[keyword],
                        allowed=" or ".join(map(quoted, allowed)),
                    )
                )
        table, off = self._table(evidence, settings) if evidence.kind == "table" else (None, frozenset[str]())
        table = table and table._replace(header=header)
        wanted = EvidenceSpec(
            evidence.name.text,
            evidence.kind,
            path,
            settings.get("within"),
            tuple(text for keyword, text in texts if keyword == "sha256"),
            settings.get("signed_by"),
            settings.get("signature"),
            schema if "schema" in settings else None,
            table,
        )
        return Declaration(wanted, clauses, off)

    def _shared_settings(self, clauses: list[tree.Clause]) -> tuple[dict[str, str], tuple[str, ...]]:
        """The texts that `settings` gives, and the names of a file that has no header."""
        nodes = {each.keyword: each.value for each in clauses}
        settings, header = {}, tuple[str, ...]()
        if node := nodes.get("settings"):
            for name, value in self._value(node, "object").items():
                if name == "columns":
                    header = _texts(value, node)
                elif name not in _FILE_SETTINGS:
                    hint = suggest(name, [*_FILE_SETTINGS, "columns"])
                    raise Fault(Message("evidence.unknown_setting", name=name, hint=hint))
                elif value is not None:
                    settings[name] = str(_require(value, "text", node))
        if node := nodes.get("columns"):
            header = _texts(self._evaluate(node, None), node) or header
        if len(set(filter(None, map(caseless, header)))) < len(header):
            raise Fault(Message("evidence.header_names"))
        return settings, header

    def _table(self, evidence: tree.Evidence, settings: dict[str, str]) -> tuple[TableSpec, frozenset[str]]:
        columns: dict[str, ColumnSpec] = {}
        named = {each.name.text for each in evidence.columns if not isinstance(each, tree.SpreadColumns)}
        off, strict = set[str](), "strict" in settings
        for column in evidence.columns:
            if not applies(self._evaluate, column.when):
                off |= set() if isinstance(column, tree.SpreadColumns) else {column.name.text}
            elif isinstance(column, tree.SpreadColumns):
                for spec in self._spread(column, strict):
                    if columns.setdefault(spec.name, spec) != spec or spec.name in named:
                        raise Fault(
                            Message("evidence.column_twice", declaration=column.span.text, column=spec.name)
                        )
            elif isinstance(column, tree.Column):
                columns[column.name.text] = self._named(column, strict)
        if not columns:
            raise Fault(Message("evidence.no_columns"))
        _check_positives(evidence, columns)
        separator, encoding, mark, order, sheet = map(settings.get, _FILE_SETTINGS)
        read = tuple(columns.values())
        table = TableSpec(evidence.name.text, read, strict, separator, encoding, mark, order, sheet)
        # No policy of 1.0.0 has this clause, so its packs are told what they were told then.
        if evidence.span.source.shipped and any(each.keyword == "settings" for each in evidence.clauses):
            prefix = self._policy.home(evidence).prefix
            is_given_a_view = table.name in self._policy.scope.stand_ins and not self._given.generated
            takes_options = not (prefix or is_given_a_view)
            table = table._replace(command="eval", prefix=prefix, takes_options=takes_options)
        return table, frozenset(off)

    def _named(self, column: tree.Column, strict: bool) -> ColumnSpec:
        name = column.name.text
        header = str(self._value(column.header, "text")) if column.header else name
        if column.type:
            return self._column(name, header, column.type, {}, strict)
        if column.role == "part of key":
            return ColumnSpec(name, header, "text", optional=True)
        return ColumnSpec(name, header, cast(ColumnKind, column.role))

    def _spread(self, spread: tree.SpreadColumns, strict: bool) -> Iterator[ColumnSpec]:
        source = self._value(spread.source, "object" if spread.names else "list")
        for item in source:
            name = str(_require(item, "text", spread.source))
            env = {spread.names[0].text: name, spread.names[1].text: source[name]} if spread.names else {}
            yield self._column(name, name, spread.type, env, strict)

    def _column(self, name: str, header: str, written: tree.TypeNode, env: Env, strict: bool) -> ColumnSpec:
        optional = isinstance(written, tree.OptionalType)
        while isinstance(written, tree.OptionalType):
            written = written.inner
        assert isinstance(written, tree.NamedType)
        kind, nodes = cast(ColumnKind, written.name.text), tree.type_values(written)
        values = [self._evaluate(node, env) for node in nodes]
        if kind == "binary" and len(values) == 3:
            lists = _decisions(name, [_texts(value, written) for value in values], strict)
            return ColumnSpec(name, header, kind, optional, _single_values(lists), lists)
        if len(values) == 1 and isinstance(values[0], list):
            values = values[0]
        while kind == "binary" and values and values[-1] is None:
            values = values[:-1]
        texts = tuple(str(_require(value, "text", written)) for value in values)
        if len(set(texts if strict else map(caseless, texts))) < len(texts):
            raise Fault(Message("evidence.value_twice", column=name))
        if (kind == "one_of" and not texts) or (kind == "binary" and len(texts) > 2):
            raise Fault(Message("evidence.value_count", column=name, values=len(texts), kind=kind))
        return ColumnSpec(name, header, kind, optional, texts)


def _texts(value: Value, node: tree.Expression | tree.TypeNode) -> tuple[str, ...]:
    """A list of texts, one text or null."""
    items = value if isinstance(value, list) else [] if value is None else [value]
    return tuple(str(_require(item, "text", node)) for item in items)


def _decisions(column: str, lists: list[tuple[str, ...]], strict: bool) -> Decisions:
    seen: dict[str, int] = {}
    for at, values in enumerate(lists):
        for value in values:
            if seen.setdefault(value if strict else fold(value), at) != at:
                raise Fault(Message("evidence.value_in_two_lists", column=column, value=value))
    return Decisions(*lists)


def _single_values(lists: Decisions) -> tuple[str, ...]:
    """How a witness spells true and false, where only one spelling is declared."""
    if len(lists.true) != 1:
        return ()
    return lists.true + lists.false if len(lists.false) == 1 else lists.true


def _check_positives(evidence: tree.Evidence, columns: dict[str, ColumnSpec]) -> None:
    kinds = {column.kind for column in columns.values()}
    if "positives" in kinds and ("key" in kinds or "repeat" not in kinds):
        span = next(c.span for c in evidence.columns if isinstance(c, tree.Column) and c.role == "positives")
        code = "evidence.positives_keyed" if "repeat" in kinds else "evidence.positives_alone"
        raise Fault(Message(code, declaration=single_spaced(span.text), place=span.place))


def _require(value: Value, kind: str, node: tree.Expression | tree.TypeNode) -> Value:
    if isinstance(unknown := first_unknown(value), Unknown):
        raise Fault(Message("evidence.clause_unknown", clause=node.span.text, reason=unknown.reason))
    if kind_of(value) != kind:
        raise Fault(
            Message("evidence.clause_kind", clause=node.span.text, expected=kind, kind=kind_of(value))
        )
    return value
