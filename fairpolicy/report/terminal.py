"""The trace for a terminal: the verdict, what went wrong in full, then the rest in brief."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from fairpolicy.core.status import Status
from fairpolicy.core.text import plural
from fairpolicy.report import wording
from fairpolicy.report.grids import Grid, parameter_grid, policy_grid, suppressed_grid
from fairpolicy.report.layout import Page
from fairpolicy.report.outputs import output_grids
from fairpolicy.report.trace import INDENT, SEE_VERBOSE, write_entry, write_findings
from fairpolicy.result.model import Input, Result, RuleResult

MOST_IN_FULL = 8  # instances of one rule
MOST_IN_BRIEF = 24
MOST_ROWS = 40
MOST_OUTPUTS = 30


def render(result: Result, *, verbose: bool = False, colour: bool = False, width: int = 100) -> str:
    page = Page(colour, width)
    page.status(result.outcome, wording.policy_name(result))
    page.prose(wording.verdict_sentence(result), INDENT)
    page.prose(wording.overview(result), INDENT, "dim")
    for notice in wording.notices(result):
        page.prose(notice, INDENT, "yellow")
    if verbose:
        _write_everything(page, result)
    else:
        _write_rules(page, result)
    _write_outputs(page, result, verbose)
    _write_grid(page, suppressed_grid(result), verbose)
    waivers = [f"{wording.waiver_text(waiver)} ({wording.place(waiver)})" for waiver in result.waivers]
    for title, items in (("Waivers", waivers), ("Caveats", result.caveats)):
        if items:
            page.heading(title)
        for item in items:
            page.prose(item, 2, bullet="- ")
    if verbose:
        _write_provenance(page, result)
    return page.text()


def _write_rules(page: Page, result: Result) -> None:
    notable = wording.worst_first(rule for rule in result.rules if rule.status in wording.NOTABLE)
    for status, rules in groupby(notable, lambda rule: rule.status):
        for instances in wording.by_rule(rules):
            for rule in instances[:MOST_IN_FULL]:
                page.blank()
                write_entry(page, rule)
            page.blank()
            _write_briefly(page, instances[MOST_IN_FULL:], status)
    page.blank()
    inputs = {item.name: item for item in result.inputs}
    for status in (Status.BLOCKED, Status.SUPPRESSED, Status.PASS, Status.NOT_APPLICABLE):
        for instances in wording.by_rule(rule for rule in result.rules if rule.status is status):
            first = instances[0]
            if status is Status.PASS and first.kind in wording.EVIDENCE_KINDS and first.name in inputs:
                page.status(status, wording.label(first), remark=_input_text(inputs[first.name]))
                write_findings(page, first.notes, INDENT, "note: ")
            elif len(instances) > MOST_IN_BRIEF:
                page.status(status, first.name, remark=plural(len(instances), "instance") + SEE_VERBOSE)
            else:
                _write_briefly(page, instances, status)
    _write_notes(page, result)


def _write_briefly(page: Page, instances: Sequence[RuleResult], status: Status) -> None:
    for rule in instances[:MOST_IN_BRIEF]:
        page.status(status, wording.label(rule), remark=wording.gist(rule))
    if (rest := len(instances) - MOST_IN_BRIEF) > 0:
        page.status(status, instances[0].name, remark=f"and {rest:,} more{SEE_VERBOSE}")


def _write_notes(page: Page, result: Result) -> None:
    """What the rules shown in brief set aside. Many instances say the same, so each note is given once."""
    said = {note.message for rule in result.rules if rule.status in wording.NOTABLE for note in rule.notes}
    notes = {
        note.message: note
        for rule in result.rules
        if rule.kind not in wording.EVIDENCE_KINDS
        for note in rule.notes
        if note.message not in said
    }
    if notes:
        page.heading("Notes")
        write_findings(page, list(notes.values())[:MOST_IN_BRIEF], 2, "- ")
    if len(notes) > MOST_IN_BRIEF:
        page.line(f"and {len(notes) - MOST_IN_BRIEF:,} more{SEE_VERBOSE}", 2, "dim")


def _input_text(item: Input) -> str:
    parts = [item.path or "passed in memory"]
    if item.rows is not None:
        parts.append(plural(item.rows, "row"))
    if item.signature:
        parts.append(f"signed by {item.signature.key_path}")
    return ", ".join(parts)


def _write_everything(page: Page, result: Result) -> None:
    for rule in wording.worst_first(result.rules):
        page.blank()
        write_entry(page, rule, verbose=True)
        if rule.queries:
            page.line("SQL: " + ", ".join(f"query {query + 1}" for query in rule.queries), INDENT, "dim")


def _write_outputs(page: Page, result: Result, verbose: bool) -> None:
    grids = output_grids(result.outputs)
    for grid in grids if verbose else grids[:MOST_OUTPUTS]:
        _write_grid(page, grid._replace(title=f"Output {grid.title}" if grid.title else "Outputs"), verbose)
    if not verbose and len(grids) > MOST_OUTPUTS:
        page.heading(f"and {len(grids) - MOST_OUTPUTS:,} more tables of outputs{SEE_VERBOSE}")


def _write_grid(page: Page, grid: Grid, verbose: bool) -> None:
    if grid.rows:
        page.heading(grid.title)
        page.grid(grid.first(None if verbose else MOST_ROWS), 2, more=SEE_VERBOSE)


def _write_provenance(page: Page, result: Result) -> None:
    _write_grid(page, parameter_grid(result), True)
    if result.inputs:
        page.heading("Evidence")
    for item in result.inputs:
        page.line(f"{item.name}: {_input_text(item)}", 2)
        page.line(f"sha256 {item.sha256}", 4, "dim")
        if item.signer:
            log = "checked" if item.signature and item.signature.log_checked else "not checked"
            page.line(f"signer {item.signer} (transparency log {log})", 4, "dim")
        if item.bound_by:
            page.line(f"digest stated by {', '.join(item.bound_by)}", 4, "dim")
    _write_grid(page, policy_grid(result), True)
    page.line(f"policy digest {result.policy.sha256}", 2)
    if result.policy.signer:
        page.line(f"signer {result.policy.signer}", 2)
    page.line(f"fairpolicy {result.engine_version}", 2, "dim")
    for number in wording.shown_queries(result):
        page.heading(f"Query {number + 1}")
        page.code(result.queries[number], 2)
