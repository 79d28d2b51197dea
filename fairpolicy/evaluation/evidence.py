"""The status and the value of each piece of evidence, and of each view."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from fairpolicy.builtins import columns
from fairpolicy.check.linking import Nesting
from fairpolicy.check.policy import Policy
from fairpolicy.core.columns import TableFacts, TableSpec
from fairpolicy.core.message import Message
from fairpolicy.core.status import Status
from fairpolicy.core.values import Blocked, Fault, Unknown
from fairpolicy.evaluation import baselines, origins
from fairpolicy.evaluation.documents import from_json
from fairpolicy.evaluation.entries import entry, one_line
from fairpolicy.evaluation.evidence_entries import evidence_entry, summed_up
from fairpolicy.evaluation.evidence_spec import Declaration, Reader
from fairpolicy.evaluation.interpreter import Interpreter
from fairpolicy.evaluation.keys import key_faults
from fairpolicy.evaluation.measurements import Measurements
from fairpolicy.evaluation.names import Names, without_words
from fairpolicy.evaluation.ports import Circumstances, Fetched, Host
from fairpolicy.evaluation.repeats import RepeatTrials
from fairpolicy.evaluation.segments import WHOLE, Segment
from fairpolicy.evaluation.stand_ins import StandIns
from fairpolicy.evaluation.views import Made, ViewMaker
from fairpolicy.language.syntax import tree
from fairpolicy.plan.questions import Grouping
from fairpolicy.result.model import Input, RuleResult
from fairpolicy.values.notes import Grouped
from fairpolicy.values.tables import Opaque, Origin, Table
from fairpolicy.values.value import Value, kind_of


class _State:
    def __init__(self, segment: Segment) -> None:
        self.segment = segment
        self.reading: tuple[Declaration, Callable[[], Fetched]] | None = None
        self.entry: RuleResult | None = None
        self.fetched = Fetched(())
        self.value: Value = None
        self.made: Made | None = None  # of a view
        self.blocked: Blocked | None = None  # what a view's base raised


class EvidenceBook:
    """Whatever depends on a segment is read once for each, and anything else once in all."""

    def __init__(self, policy: Policy, host: Host, given: Circumstances, measurements: Measurements) -> None:
        self._policy = policy
        self._declared = policy.evidence
        self._views = policy.views
        self._stand_ins = policy.scope.stand_ins
        self._host = host
        self._given = given
        self.now, self.caveats = given.now, policy.caveats
        self._measurements = measurements
        self._states: dict[tuple[str, Segment], _State] = {}
        self._table_names: dict[TableSpec, str] = {}
        self._names: dict[int, str] = {}
        self._recorded: dict[str, baselines.Recorded] = {}
        self._unguarded: list[tuple[str, _State]] = []  # what a baseline and the segments do not share
        self._repeats = RepeatTrials(host, given)
        self.tables: dict[str, TableFacts] = {}  # by the name that the backend has for each
        self.empty_is_readable = False  # for outputs, which report on an empty table as on any other

    def evaluate_with(self, interpreter: Interpreter) -> None:
        """The interpreter reads evidence in turn, so it is made after this."""
        self._interpreter, self._session = interpreter, interpreter.session
        self.evaluate = interpreter.evaluate
        self._reader = Reader(self._policy, self._given, self.evaluate)
        self._standing_in = StandIns(interpreter.session)

    def read_all(self) -> list[RuleResult]:
        for name, evidence in self._policy.inputs.items():
            if not self._policy.segmenting.read_level(evidence):
                self._started(name)
        for name in {**self._declared, **self._views}:
            for segment in self._session.segments.real(self._level(name)):
                with self._session.segments.within(segment):
                    self._finished(name)
        self._unguarded = list(self._against_baselines())
        # Tables load side by side, so their statements are numbered here, in the policy's order.
        return [self._told(name, state) for name, state in self._in_order() if state.entry]

    def _baseline(self, name: str, state: _State) -> baselines.Recorded:
        if name not in self._recorded:
            segments = self._session.segments.real(self._policy.segmenting.enclosing(self._declared[name]))
            self._recorded[name] = baselines.Recorded(name, state.fetched.document, segments)
            self._names |= {
                id(own): name for own in self._recorded[name].own.values() if isinstance(own, dict)
            }
        return self._recorded[name]

    def _against_baselines(self) -> Iterator[tuple[str, _State]]:
        names = self._policy.segmenting.baselines
        states = [
            (name, state, state.entry.status)
            for name, state in self._in_order()
            if name in names and state.entry
        ]
        is_on = {name: status is not Status.NOT_APPLICABLE for name, _, status in states}
        for name, state in {name: state for name, state, status in states if status is Status.PASS}.items():
            recorded = self._baseline(name, state)
            in_all = ((WHOLE, reason) for reason in recorded.unguarded(is_on, self._given.redact))
            for segment, reason in (*recorded.missing(), *in_all):
                lacking = _State(segment)
                lacking.entry = entry(self._declared[name], Status.INSUFFICIENT_DATA, reason)
                yield name, lacking

    def _level(self, name: str) -> Nesting:
        return self._policy.segmenting.read_level(self._declared.get(name) or self._views[name])

    def _in_order(self) -> list[tuple[str, _State]]:
        """A shipped view that takes no row away and blocks nothing is plumbing, and is not told."""
        order = {name: at for at, name in enumerate({**self._declared, **self._views})}
        states = [*((name, state) for (name, _), state in self._states.items()), *self._unguarded]
        return [
            (name, state)
            for name, state in sorted(states, key=lambda each: order[each[0]])
            if not (name in self._views and self._views[name].span.source.shipped and _is_quiet(state))
        ]

    def _told(self, name: str, state: _State) -> RuleResult:
        assert state.entry is not None
        names = Names(self._session.taint)
        shown = {binder: names.of_binding(value) for binder, value in state.segment.binders.items()}
        statements = self._measurements.record(state.fetched.statements)
        told = without_words(state.entry) if self._is_read_by_cells(name, state.segment) else state.entry
        return replace(told, instance=shown, queries=tuple(statements))

    def _is_read_by_cells(self, name: str, segment: Segment) -> bool:
        """Whether a setting that is a withheld cell may be among the values that the evidence declares."""
        session, level, evidence = self._session, self._policy.segmenting.level, self._declared.get(name)
        if not (
            session.taint.active and evidence and any(map(level, (*evidence.clauses, *evidence.columns)))
        ):
            return False
        with session.segments.within(segment), session.noting():
            for parameter in filter(level, self._policy.parameters.values()):
                with suppress(Blocked, Fault):
                    if session.taint.holds_cells(
                        session.settle(partial(self._interpreter.declared, parameter))
                    ):
                        return True
        return False

    def statuses_by_segment(self) -> dict[Segment, list[Status]]:
        statuses: dict[Segment, list[Status]] = {}
        for _, state in self._in_order():
            statuses.setdefault(state.segment, []).extend([state.entry.status] if state.entry else [])
        return statuses

    @property
    def inputs(self) -> list[Input]:
        found = {name: state for name, state in self._in_order() if state.fetched.input}
        return [
            each.fetched.input._replace(bound_by=self._binders(each))
            for each in found.values()
            if each.fetched.input
        ]

    @property
    def views(self) -> list[tuple[tree.View, list[Made]]]:
        made: dict[str, list[Made]] = {}
        for name, state in self._in_order():
            if name in self._views:
                made.setdefault(name, []).extend([state.made] if state.made else [])
        return [(self._views[name], each) for name, each in made.items()]

    @property
    def has_empty_table(self) -> bool:
        return any(state.fetched.facts and not state.fetched.facts.rows for state in self._states.values())

    def _binders(self, state: _State) -> tuple[str, ...]:
        clauses = state.reading[0].clauses if state.reading else ()
        digests = [clause.value for clause in clauses if clause.keyword == "sha256"]
        reads = (read for value in digests for _, read, _ in self._policy.dependencies.evidence_read(value))
        return tuple(dict.fromkeys(read.name.text for read in reads))

    def supplied(self, name: str) -> bool:
        if name in self._views or name in self._stand_ins:
            return True
        return self._host.supplied(name) or self._declared[name].path is not None

    def value(self, name: str) -> Value:
        state = self._finished(name)
        assert state.entry is not None
        status, facts = state.entry.status, state.fetched.facts
        if status is Status.NOT_APPLICABLE:
            raise Blocked(Message("evidence.off", name=name))
        if state.blocked and self.empty_is_readable:
            # Its base may be only empty, and outputs report on that too.
            self._make(self._views[name], again := _State(state.segment))
            state = again if again.entry and not again.entry.status.blocks else state
            status = state.entry.status if state.entry else status
        if state.blocked:
            raise state.blocked
        if status.blocks and not (
            self.empty_is_readable and status is Status.INSUFFICIENT_DATA and facts and not facts.rows
        ):
            raise Blocked(Message("evidence.blocked", name=name))
        if state.made and (grouped := state.made.table.origin.first_grouped):
            self._session.notes[Grouped(*grouped)] = None
        if name not in self._policy.segmenting.baselines:
            return state.value
        own = self._baseline(name, state).own
        segment = self._session.segments.current.at(self._policy.segmenting.enclosing(self._declared[name]))
        if segment not in own:
            raise Blocked(Message("evidence.blocked", name=name))
        return own[segment]

    def name_of(self, value: Value) -> str | None:
        return self._names.get(id(value))

    def about(self, function: str, name: str) -> Value:
        value = self.value(name)
        if replacement := self._given.replaced.get(f"{function}({name})"):
            return self.evaluate(replacement, None)
        if function == "columns":
            if not isinstance(value, Table):
                raise Fault(Message("evidence.not_a_table", name=name))
            return list(origins.full_header(value.origin))
        read = self._finished(name).fetched.input
        if function == "files" and read and read.path:
            return list(self._finished(name).fetched.files)
        found = getattr(read, function, None)
        return Unknown(Message("evidence.lacks", name=name, property=function)) if found is None else found

    def repeat_would_matter(self, table: Table, header: str) -> bool:
        return self._repeats.would_matter(table.origin, header)

    def undeclared_in(self, table: Table, header: str) -> str | None:
        return origins.undeclared_in(table.origin, header, self._given.generated)

    def setting_name(self, table: Table, parameter: str) -> str:
        scope = self._policy.home(self._declared[table.origin.facts.spec.declared_name])
        found = scope.find(scope.values, parameter)
        return found.name.text if found else scope.prefix + parameter

    def declaration(self, name: str) -> Declaration | None:
        """None if the evidence is switched off."""
        return self._reader.declaration(name, self._host.supplied(name))

    def _started(self, name: str) -> _State:
        segment = self._session.segments.current.at(self._level(name))
        if (name, segment) not in self._states:
            state, declared = _State(segment), self._declared.get(name) or self._views[name]
            try:
                with self._session.segments.within(segment), self._session.noting():
                    if isinstance(declared, tree.View):
                        self._make(declared, state)
                    else:
                        self._start(declared, state)
            except (Blocked, Fault) as stop:
                state.entry = entry(
                    declared, Status.BLOCKED if isinstance(stop, Blocked) else Status.ERROR, str(stop)
                )
            self._states[name, segment] = state
        return self._states[name, segment]

    def _start(self, evidence: tree.Evidence, state: _State) -> None:
        name = evidence.name.text
        if (declaration := self.declaration(name)) is None:
            assert evidence.when is not None
            reason = Message("rule.not_applicable", condition=one_line(evidence.when.span.text))
            state.entry = entry(evidence, Status.NOT_APPLICABLE, reason)
        elif self._reader.is_stood_in_for(name):
            self._stand_in(evidence, declaration, state)
        else:
            wanted = declaration.wanted
            if table := wanted.table:
                # Segments may read one file in different ways, and each way is a table of its own.
                earlier = sum(each.name == name for each in self._table_names)
                unique = self._table_names.setdefault(table, f"{name}#{earlier}" if earlier else name)
                wanted = wanted._replace(table=table._replace(name=unique))
            state.reading = (declaration, self._host.fetch(wanted))

    def _finished(self, name: str) -> _State:
        state = self._started(name)
        if state.entry is None:
            assert state.reading is not None
            evidence, (declaration, wait) = self._declared[name], state.reading
            fetched = state.fetched = wait()
            if fetched.facts is not None:
                origin = Origin(evidence, fetched.facts, declaration.switched_off)
                self._keep_table(evidence, Table(origin, Grouping(fetched.facts.spec.name)), state)
            else:
                state.value = Opaque(name) if evidence.kind == "file" else from_json(fetched.document)
            state.entry = evidence_entry(evidence, declaration, state.fetched)
        if isinstance(state.value, Table | Opaque | dict | list):
            self._names[id(state.value)] = name
        return state

    def _keep_table(self, evidence: tree.Evidence, table: Table, state: _State) -> None:
        """Record a loaded table, and check its key if that has several columns."""
        facts = state.fetched.facts
        assert facts is not None
        origin = table.origin
        origin.segment, origin.earlier = state.segment, dict.fromkeys(map(id, origin.derived.values()), table)
        origin.declares_cells = self._is_read_by_cells(evidence.name.text, state.segment)
        state.value, self.tables[facts.spec.name] = table, origin.facts
        parts = (
            each for each in evidence.columns if isinstance(each, tree.Column) and each.role == "part of key"
        )
        if key := tuple(each.name.text for each in parts):
            table.origin.key = key
            with self._session.noting():
                faults = (
                    []
                    if facts.errors
                    else self._session.settle(lambda: key_faults(self._session, table, key))
                )
            state.fetched = state.fetched._replace(
                facts=facts._replace(key_faults=(*facts.key_faults, *faults))
            )

    def _stand_in(self, evidence: tree.Evidence, declaration: Declaration, state: _State) -> None:
        name, session = evidence.name.text, self._session
        source = session.settle(lambda: self._interpreter.setting(self._stand_ins[name]))
        if not isinstance(source, Table | Unknown):
            raise Fault(Message("stand_in.not_a_table", name=name, kind=kind_of(source)))
        if isinstance(source, Table) and source.origin.dropped:
            # The included policy cannot count or check rows that it is never shown.
            state.entry = entry(evidence, Status.INSUFFICIENT_DATA, source.origin.dropped)
            return
        assert declaration.wanted.table is not None
        read, is_first = (
            (source, True)
            if isinstance(source, Unknown)
            else self._standing_in.read(source, declaration.wanted.table)
        )
        if isinstance(read, Unknown):
            reason = Message("stand_in.unknown", name=name, reason=read.reason)
            state.entry = entry(evidence, Status.INSUFFICIENT_DATA, reason)
            return
        assert isinstance(source, Table)
        origin = Origin(evidence, read.facts, declaration.switched_off)
        origin.source, origin.depth = source, len(source.path)
        origin.aliases = {
            column: source.origin.aliases[column]
            for column in source.values
            if column in source.origin.aliases
        }
        table = Table(origin, Grouping(read.facts.spec.name, read.keys), source.key, path=source.path)
        rows = session.settle(lambda: columns.count(session, table)) if read.keys else read.facts.rows
        assert isinstance(rows, int)
        # What was assumed in reading holds for all the segments, and is told with the first.
        notes = read.facts.notes if is_first else ()
        if read.keys:
            notes = tuple(each._replace(message=Message("segment.all", note=each.message)) for each in notes)
        facts = read.facts._replace(rows=int(rows), notes=notes)
        state.fetched = Fetched((), facts=facts, statements=read.statements)
        self._keep_table(evidence, table, state)
        state.entry = evidence_entry(evidence, declaration, state.fetched, source.origin.name)

    def _make(self, view: tree.View, state: _State) -> None:
        base = self._policy.references[id(view.base)]
        assert isinstance(base, tree.Evidence | tree.View)
        try:
            table = self.value(base.name.text)
        except Blocked as blocked:
            told = self._finished(base.name.text).entry
            is_off = told is not None and told.status is Status.NOT_APPLICABLE
            state.entry = entry(view, Status.NOT_APPLICABLE if is_off else Status.BLOCKED, str(blocked))
            state.blocked = blocked
            return
        assert isinstance(table, Table)
        session = self._session
        made = session.settle(
            lambda: ViewMaker(session, self.evaluate, self._interpreter.in_rows, view, table).make()
        )
        state.made, state.value = made, made.table
        summary = Message("view.rows", rows=made.rows, base=base.name.text)
        state.entry = summed_up(view, made.lines, made.notes, summary)


def _is_quiet(state: _State) -> bool:
    if state.made is None:
        return state.blocked is not None
    made = state.made
    return (
        not made.notes
        and all(line.status is Status.PASS for line in made.lines)
        and all(each.before == each.after for each in made.filters)
    )
