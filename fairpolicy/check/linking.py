"""Follow imports and includes, and give each file its namespaces."""

from __future__ import annotations

from typing import TypeAlias, TypeVar

from fairpolicy.check.library import Library, NotFound
from fairpolicy.check.problems import Problems
from fairpolicy.core import limits
from fairpolicy.core.source import Source
from fairpolicy.core.text import suggest
from fairpolicy.syntax import tree
from fairpolicy.syntax.parser import parse

Named: TypeAlias = tree.Parameter | tree.Definition | tree.Evidence
_Declared = TypeVar("_Declared", Named, tree.Function, tree.Rule, tree.Output)


class Scope:
    """What one file can name. An include merges the other file's own names into it."""

    def __init__(self, module: tree.Module) -> None:
        self.module = module
        self.package = module.package.name.text if module.package else ""
        self.values: dict[str, Named] = {}
        self.functions: dict[str, tree.Function] = {}
        self.rules: dict[str, tree.Rule] = {}
        self.outputs: dict[str, tree.Output] = {}
        self.packages: dict[str, Scope] = {}
        self.members: list[Scope] = []  # the files whose evidence and rules it holds, itself last
        self.fixed: dict[str, tree.Local] = {}
        self.tested: Scope | None = None

    def holds(self, declaration: Named | tree.Function) -> bool:
        """False for what it only imports."""
        return any(member.module.source is declaration.span.source for member in self.members)


class Linker:
    def __init__(self, library: Library, problems: Problems) -> None:
        self._library = library
        self._problems = problems
        self._open: list[str] = []
        self.scopes: dict[str, Scope] = {}
        self.whole = True  # False when a file or a declaration is missing, so that names may be too

    def link(self, source: Source) -> Scope:
        module, diagnostics = parse(source)
        self._problems.extend(diagnostics)
        self.whole &= not diagnostics
        scope = Scope(module)
        if module.package and not source.shipped and self._library.shipped_source(scope.package):
            self._problems.add(
                "shadowed-package",
                module.package.name,
                f"{scope.package} is a shipped package",
                f"Rename this one. To build on the shipped one, write `include {scope.package}`.",
            )
        self.scopes[scope.package] = scope
        self._open.append(scope.package)
        for declaration in module.declarations:
            self._declare(scope, declaration)
        self._open.pop()
        scope.members.append(scope)
        return scope

    def _declare(self, scope: Scope, declaration: tree.Declaration) -> None:
        match declaration:
            case tree.Import() if other := self._follow(declaration.package):
                self._import(scope, declaration, other)
            case tree.Include() if other := self._follow(declaration.package):
                self._include(scope, declaration, other)
            case tree.Parameter() | tree.Definition() | tree.Evidence():
                self._add(scope.values, declaration, declaration.name, "value")
            case tree.Function():
                self._add(scope.functions, declaration, declaration.name, "function")
            case tree.Rule():
                self._add(scope.rules, declaration, declaration.name, "rule")
            case tree.Output():
                self._add(scope.outputs, declaration, declaration.name, "output")

    def _add(self, names: dict[str, _Declared], declaration: _Declared, at: tree.Name, noun: str) -> None:
        name = declaration.name.text
        earlier = names.setdefault(name, declaration)
        if earlier is not declaration:
            self._problems.repeated(at, f"{noun} named {name}", earlier.name.span)

    def _follow(self, package: tree.Name) -> Scope | None:
        try:
            if package.text in self._open:
                circle = " -> ".join([*self._open[self._open.index(package.text) :], package.text])
                raise NotFound(
                    f"packages import each other: {circle}", "Move what they share to a third package."
                )
            if package.text in self.scopes:
                return self.scopes[package.text]
            if len(self.scopes) >= limits.POLICY_FILES:
                raise NotFound(
                    f"the policy reads more than {limits.POLICY_FILES} files", "Merge some packages."
                )
            return self.link(self._library.find(package.text))
        except NotFound as missing:
            self._problems.add("import", package, missing.message, missing.remedy)
            self.whole = False
            return None

    def _import(self, scope: Scope, declaration: tree.Import, other: Scope) -> None:
        if scope.package == f"{other.package}_test":
            self._merge(scope, other, declaration.package, everything=True)
            scope.tested = other
            scope.packages.pop(other.package.rpartition(".")[2], None)
        if declaration.names is None:
            alias = other.package.rpartition(".")[2]
            # A test names what it tests directly, so the alias may stay with that package's own import.
            if scope.packages.setdefault(alias, other) is not other and other is not scope.tested:
                self._problems.add(
                    "repeated-name",
                    declaration.package,
                    f"another imported package is also called {alias}",
                    f"Import the names you need: `import {other.package} {{ name }}`.",
                )
        for name in declaration.names or ():
            value, function = exported(other, name.text)
            if value is not None:
                self._add(scope.values, value, name, "value")
            if function is not None:
                self._add(scope.functions, function, name, "function")
            if value is None and function is None:
                report_unexported(self._problems, other, name)
                self.whole = False

    def _include(self, scope: Scope, declaration: tree.Include, other: Scope) -> None:
        self._merge(scope, other, declaration.package, everything=False)
        parameters = [
            name
            for name, value in other.values.items()
            if isinstance(value, tree.Parameter) and other.holds(value)
        ]
        for setting in declaration.fixed:
            if setting.name.text in parameters:
                self._fix(scope, setting, setting.name)
            else:
                self._problems.add(
                    "unknown-name",
                    setting.name,
                    f"{other.package} has no parameter {setting.name.text}",
                    suggest(setting.name.text, parameters),
                )

    def _fix(self, scope: Scope, setting: tree.Local, at: tree.Name) -> None:
        earlier = scope.fixed.setdefault(setting.name.text, setting)
        if earlier is not setting:
            self._problems.add(
                "fixed-twice",
                at,
                f"{setting.name.text} is already fixed, at {earlier.span.place}",
                "A parameter can be fixed once. Remove this setting.",
            )

    def _merge(self, scope: Scope, other: Scope, at: tree.Name, everything: bool) -> None:
        for value in other.values.values():
            if everything or other.holds(value):
                self._add(scope.values, value, at, "value")
        for function in other.functions.values():
            if everything or other.holds(function):
                self._add(scope.functions, function, at, "function")
        for rule in other.rules.values():
            self._add(scope.rules, rule, at, "rule")
        for output in other.outputs.values():
            self._add(scope.outputs, output, at, "output")
        for setting in other.fixed.values():
            self._fix(scope, setting, at)
        if everything:
            scope.packages = other.packages | scope.packages
        scope.members += [member for member in other.members if member not in scope.members]


def exported(scope: Scope, name: str) -> tuple[Named | None, tree.Function | None]:
    """The value and the function of that name that an import brings."""
    value, function = scope.values.get(name), scope.functions.get(name)
    return (
        value if value is not None and scope.holds(value) and not isinstance(value, tree.Evidence) else None,
        function if function is not None and scope.holds(function) else None,
    )


def report_unexported(problems: Problems, scope: Scope, name: tree.Name) -> None:
    if name.text in scope.rules or isinstance(scope.values.get(name.text), tree.Evidence):
        remedy = (
            f"An import brings definitions only. For rules and evidence, write `include {scope.package}`."
        )
    else:
        known = [other for other in (*scope.values, *scope.functions) if any(exported(scope, other))]
        remedy = suggest(name.text, known)
    problems.add("unknown-name", name, f"{scope.package} has no definition {name.text}", remedy)
