"""How the rules and waivers of two policies differ."""

from __future__ import annotations

from typing import NamedTuple

from fairpolicy.authoring.changes import Comparison, effect_of, matched, one_line
from fairpolicy.authoring.diff_settings import passes_both_settings
from fairpolicy.authoring.direction import Move, ordered
from fairpolicy.authoring.terms import Bound, Expander, Term
from fairpolicy.syntax import tree


class _Line(NamedTuple):
    written: tree.Condition
    holds: Term  # true when the line has no complaint
    excused: Term  # true when an earlier `suppress` skips it


class _Meaning(NamedTuple):
    binders: list[Term]
    lines: list[_Line]
    shown: frozenset[Term]  # the local definitions that only the trace shows
    needs: dict[str, tuple[tuple[int, int], ...]]  # for each rule, which binders must agree

    def of(self, *kinds: str) -> list[_Line]:
        return [line for line in self.lines if line.written.kind in kinds]


def _meaning(rule: tree.Rule, expander: Expander) -> _Meaning:
    make, policy, bound = expander.make, expander.policy, Bound()
    binders = expander.binders(rule.binders, bound)
    tests = [line.value if isinstance(line, tree.Local) else line.test for line in rule.lines]
    used = {id(policy.references.get(id(part))) for part in tree.walk(tuple(tests))}
    lines, shown, excuses = [], set(), list[Term]()
    for line, term in expander.lines(rule.lines, bound):
        if isinstance(line, tree.Local):
            if id(line.name) not in used:
                shown.add(term)
            continue
        excused = make("or", *excuses) if excuses else make("constant", False)
        holds = term if line.kind == "require" else make("not", term)
        lines.append(_Line(line, holds, excused))
        if line.kind == "suppress":
            excuses.append(term)
    own = _binder_names(rule)
    needs = {}
    for name in rule.needs:
        theirs = _binder_names(policy.rules[name.text])
        needs[name.text] = tuple(
            (place, theirs.index(each)) for place, each in enumerate(own) if each in theirs
        )
    return _Meaning(binders, lines, frozenset(shown), needs)


def _binder_names(rule: tree.Rule) -> list[str]:
    return [name.text for binder in rule.binders for name in binder.names]


def compare_rules(c: Comparison) -> None:
    before, after = c.old.policy.rules, c.new.policy.rules
    added = {name: rule for name, rule in after.items() if name not in before}
    for name, old in before.items():
        if name in after:
            _compare_rule(c, old, after[name])
        elif renamed := next((new for new in added.values() if _same_rule(c, old, new)), None):
            c.add(
                "noted", f"{old.kind} {name}", f"it is now named {renamed.name.text}", old.name, renamed.name
            )
            del added[renamed.name.text]
        else:
            c.add("loosened", f"{old.kind} {name}", "the rule was removed", old, None)
    for name, new in added.items():
        c.add("tightened", f"{new.kind} {name}", "the rule was added", None, new)
    widened = any(
        c.direction.of(c.old.when(old.when), c.new.when(after[name].when)) is Move.UP
        for name, old in before.items()
        if name in after
    )
    if (added or widened) and all(rule.when is not None for rule in before.values()):
        message = (
            "if none of the old rules applies, the old policy gave INSUFFICIENT_DATA and this one may pass"
        )
        c.add("changed", "policy", message, None, None)


def _same_rule(c: Comparison, old: tree.Rule, new: tree.Rule) -> bool:
    def essence(rule: tree.Rule, expander: Expander) -> object:
        binders, lines, shown, needs = _meaning(rule, expander)
        tests = [(line.written.kind, line.holds) for line in lines]
        return rule.kind, expander.when(rule.when), binders, tests, shown, needs

    return essence(old, c.old) == essence(new, c.new)


def _compare_rule(c: Comparison, old: tree.Rule, new: tree.Rule) -> None:
    subject = f"{new.kind} {new.name.text}"
    before, after = _meaning(old, c.old), _meaning(new, c.new)
    if old.kind != new.kind:
        c.add("changed", subject, f"its kind was {old.kind}", old.name, new.name)
    c.applies(subject, old.when, new.when)
    if [len(binder.parts) for binder in before.binders] != [len(binder.parts) for binder in after.binders]:
        c.add("changed", subject, "its `for` changed, and with it every line", old, new)
        return
    for was, now, one, other in zip(old.binders, new.binders, before.binders, after.binders, strict=True):
        move = c.direction.growth(one.parts[0], other.parts[0])
        if one.parts[1] is not other.parts[1] or (move is Move.UP and _lack_blocks(c, old, was, one)):
            move = Move.UNKNOWN
        if move is not Move.NONE:
            how = {Move.UP: "covers more", Move.DOWN: "covers less"}.get(move, "changed")
            c.add(effect_of(move.reversed), subject, f"its `for` {how}", was, now)
    for name, shared, sharing in matched(before.needs, after.needs):
        if shared is None:
            c.add("tightened", subject, f"it now needs {name}", None, new.name)
        elif sharing is None:
            c.add("loosened", subject, f"it no longer needs {name}", old.name, None)
        elif shared != sharing:
            c.add("changed", subject, f"it waits on other instances of {name}", old.name, new.name)
    told = len(c.changes)
    _compare_suppressions(c, subject, before.of("suppress"), after.of("suppress"))
    suppression_told = len(c.changes) > told
    for noun, kinds in (("condition", ("require", "deny")), ("warning", ("warn",))):
        _compare_lines(c, new, noun, before.of(*kinds), after.of(*kinds), suppression_told)
    if before.shown - after.shown:
        # Working one out can block the rule, as when it reads evidence that failed.
        c.add(
            "changed",
            subject,
            "a definition that no condition reads was removed or changed",
            old.name,
            new.name,
        )
    if [note.text for note in old.annotations] != [note.text for note in new.annotations]:
        c.add("noted", subject, "its title or citation changed", old.name, new.name)


def _lack_blocks(c: Comparison, rule: tree.Rule, binder: tree.Binder, term: Term) -> bool:
    """Whether the old policy may have blocked for want of an instance, which a longer list would bring."""
    suppressing = any(isinstance(line, tree.Condition) and line.kind == "suppress" for line in rule.lines)
    if binder.condition is not None or (suppressing and binder is rule.binders[-1]):
        return True
    return any(
        written.names[0].text == binder.names[0].text and theirs.parts[0] is not term.parts[0]
        for other in c.old.policy.rules.values()
        if any(name.text == rule.name.text for name in other.needs)
        for written, theirs in zip(other.binders, c.old.binders(other.binders, Bound()), strict=True)
    )


def _line_move(c: Comparison, rule: tree.Rule, was: _Line, now: _Line) -> Move:
    move = c.direction.of(was.holds, now.holds)
    if move is Move.UNKNOWN and passes_both_settings(c.old.policy, was.written, c.new.policy, now.written):
        return Move.NONE
    if move & Move.UP or was.holds is now.holds:
        return move
    if was.written.kind == "warn" and any(each.operator != "evidence" for each in was.holds.hazards):
        return Move.UNKNOWN  # a warning that comes sooner may spare what would have been an ERROR
    if was.holds.hazards - now.holds.hazards:
        return Move.UNKNOWN  # what could stop the rule is gone
    waived = any(each.rule.text == rule.name.text for each in c.new.policy.declared(tree.Waiver))
    # A waiver clears a false line and not an unknown one, so turning unknown into false lets more pass.
    return c.cautious_direction.of(was.holds, now.holds) if waived else move


def _compare_lines(
    c: Comparison, rule: tree.Rule, noun: str, before: list[_Line], after: list[_Line], suppression_told: bool
) -> None:
    subject = f"{rule.kind} {rule.name.text}"
    for a, b in c.direction.paired([line.holds for line in before], [line.holds for line in after]):
        if a is not None and b is not None:
            was, now = before[a], after[b]
            move = _line_move(c, rule, was, now)
            c.moved(move, subject, f"a {noun}", was.written, now.written)
            if _excuses(now) > _excuses(was):
                c.add("loosened", subject, f"a {noun} is now below a `suppress`", was.written, now.written)
            elif move is Move.NONE and _reason(was) != _reason(now):
                c.add("noted", subject, "a reason changed", was.written.because, now.written.because)
            skipped = (
                0 < _excuses(now) <= _excuses(was) and c.direction.of(was.excused, now.excused) & Move.UP
            )
            if skipped and not suppression_told:
                c.add("changed", subject, f"a {noun} may be skipped more often", was.written, now.written)
        elif a is not None:
            c.add("loosened", subject, f"a {noun} was removed", before[a].written, None)
        elif b is not None:
            c.add("tightened", subject, f"a {noun} was added", None, after[b].written)


def _reason(line: _Line) -> str:
    return line.written.because.span.text if line.written.because else ""


def _excuses(line: _Line) -> int:
    return (
        0
        if line.excused.operator == "constant" and line.excused.parts[0] is False
        else len(line.excused.operands("or"))
    )


def _compare_suppressions(c: Comparison, subject: str, before: list[_Line], after: list[_Line]) -> None:
    for a, b in c.direction.paired([line.holds for line in before], [line.holds for line in after]):
        was, now = None if a is None else before[a], None if b is None else after[b]
        kept = c.direction.of(was.holds, now.holds) if was and now else Move.UP if was else Move.DOWN
        places = was and was.written, now and now.written
        if kept is Move.DOWN:
            c.add("loosened", subject, "more is suppressed", *places)
        elif kept is Move.UP:
            c.add(
                "changed", subject, "less is suppressed: more is judged, on fewer rows, and may pass", *places
            )
        elif kept is Move.UNKNOWN:
            c.add("changed", subject, "what is suppressed changed", *places)


def compare_waivers(c: Comparison) -> None:
    for (name, _), old, new in matched(_waivers(c.old), _waivers(c.new)):
        subject = f"waiver of {name}"
        if old and new:
            move = ordered(old.until.value, new.until.value)
            if move is not Move.NONE:
                c.add(
                    effect_of(move), subject, f"it ends {'later' if move is Move.UP else 'sooner'}", old, new
                )
            elif old.because.value != new.because.value:
                c.add("noted", subject, "its reason changed", old, new)
        elif new:
            c.add("loosened", subject, f"the waiver was added: {one_line(new.because.span)}", None, new)
        else:
            c.add("tightened", subject, "the waiver was removed", old, None)


def _waivers(expander: Expander) -> dict[tuple[str, Term], tree.Waiver]:
    """By rule and condition. Of several, the one that ends last."""
    found = {}
    for waiver in sorted(expander.policy.declared(tree.Waiver), key=lambda each: str(each.until.value)):
        bound = Bound()
        expander.binders(expander.policy.rules[waiver.rule.text].binders, bound)
        found[waiver.rule.text, expander.when(waiver.when, bound)] = waiver
    return found
