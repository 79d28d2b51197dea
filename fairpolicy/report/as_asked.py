"""A result in its operator's words, where options such as --per wrote the policy and made up its names."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePath

from fairpolicy.api.shaping.options import BLANK, IS_BLANK, PACKAGE_PREFIX, SEGMENT_PREFIX, VIEW_PREFIX
from fairpolicy.core.columns import Finding
from fairpolicy.core.message import Message
from fairpolicy.report.excerpt import Excerpt, whole
from fairpolicy.result.model import Position, Result, RuleResult, View

_NAMES_BLANKS = re.compile(rf'(== null|{IS_BLANK}\(\w+\)) then "{re.escape(BLANK)}" else')


def as_asked(result: Result) -> Result:
    """For people only. The signed result keeps the names of the policy that ran."""
    # The written policy's own view comes after any that it includes.
    view = next((each for each in reversed(result.views) if each.name.startswith(VIEW_PREFIX)), None)
    if result.policy.generated is None or view is None:
        return result
    renaming = _Renaming(whole(result), view)
    if isinstance(result, Excerpt):
        result = replace(result, whole=renaming.of(result.whole))
    return renaming.of(result)


def _segment_columns(view: View) -> dict[str, str]:
    """The columns that --per added, each with the one that it copies. A number has two."""
    added = {
        name.rstrip("_")
        for name, expression in view.columns.items()
        if name.startswith(SEGMENT_PREFIX) and _NAMES_BLANKS.search(expression)
    }
    return {
        name: name.removeprefix(SEGMENT_PREFIX).rstrip("_")
        for name in view.columns
        if name.rstrip("_") in added
    }


class _Renaming:
    def __init__(self, result: Result, view: View) -> None:
        self._view, self._columns = view, _segment_columns(view)
        self._table = view.name.removeprefix(VIEW_PREFIX)
        path = next((each.path for each in result.inputs if each.name == view.base), None)
        self._names = {view.name: self._table, view.base: PurePath(path).name if path else self._table}
        self._in_text = re.compile(rf"\b({'|'.join(map(re.escape, self._names))})\b")
        self._file = result.policy.files[0].name
        self._binders: dict[str, str] = {}
        columns = " / ".join(dict.fromkeys(self._columns.values()))
        if columns and result.segments and all(columns not in rule.instance for rule in result.rules):
            self._binders = {next(iter(result.segments[0].instance)): columns}

    def of(self, result: Result) -> Result:
        package = f"{result.policy.package.removeprefix(PACKAGE_PREFIX)} (with options)"
        return replace(
            result,
            policy=result.policy._replace(package=package),
            inputs=tuple(each._replace(name=self._text(each.name)) for each in result.inputs),
            rules=tuple(map(self._rule, result.rules)),
            views=tuple(self._shaped(each) if each == self._view else each for each in result.views),
            segments=tuple(each._replace(instance=self._instance(each.instance)) for each in result.segments),
            suppressed=tuple(
                each._replace(table=self._text(each.table), columns=self._by(each.columns))
                for each in result.suppressed
            ),
        )

    def _text(self, text: str) -> str:
        if not self._in_text.search(text):
            return text
        # The operator gives the file under the table's name, and not under its own.
        said = text.replace(f"--input {self._view.base}", f"--input {self._table}")
        said = self._in_text.sub(lambda match: self._names[match[0]], said)
        return Message.worded(said, text.code, text.arguments) if isinstance(text, Message) else said

    def _source(self, source: Position) -> Position:
        """The line is that of --print-policy. No file has it."""
        return source._replace(file="--print-policy") if source.file == self._file else source

    def _findings(self, findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
        return tuple(each._replace(message=self._text(each.message)) for each in findings)

    def _instance(self, instance: Mapping[str, str]) -> dict[str, str]:
        return {self._binders.get(binder, binder): value for binder, value in instance.items()}

    def _by(self, columns: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self._columns.get(name, name) for name in columns))

    def _rule(self, rule: RuleResult) -> RuleResult:
        is_table = rule.kind in ("table", "view")
        return replace(
            rule,
            name=self._text(rule.name),
            source=self._source(rule.source),
            instance=self._instance(rule.instance),
            reason=self._text(rule.reason),
            notes=self._findings(rule.notes),
            lines=tuple(
                line._replace(
                    text=self._text(line.text),
                    message=self._text(line.message),
                    findings=self._findings(line.findings),
                )
                if is_table or line.status.blocks
                else line
                for line in rule.lines
            ),
        )

    def _shaped(self, view: View) -> View:
        filters = tuple(
            where._replace(
                source=self._source(where.source),
                losses=tuple(each._replace(columns=self._by(each.columns)) for each in where.losses),
            )
            for where in view.filters
        )
        columns = {name: text for name, text in view.columns.items() if name not in self._columns}
        return view._replace(name=self._table, base=self._names[view.base], columns=columns, filters=filters)
