"""What each declaration reads, cycles, and what a `when`, a parameter or a piece of evidence may not read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Literal, NamedTuple

from fairpolicy.builtins.catalogue import BUILTINS
from fairpolicy.builtins.record import Builtin
from fairpolicy.check.linking import Named, Scope
from fairpolicy.check.names import Target
from fairpolicy.check.problems import Problems
from fairpolicy.language.syntax import tree


class Read(NamedTuple):
    at: tree.Name | tree.Field
    target: Named | tree.Function | tree.Rule | tree.DerivedColumn
    how: Literal["value", "about"]  # "about": only its digest, path, signer or header


class Dependencies:
    def __init__(self, scope: Scope, references: Mapping[int, Target], problems: Problems) -> None:
        self._scope = scope
        self._references = references
        self._problems = problems
        self._reads: dict[int, list[Read]] = {}

    def direct(self, node: object) -> list[Read]:
        if id(node) not in self._reads:
            setting = (
                self._scope.setting_of(node) if isinstance(node, tree.Parameter | tree.Evidence) else None
            )
            own = [] if setting and isinstance(node, tree.Parameter) else self._named_in(node)
            self._reads[id(node)] = own + (self._named_in(setting) if setting else [])
        return self._reads[id(node)]

    def _named_in(self, node: object) -> list[Read]:
        """The declarations that this part of the tree names."""
        found, how = [], dict[int, str]()
        for part in tree.walk(node):
            if isinstance(part, tree.Call) and part.arguments:
                function = self._references.get(id(part.function))
                if isinstance(function, Builtin):
                    how[id(part.arguments[0])] = function.name
            elif isinstance(part, tree.Name | tree.Field):
                target, through = self._references.get(id(part)), how.get(id(part))
                if (
                    isinstance(target, Named | tree.Function | tree.Rule | tree.DerivedColumn)
                    and through != "supplied"
                ):
                    about = (
                        through is not None
                        and BUILTINS[through].about is not None
                        and isinstance(target, tree.Evidence)
                    )
                    found.append(Read(part, target, "about" if about else "value"))
        return found

    def reached(self, roots: Iterable[object]) -> list[object]:
        """What the roots read, directly or not, the nearest first. Rules are not followed."""
        found: dict[int, object] = {}
        waiting = list(roots)
        for node in waiting:
            for read in self.direct(node):
                if id(read.target) not in found and not isinstance(read.target, tree.Rule):
                    found[id(read.target)] = read.target
                    waiting.append(read.target)
        return list(found.values())

    def evidence_read(self, node: object) -> Iterator[tuple[Read, tree.Evidence, Read]]:
        """The evidence behind each name in the node, through values and functions, and the read of it."""
        for start in self.direct(node) if node is not None else ():
            stack, seen = [start], set[int]()
            while stack:
                read = stack.pop()
                if isinstance(read.target, tree.Evidence):
                    yield start, read.target, read
                elif id(read.target) not in seen and not isinstance(read.target, tree.Rule):
                    seen.add(id(read.target))
                    stack += self.direct(read.target)

    def check_cycles(self, declarations: list[tree.Declaration]) -> set[int]:
        """The ids of the declarations that are in a cycle, or read one."""
        nodes: list[object] = list(declarations)
        for evidence in declarations:
            if isinstance(evidence, tree.Evidence):
                nodes += [column for column in evidence.columns if isinstance(column, tree.DerivedColumn)]
        nodes += self.reached(nodes)  # a circle may pass through files that are not being checked
        edges = {id(node): {id(read.target): read for read in self.direct(node)} for node in nodes}
        tangled = set[int]()
        while True:
            try:
                TopologicalSorter(edges).prepare()
            except CycleError as error:
                circle = error.args[1][::-1]
                reads = [edges[one].pop(other) for one, other in pairwise(circle)]
                names = [read.target.name.text for read in (reads[-1], *reads)]
                self._problems.add(
                    "cycle",
                    reads[0].at,
                    f"{names[0]} depends on itself: {' -> '.join(names)}",
                    "Nothing may refer to itself, directly or through others. Break the circle.",
                )
                tangled.update(circle)
            else:
                for node in TopologicalSorter(edges).static_order() if tangled else ():
                    if not tangled.isdisjoint(edges.get(node, ())):
                        tangled.add(node)
                return tangled

    def check_reads(self, declaration: tree.Declaration) -> None:
        if isinstance(declaration, tree.Rule | tree.Output | tree.Evidence):
            self._check_when(declaration.when)
        for line in declaration.lines if isinstance(declaration, tree.View) else ():
            self._check_when(None if isinstance(line, tree.ViewKey) else line.when)
        if isinstance(declaration, tree.Parameter):
            for start, evidence, _ in self.evidence_read(declaration):
                self._problems.add(
                    "parameter-reads-evidence",
                    start.at,
                    f"a parameter cannot come from {evidence.name.text}",
                    f"Make it a definition: `{declaration.name.text} := ...`.",
                )
        if isinstance(declaration, tree.Evidence):
            self._check_no_rows(declaration.path)
            for part in (*declaration.clauses, *declaration.columns):
                self._check_when(part.when)
                if not isinstance(part, tree.DerivedColumn):
                    self._check_no_rows(part)
        for start, evidence, _ in self.evidence_read(declaration):
            if not self._scope.holds(evidence):
                self._problems.add(
                    "imported-evidence",
                    start.at,
                    f"this reads {evidence.name.text}, which is evidence of {evidence.span.source.name}",
                    "An import brings no evidence. Include that package, or pass the table to a function.",
                )

    def _check_when(self, condition: tree.Expression | None) -> None:
        for start, evidence, _ in self.evidence_read(condition):
            if evidence.kind == "table":
                self._problems.add(
                    "when-reads-table",
                    start.at,
                    f"`when` may not read the table {evidence.name.text}",
                    "Missing data cannot excuse a rule. Use `suppress if`, or a coverage rule with `needs`.",
                )

    def _check_no_rows(self, part: object) -> None:
        for start, evidence, read in self.evidence_read(part):
            if evidence.kind == "table" and read.how == "value":
                self._problems.add(
                    "evidence-reads-rows",
                    start.at,
                    f"how evidence is read may not depend on the rows of {evidence.name.text}",
                    "Use a parameter or a document here.",
                )
