"""Groups that are large enough to judge, and that the segments cut into pieces of which none is judged."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple, TypeVar

from fairpolicy.builtins import columns
from fairpolicy.builtins.grouping import each_listed
from fairpolicy.check.linking import Nesting, Repetition
from fairpolicy.core.message import Message
from fairpolicy.core.status import Status
from fairpolicy.core.values import Rational, TooManyGroups
from fairpolicy.evaluation.entries import position
from fairpolicy.evaluation.rules import Instance
from fairpolicy.evaluation.session import Session
from fairpolicy.plan.questions import Grouping
from fairpolicy.plan.terms import TRUE, Term
from fairpolicy.result.model import RuleResult
from fairpolicy.values.notes import Grouped, SizedGroups
from fairpolicy.values.tables import Table

# A handful of rows among many segments is only listed as suppressed, as it would be in one small table.
_FEWEST_ROWS = 30
_Note = TypeVar("_Note")


class _Division(NamedTuple):
    """One way of grouping one table, across its segments."""

    nesting: Nesting
    table: Hashable
    least: Rational


class _Piece(NamedTuple):
    binding: Hashable
    label: str
    rows: int


_Sized = tuple[Instance, SizedGroups]


def scattered(session: Session, instances: Iterable[Instance]) -> Iterator[RuleResult]:
    thresholds = [each for each in instances if each.rule.kind == "threshold"]
    sized = list(_noted(thresholds, SizedGroups))
    lost, unsized = _lost(session, sized), list[_Sized]()
    if session.segments.suppressed:
        # A rule judges every group that it holds to no size, but it sees no suppressed segment.
        with suppress(TooManyGroups), session.noting():
            unsized = [(each, _of_any_size(session, note)) for each, note in _with_no_least(thresholds)]
            whole = [each for each in sized if not each[0].segment.nesting]
            for include, named in _lost(session, [*unsized, *whole]).items():
                lost[include] = named | lost.get(include, {})
    for include, named in lost.items():
        yield _blocking(include, Message("segment.scattered", groups=list(named.values())))
    yield from _undercounted(session, [group for _, note in (*sized, *unsized) for group, _ in note.groups])


def _blocking(include: Repetition, reason: Message) -> RuleResult:
    place = position(include.binders[0].span)
    return RuleResult(include.name, "policy", {}, Status.INSUFFICIENT_DATA, reason, place)


def _with_no_least(thresholds: Sequence[Instance]) -> Iterator[tuple[Instance, Grouped]]:
    by_rule: dict[str, list[Instance]] = {}
    for each in thresholds:
        by_rule.setdefault(each.rule.name.text, []).append(each)
    for instances in by_rule.values():
        groups = (group for _, note in _noted(instances, SizedGroups) for group, _ in note.groups)
        held = {tuple(each.path[-1]) for each in groups if len(each.path) == each.origin.depth + 1}
        for instance, note in _noted(instances, Grouped):
            # A rule in a segment also has the note of the grouping that made the segments.
            if note.columns not in held and (note.table.origin.depth or not instance.segment.nesting):
                yield instance, note


def _of_any_size(session: Session, note: Grouped) -> SizedGroups:
    sizes = ((group, columns.count(session, group)) for group in each_listed(session, *note))
    return SizedGroups([(group, rows) for group, rows in sizes if isinstance(rows, int)], 1)


def _lost(session: Session, notes: Iterable[_Sized]) -> dict[Repetition, dict[Hashable, Message]]:
    divisions: dict[_Division, dict[Table, int]] = {}
    judged_undivided = set[Hashable]()
    for instance, note in notes:
        for group, rows in note.groups:
            if not (depth := group.origin.depth):
                judged_undivided.update([group.binding] if rows >= note.least else [])
            elif (nesting := instance.segment.nesting) and len(group.path) == depth + 1:
                tables: list[Hashable] = [(group.grouping, group.keep)]
                # A segment that is passed on to a further include is loaded as a table of its own.
                if group.origin.source and group.origin.source.origin.source:
                    tables.append((group.origin.name, tuple(group.path[-1]), _in_any_table(group.keep)))
                for table in tables:
                    divisions.setdefault(_Division(nesting, table, note.least), {})[group] = rows
    lost: dict[Repetition, dict[Hashable, Message]] = {}
    for (nesting, _, least), pieces in divisions.items():
        judged = judged_undivided | {group.binding for group, rows in pieces.items() if rows >= least}
        sized = [_Piece(group.binding, group.label, rows) for group, rows in pieces.items()]
        unjudged: dict[Hashable, list[_Piece]] = {}
        for piece in (*sized, *_in_suppressed_segments(session, nesting, list(pieces))):
            if piece.binding not in judged:
                unjudged.setdefault(piece.binding, []).append(piece)
        for binding, own in unjudged.items():
            if (total := sum(piece.rows for piece in own)) >= max(least, _FEWEST_ROWS):
                told = Message("groups.sized", group=own[0].label, rows=int(total))
                lost.setdefault(nesting[-1], {}).setdefault(binding, told)
    return lost


def _undercounted(session: Session, pieces: Sequence[Table]) -> Iterator[RuleResult]:
    """Segments that were suppressed by their records, where the included policy reads a count in each."""
    if not session.segments.suppressed:
        return
    readings = {
        (source.origin, source.grouping, table.origin): table
        for piece in pieces
        for table, source, _ in _readings(piece)
    }
    for include, notes in session.segments.suppressed.items():
        large: dict[Table, Message] = {}
        for note, ((origin, grouping, _), like) in product(notes, readings.items()):
            for segment, _ in note.groups:
                if note.least is not None and (segment.origin, segment.grouping) == (origin, grouping):
                    with session.noting():
                        rows = columns.count(session, _as_loaded(segment, like, TRUE))
                    if isinstance(rows, int) and rows >= note.least:
                        large[segment] = Message("groups.sized", group=segment.label, rows=int(rows))
        if large:
            table = next(iter(large)).origin.name
            yield _blocking(
                include, Message("segment.undercounted", segments=list(large.values()), table=table)
            )


def _as_loaded(segment: Table, like: Table, keep: Term) -> Table:
    """The segment's rows in the table that `like` is a part of."""
    grouping = Grouping(like.grouping.rows, like.grouping.keys[: len(segment.grouping.keys)])
    return Table(like.origin, grouping, segment.key, keep, path=segment.path)


def _in_any_table(term: Term) -> Hashable:
    """What a condition asks, whichever loaded table it is asked of."""
    value = (term.value.column, term.value.form) if term.operator == "cell" else term.value
    return term.operator, value, *map(_in_any_table, term.operands)


def _noted(instances: Iterable[Instance], kind: type[_Note]) -> Iterator[tuple[Instance, _Note]]:
    """Each note of that kind, once."""
    seen = set[_Note]()
    for instance in instances:
        for notes in (*instance.notes, *(line.notes for line in instance.lines)):
            for note in notes:
                if isinstance(note, kind) and note not in seen:
                    seen.add(note)
                    yield instance, note


def _readings(group: Table) -> Iterator[tuple[Table, Table, tuple[str, ...]]]:
    """Each table that the rows were loaded as, what stood in for it, and its names for the columns."""
    table, names = group, tuple(group.path[-1])
    while names and (source := table.origin.source):
        yield table, source, names
        table, names = source, table.origin.source_columns(names)


def _in_suppressed_segments(session: Session, nesting: Nesting, pieces: Sequence[Table]) -> Iterator[_Piece]:
    """The same division's groups in the segments that no rule saw. Those of one grouping share one table."""
    # A list is noted again in each round that works it out.
    suppressed = dict.fromkeys(
        segment
        for include in nesting
        for note in session.segments.suppressed.get(include, ())
        for segment, _ in note.groups
    )
    readings: dict[Hashable, tuple[Table, tuple[str, ...], dict[Table, None]]] = {}
    for piece in pieces if suppressed else ():
        for table, source, names in _readings(piece):
            readings.setdefault((source.origin, source.grouping), (table, names, {}))[2][source] = None
    own_names, own = tuple(pieces[0].path[-1]), {each.binding for each in pieces}

    def groups_in(segments: Iterable[Table], like: Table, names: tuple[str, ...]) -> Iterator[_Piece]:
        for segment in segments:
            table = _as_loaded(segment, like, like.keep)
            for group in each_listed(session, table, names):
                step = dict(zip(own_names, group.path[-1].values(), strict=True))
                if isinstance(rows := columns.count(session, group), int):
                    yield _Piece(Table(like.origin, table.grouping, path=(step,)).binding, group.label, rows)

    for shared, (like, names, seen) in readings.items():
        if unseen := [each for each in suppressed if (each.origin, each.grouping) == shared]:
            with session.noting():
                # The policy may take a value for no group, as it does a non-answer.
                no_groups = {each.binding for each in groups_in(seen, like, names)} - own
                found = [each for each in groups_in(unseen, like, names) if each.binding not in no_groups]
            yield from found
