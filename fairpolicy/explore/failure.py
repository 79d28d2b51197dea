"""Why there are no rates, in terms of the command's options: its user has no policy to change."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping
from typing import Any, cast

from fairpolicy.core.columns import Finding
from fairpolicy.core.message import Message, code_of
from fairpolicy.core.status import Status
from fairpolicy.core.text import closest, quoted
from fairpolicy.explore.names import in_own_terms
from fairpolicy.report.as_asked import as_asked
from fairpolicy.report.grids import witness_grid
from fairpolicy.report.text.layout import Page
from fairpolicy.result.model import Result, RuleResult
from fairpolicy.sources.tidy import remedies

_DECIMAL = re.compile(r"\s*-?[0-9]*[.,][0-9]+%?\s*|\s*[0-9]{2,}%?\s*")


def explanation(result: Result, params: Mapping[str, Any], width: int) -> str:
    """Every cause of the first kind: the later entries only follow from it."""
    causes = [
        rule for rule in as_asked(result).rules if rule.status.blocks and rule.status is not Status.BLOCKED
    ]
    page = Page(width=width)
    if causes and (remedy := _nothing_left(result, causes[0])):
        page.line(f"fairpolicy: {remedy}", 0)
        return page.text()
    first = [rule for rule in causes if rule.kind == causes[0].kind]
    # What stops every rule is told once.
    for rule in {id(rule) if rule.lines else rule.reason: rule for rule in first}.values():
        _write_cause(page, rule, params)
    return page.text()


def _nothing_left(result: Result, cause: RuleResult) -> str | None:
    codes = {code_of(each) for each in (cause.reason, *(line.message for line in cause.lines))}
    if codes.isdisjoint(("segment.none", "stand_in.empty")):
        return None
    if result.suppressed:
        return "every segment has fewer rows than --min-segment. Lower it."
    if any(each.before and not each.after for view in result.views for each in view.filters):
        return "--where keeps no row. Check the values that it compares with."
    return None


def _write_cause(page: Page, rule: RuleResult, params: Mapping[str, Any]) -> None:
    faults = [line for line in rule.lines if line.status.blocks]
    if not faults:
        page.line(f"fairpolicy: {rule.reason}", 0)
    for line in faults:
        message = line.because or line.message or rule.reason
        for finding in line.findings:
            message = _with_values(message, finding, params)
        page.line(f"fairpolicy: {message}", 0)
        for finding in line.findings:
            if finding.witnesses:
                page.grid(witness_grid(in_own_terms(finding, params)), 2)


def _with_values(message: str, finding: Finding, params: Mapping[str, Any]) -> str:
    """The remedy for a column of decisions or labels depends on what it holds."""
    cells = [(name, cell) for witness in finding.witnesses for name, cell in witness.cells.items() if cell]
    if not cells or not isinstance(finding.message, Message) or finding.message.code != "cells.faulty":
        return message
    is_label = cells[0][0] == "label"
    flag, values = "--positive-label" if is_label else "--positive", [cell.strip() for _, cell in cells]
    problem, usual = (finding.message.arguments[name] for name in ("problem", "remedy"))
    if code_of(usual) == "remedy.name_values" or (is_label and code_of(problem) == "cells.other_value"):
        if not is_label and all(map(_DECIMAL.fullmatch, values)):
            remedy = f"If these are scores, use --score {shlex.quote(params['prediction'])} --cutoff X."
        else:
            remedy = f"Correct them, or name the value that means yes with {flag} VALUE."
    elif code_of(problem) == "cells.yes_never_occurs":
        match = closest(str(cast(Message, problem).arguments["yes"]), values)
        remedy = f"Did you mean {flag} {quoted(match)}?" if match else f"Give {flag} one of its values."
    elif code_of(usual) == "remedy.one_other_value":
        remedy = "Leave one value for a no." if is_label else remedies.SORT_VALUES
    else:
        return message
    return Message(finding.message.code, **{**finding.message.arguments, "remedy": remedy})
