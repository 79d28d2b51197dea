"""One rule instance as text: its lines, their values, the groups and the offending rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from fairpolicy.core.columns import Finding
from fairpolicy.core.status import Status
from fairpolicy.report.grids import counts_text, finding_text, group_grid, witness_grid
from fairpolicy.report.layout import Page, safe
from fairpolicy.report.wording import label, place
from fairpolicy.result.model import Line, Operand, RuleResult

INDENT = 6
MOST_GROUPS = 12
MOST_QUOTED = 100
SEE_VERBOSE = " (--verbose shows all)"


def entry_text(rule: RuleResult) -> str:
    """An instance in full and without colour, as CI systems and test runners quote it."""
    page = Page()
    write_entry(page, rule)
    return page.text()


def write_entry(page: Page, rule: RuleResult, verbose: bool = False) -> None:
    page.status(rule.status, label(rule), place(rule))
    if rule.title:
        page.prose(rule.title, INDENT, "italic")
    start = len(page.lines)
    lines = rule.lines if verbose else telling_lines(rule)
    drawn: set[str] = set()
    for line in lines:
        _write_line(page, line, verbose, drawn)
    if rule.reason and not repeats_lines(rule, lines):
        body, page.lines = page.lines[start:], page.lines[:start]
        page.prose(rule.reason, INDENT)
        page.lines += body
    write_findings(page, rule.notes, INDENT, "note: ")
    for citation in rule.cites:
        page.prose(citation, INDENT, "dim", "cites: ")


def is_fault(line: Line) -> bool:
    return line.status not in (Status.PASS, Status.NOT_APPLICABLE)


def telling_lines(rule: RuleResult) -> list[Line]:
    """The lines that did not pass, and the definitions before them that hold a value worth seeing."""
    last = max((position for position, line in enumerate(rule.lines) if is_fault(line)), default=-1)
    return [
        line
        for line in rule.lines[: last + 1]
        if is_fault(line)
        or (
            line.kind == "define" and any(operand.type not in ("list", "object") for operand in line.operands)
        )
    ]


def repeats_lines(rule: RuleResult, lines: Iterable[Line]) -> bool:
    """Whether the reason says nothing that the lines do not."""
    rest = rule.reason
    for line in lines:
        said = [line.because, line.message, *(comparison.message for comparison in line.comparisons)]
        for part in (*said, *(finding.message for finding in line.findings), " ".join(line.text.split())):
            rest = rest.replace(part, "") if part else rest
    return rest.strip(" .,:;()") in ("", "is false", "is true")


def operand_text(operand: Operand, exact: bool = False) -> str:
    if operand.type == "unknown":
        return f"unknown ({operand.value})"
    if operand.counts:
        return f"{operand.shown} ({counts_text(operand.counts)})"
    if exact and operand.type in ("number", "text", "time") and operand.value not in operand.shown:
        return f"{operand.shown} (exactly {operand.value})"
    return operand.shown


def _write_line(page: Page, line: Line, verbose: bool, drawn: set[str]) -> None:
    marked = verbose and line.kind != "define"
    page.code(f"{line.text}   # {line.status}" if marked else line.text, INDENT, "cyan")
    said = [comparison.message for comparison in line.comparisons]
    for message in dict.fromkeys(filter(None, (*said, line.message))):
        page.prose(message, INDENT, "bold" if is_fault(line) else "")
    compared = {side for comparison in line.comparisons for side in (comparison.left, comparison.right)}
    for position, operand in enumerate(line.operands):
        if operand.text in drawn:
            continue
        told = position in compared or operand.type == "unknown"
        if (verbose or operand.counts or not told) and operand.text not in (operand.shown, operand.value):
            page.prose(f"{' '.join(operand.text.split())} = {operand_text(operand, verbose)}", INDENT + 2)
            drawn.add(operand.text)
        if operand.groups:
            grid = group_grid(operand, None if verbose else MOST_GROUPS)
            page.grid(grid, INDENT + 2, header=False, more=SEE_VERBOSE)
            drawn.add(operand.text)
    for comparison in line.comparisons:
        if comparison.margin:
            page.prose(comparison.margin.message, INDENT, bullet="margin: ")
    write_findings(page, line.findings, INDENT, said=line.message)
    if line.because:
        page.prose(line.because, INDENT, bullet="because: ")


def write_findings(
    page: Page, findings: Iterable[Finding], indent: int, bullet: str = "", said: str = ""
) -> None:
    for finding in findings:
        if finding.message != said:
            page.prose(finding_text(finding), indent, bullet=bullet)
        if finding.witnesses:
            page.grid(witness_grid(finding), indent + 2)


def quotations(rules: Iterable[RuleResult]) -> Iterator[str]:
    """Text for each instance: in full, until its rule has so many that only the reason is worth reading."""
    seen: Counter[tuple[str, Status]] = Counter()
    for rule in rules:
        seen[rule.name, rule.status] += 1
        if seen[rule.name, rule.status] <= MOST_QUOTED:
            yield entry_text(rule)
        else:
            yield safe(f"{rule.status}  {label(rule)}: {rule.reason}") + "\n"
