"""Tables, rows and columns as values. None holds a row: each describes a question for the database."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from copy import copy
from typing import NamedTuple, NoReturn, Self, TypeAlias

from fairpolicy.core.columns import TableFacts
from fairpolicy.core.message import Message
from fairpolicy.core.text import fold
from fairpolicy.core.values import CellText, Fault, Missing, Scalar
from fairpolicy.language.syntax import tree
from fairpolicy.plan.questions import Grouping, Key
from fairpolicy.plan.sides import Match
from fairpolicy.plan.terms import FALSE, TRUE, Term, both, constant, either, is_null, term
from fairpolicy.values.rows import RowValue
from fairpolicy.values.scalars import scalar_text

Element: TypeAlias = RowValue | Scalar | Missing | None  # what one row can give
Path: TypeAlias = tuple[Mapping[str, Scalar], ...]


class Exclusion(NamedTuple):
    """A view's filter, and the rows that are left before and after it."""

    where: tree.Where
    before: Term
    after: Term


class Origin:
    """A table or a view as it is declared, which all its groups and selections share."""

    def __init__(self, declaration: tree.Evidence, facts: TableFacts, switched_off: frozenset[str]) -> None:
        self.name = declaration.name.text
        self.facts = facts
        self.switched_off = switched_off
        # The columns that tell its rows apart.
        self.key: tuple[str, ...] = (facts.spec.key.name,) if facts.spec.key else ()
        self.aliases: dict[str, dict[Scalar, str]] = {}  # by column, for the values that redaction withholds
        self.derived: dict[str, tree.Column | tree.DerivedColumn] = {
            each.name.text: each for each in declaration.columns if isinstance(each, tree.DerivedColumn)
        }
        # By a column's id, the rows above its line, or the value of a `by` column.
        self.earlier: dict[int, Table | RowValue] = {}
        self.each_group: EachGroup | None = None  # what each row of a grouped view is made from
        self.first_grouped: tuple[Table, tuple[str, ...]] | None = (
            None  # the records behind those, and by what
        )
        self.exclusions: tuple[Exclusion, ...] = ()
        self.dropped: Message | None = None  # of rows that a blank left out of a grouped view on the way here
        self.source: Table | None = None  # what stands in for its file
        self.depth = 0  # how many groupings led to its rows before any rule divided them
        self.declares_cells = False  # whether a withheld cell may be among a `one_of` column's values
        self.segment: object = None  # in which its columns are worked out

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.facts.columns, *self.derived]))

    def _after(self, rows: Table) -> Origin:
        origin = copy(self)
        origin.aliases = {column: self.aliases[column] for column in rows.values if column in self.aliases}
        return origin

    def for_view(self, name: str, base: Table, segment: object) -> Origin:
        origin = self._after(base)
        origin.name, origin.segment = name, segment
        return origin

    def with_column(self, column: tree.DerivedColumn, above: Table) -> Origin:
        origin, name = self._after(above), column.name.text
        origin.derived = self.derived | {name: column}
        origin.earlier = self.earlier | {id(column): above}
        origin.switched_off = self.switched_off - {name}
        # A key that is worked out anew has not been checked.
        origin.key = () if name in self.key else self.key
        return origin

    def excluding(self, exclusion: Exclusion, rows: Table) -> Origin:
        origin = self._after(rows)
        origin.exclusions = (*self.exclusions, exclusion)
        return origin

    def for_groups(self, each: EachGroup, by: Sequence[tuple[tree.Column, RowValue]]) -> Origin:
        origin, facts = self._after(each), self.facts
        origin.facts = facts._replace(spec=facts.spec._replace(columns=()), columns={}, header=())
        origin.derived = {column.name.text: column for column, _ in by}
        origin.earlier = {id(column): value for column, value in by}
        origin.key, origin.each_group = tuple(origin.derived), each
        origin.first_grouped = self.first_grouped or (each.parent, origin.key)
        origin.switched_off, origin.exclusions, origin.source = frozenset(), (), None
        return origin

    def source_columns(self, names: Sequence[str]) -> tuple[str, ...]:
        """What its source calls these columns. Nothing, if one of them is not the source's."""
        read = self.facts.columns
        if any(name in self.derived or name not in read for name in names):
            return ()
        return tuple(self.facts.header[read[name].position] for name in names)


class Table:
    """The rows of one group of a table that pass a filter."""

    __slots__ = ("_name", "grouping", "identity", "keep", "key", "origin", "path", "undecided", "ungrouped")
    kind = "table"

    def __init__(
        self,
        origin: Origin,
        grouping: Grouping,
        key: Key | None = (),
        keep: Term = TRUE,
        undecided: Term = FALSE,
        path: Path = (),
        ungrouped: int = 0,
    ) -> None:
        self.origin = origin
        self.grouping = grouping
        self.key = key  # None stands for every group, while they are not known yet
        self.keep = keep
        self.undecided = undecided  # true in the rows for which a filter is unknown
        self.path = path  # each grouping that led here, as this group's value in its columns
        self.ungrouped = ungrouped
        self.identity: Hashable = (grouping, key)
        self._name: str | None = None

    def where(self, condition: Term) -> Self:
        undecided = either(self.undecided, both(self.keep, is_null(condition)))
        keep = both(self.keep, condition)
        return type(self)(self.origin, self.grouping, self.key, keep, undecided, self.path, self.ungrouped)

    def with_origin(self, origin: Origin) -> Table:
        return Table(origin, self.grouping, self.key, self.keep, self.undecided, self.path)

    @property
    def whole(self) -> Table:
        """All the rows that this table was taken from."""
        return Table(self.origin, Grouping(self.grouping.rows))

    @property
    def undivided(self) -> Table:
        """The same within its segment, if it is in one."""
        if (source := self.origin.source) is None:
            return self.whole
        grouping = Grouping(self.grouping.rows, self.grouping.keys[: len(source.grouping.keys)])
        return Table(self.origin, grouping, source.key, path=source.path)

    @property
    def membership(self) -> Term:
        """This table's rows, as a condition on all of those."""
        assert self.key is not None
        own = zip(self.grouping.keys, self.key, strict=True)
        return both(*(term("==", by, constant(held)) for by, held in own), self.keep)

    @property
    def division(self) -> tuple[str, Hashable]:
        return self.origin.name, self.grouping

    @property
    def name(self) -> str:
        """What a policy reads. A result gives `label` instead."""
        if not self.path:
            return self.origin.name
        if self._name is None:
            text = " / ".join(map(scalar_text, self.path[-1].values()))
            self._name = text if self.origin.facts.spec.strict else CellText(text)
        return self._name

    @property
    def label(self) -> str:
        return self._label(self.path[-1:]) if self.path else self.origin.name

    @property
    def full_label(self) -> str:
        return self._label(self.path) or self.origin.name

    @property
    def has_private_name(self) -> bool:
        return any(value in self.origin.aliases.get(column, ()) for column, value in self.values.items())

    def _label(self, steps: Path) -> str:
        return " / ".join(
            self.origin.aliases.get(column, {}).get(value) or scalar_text(value)
            for step in steps
            for column, value in step.items()
        )

    @property
    def values(self) -> dict[str, Scalar]:
        return {name: value for step in self.path for name, value in step.items()}

    @property
    def binding(self) -> Hashable:
        """What makes the groups of two rules the same instance, whichever table they come from."""
        step = self.path[-1] if self.path else {"": self.origin.name}
        return tuple(
            (name, fold(value) if isinstance(value, CellText) else value) for name, value in step.items()
        )

    def is_same_group(self, other: Table) -> bool:
        """Two filters or two groupings may well give the same rows, so they are not compared."""
        if isinstance(other, EachGroup):
            return other.is_same_group(self)
        if self.origin is not other.origin or (self.grouping == other.grouping and self.key != other.key):
            return False
        if self != other:
            raise Fault(Message("groups.not_comparable"))
        return True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Table) and self.identity == other.identity and self.keep is other.keep

    def __hash__(self) -> int:
        return hash((self.identity, self.keep))


class EachGroup(Table):
    """Every group of a grouping at once. What is measured of it differs from group to group, as a cell does
    from row to row, and stays in the database. Its `key` is that of the table which was divided.
    """

    __slots__ = ()

    @property
    def parent(self) -> Table:
        """The rows of all the groups."""
        assert self.key is not None
        grouping = Grouping(self.grouping.rows, self.grouping.keys[: len(self.key)])
        return Table(self.origin, grouping, self.key, self.keep, self.undecided, self.path)

    @property
    def name(self) -> NoReturn:
        raise Fault("a group's name cannot be used while all the groups are measured at once")

    @property
    def membership(self) -> NoReturn:
        raise Fault("a row cannot be looked up in a group while all the groups are measured at once")

    def is_same_group(self, other: Table) -> NoReturn:
        raise Fault("groups cannot be compared while all of them are measured at once")

    __eq__, __hash__ = object.__eq__, object.__hash__


class ListedGroups(Table):
    """A list of groups, with a row for each. What is measured of it is exact, as it is of any list."""

    __slots__ = ()


class Row:
    """The row being scanned, or the one that a key finds."""

    __slots__ = ("found", "key", "origin")
    kind = "row"

    def __init__(self, origin: Origin, key: Term | None = None, found: Term = TRUE) -> None:
        self.origin, self.key, self.found = origin, key, found


class MatchedRow(Row):
    """The row that a key finds, where the loader does not hold that key."""

    __slots__ = ("match",)

    def __init__(self, origin: Origin, match: Match, found: Term) -> None:
        super().__init__(origin, found, found)
        self.match = match


class Column:
    """One value for each row of a table."""

    __slots__ = ("element", "table")
    kind = "column"

    def __init__(self, table: Table, element: Element | Row) -> None:
        self.table, self.element = table, element


class OneRow:
    """`t["id"]`: a table of one row, or of none."""

    __slots__ = ("label", "table")
    kind = "row"

    def __init__(self, table: Table, label: str) -> None:
        self.table, self.label = table, label


class Opaque:
    """A `file`: only its digest, path and signer can be read."""

    kind = "file"

    def __init__(self, label: str) -> None:
        self.label = label
