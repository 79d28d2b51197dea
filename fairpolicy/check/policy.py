"""A policy that has been checked, and the stages that check it."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from fairpolicy.check.declarations import Declarations
from fairpolicy.check.declared import DeclaredTypes
from fairpolicy.check.dependencies import Dependencies
from fairpolicy.check.library import File, Library, NotFound
from fairpolicy.check.linking import Named, Scope, link
from fairpolicy.check.lowering import Lowering
from fairpolicy.check.names import Target
from fairpolicy.check.problems import Problems
from fairpolicy.check.segments import Segmenting
from fairpolicy.check.waivers import check_terms, read_keys
from fairpolicy.core.errors import EvidenceError
from fairpolicy.core.source import Diagnostic, Located, PolicyText, Span
from fairpolicy.language import ir
from fairpolicy.language.syntax import tree
from fairpolicy.language.types import Type

SchemaReader = Callable[[File], Any]  # raises EvidenceError for what is not a JSON Schema
_Node = TypeVar("_Node")


class Policy(NamedTuple):
    scope: Scope  # of the file that was named; for a test package, it holds what is tested too
    scopes: tuple[Scope, ...]  # of every file read
    references: Mapping[int, Target]  # by the id of a Name, or of the Field in `package.name`
    lowered: ir.Lowered
    dependencies: Dependencies
    segmenting: Segmenting
    types: DeclaredTypes
    schemas: Mapping[str, Any]  # by document
    files: tuple[File, ...]
    whole: bool  # False where a line or a package could not be read
    waiver_keys: Mapping[int, File] = {}  # by the id of the `@waiver_key` that names each

    @property
    def package(self) -> str:
        return self.scope.package

    @property
    def source(self) -> PolicyText:
        return self.scope.module.source

    @property
    def title(self) -> str | None:
        package = self.scope.module.package
        return next(iter(annotated(package.annotations, "title")), None) if package else None

    @property
    def version(self) -> str | None:
        return self.version_of(self.files[0])

    @property
    def caveats(self) -> tuple[str, ...]:
        packages = [member.module.package for member in self.scope.members if member.module.package]
        return tuple(
            dict.fromkeys(text for each in packages for text in annotated(each.annotations, "caveat"))
        )

    @property
    def parameters(self) -> dict[str, tree.Parameter]:
        return {each.name.text: each for each in self.declared(tree.Parameter)}

    @property
    def evidence(self) -> dict[str, tree.Evidence]:
        return {each.name.text: each for each in self.declared(tree.Evidence)}

    @property
    def inputs(self) -> dict[str, tree.Evidence]:
        """The evidence that is read from a file, because no table stands in for it."""
        return {name: each for name, each in self.evidence.items() if name not in self.scope.stand_ins}

    @property
    def views(self) -> dict[str, tree.View]:
        return {each.name.text: each for each in self.declared(tree.View)}

    @property
    def rules(self) -> dict[str, tree.Rule]:
        return self.scope.rules

    @property
    def outputs(self) -> dict[str, tree.Output]:
        return self.scope.outputs

    @property
    def fixed(self) -> dict[str, tree.Local]:
        """The parameters that an include fixes."""
        return self.scope.fixed

    @property
    def sha256(self) -> str:
        digests = [[file.name, hashlib.sha256(file.data).hexdigest()] for file in self.files]
        return hashlib.sha256(json.dumps(digests, separators=(",", ":")).encode()).hexdigest()

    def version_of(self, file: File) -> str | None:
        """Its `@version`, or else that of its bundle."""
        modules = (each.module for each in self.scopes if each.module.source.data is file.data)
        stated = (
            text
            for each in modules
            if each.package
            for text in annotated(each.package.annotations, "version")
        )
        return next(stated, file.origin.version if file.origin else None)

    def declared(self, kind: type[_Node]) -> list[_Node]:
        """Its own declarations of one kind, after those it includes."""
        return [
            each
            for member in self.scope.members
            for each in member.module.declarations
            if isinstance(each, kind)
        ]

    def home(self, declaration: Located) -> Scope:
        """That of the file which declares it."""
        return next(each for each in self.scopes if each.module.source is declaration.span.source)

    def type_of(self, declaration: Named) -> Type:
        return self.types.value(declaration)


class Analysis(NamedTuple):
    policy: Policy  # only for looking things up, unless there are no diagnostics
    diagnostics: list[Diagnostic]


def annotated(annotations: tuple[tree.Annotation, ...], name: str) -> tuple[str, ...]:
    return tuple(each.text for each in annotations if each.name.text == name)


def analyse(
    source: PolicyText,
    library: Library,
    read_schema: SchemaReader,
    *,
    as_library: bool = False,
    trust_shipped: bool = False,
    trust_included: bool = False,
) -> Analysis:
    """Check a file and all it reads. `as_library` accepts one that holds only definitions.

    `trust_shipped` leaves out the types and cycles of a policy that is itself shipped: the tests check those.
    `trust_included` does so for all other files: they were checked, and this one only gives them a table.
    """
    linker, scope = link(source, library)
    problems, later = linker.problems, Problems()
    scopes = tuple(linker.scopes)
    lowering = Lowering(scopes, library, later)
    for each in scopes:
        lowering.lower(each)
    dependencies = Dependencies(scope, lowering.references, later)
    schemas: dict[str, Any] = {}
    files = [
        File(s.name, s.data, s.shipped, s.path, s.origin) for s in (each.module.source for each in scopes)
    ]
    types = DeclaredTypes(lowering.references, lowering.lowered, schemas, later)
    segmenting = Segmenting(scope, scopes, lowering.lowered, dependencies)
    policy = Policy(
        scope,
        scopes,
        lowering.references,
        lowering.lowered,
        dependencies,
        segmenting,
        types,
        schemas,
        (),
        linker.whole,
    )
    for evidence in policy.evidence.values():
        _read_schemas(evidence, library, read_schema, schemas, files, later)
    keys = read_keys(scope, library, later)
    files += keys.values()
    if not (trust_shipped and source.shipped):
        check_terms(scope, dependencies, later)
        doubted = (scope,) if trust_included else scopes
        declarations = [each for linked in doubted for each in linked.module.declarations]
        _check_declarations(policy, doubted, dependencies.check_cycles(declarations), later)
    policy = policy._replace(files=_named_apart(files, scope, later), waiver_keys=keys)
    if linker.whole:
        _check_has_rules(policy, as_library, later)
    problems.extend(each for each in later.found if linker.whole or _stands(each, problems))
    return Analysis(policy, problems.in_order())


def _named_apart(files: list[File], scope: Scope, problems: Problems) -> tuple[File, ...]:
    """Results and packs know a file by its name, and files from several folders may have the same."""
    found: dict[tuple[str, bool], File] = {}
    for file in files:
        earlier = found.setdefault((file.name, file.shipped), file)
        if earlier.data != file.data and scope.module.package:
            message = f"the policy reads two files called {file.name}: {earlier.path} and {file.path}"
            problems.add("repeated-name", scope.module.package.name, message, "Rename one of the files.")
    return tuple(found.values())


def _read_schemas(
    evidence: tree.Evidence,
    library: Library,
    read: SchemaReader,
    schemas: dict[str, Any],
    files: list[File],
    problems: Problems,
) -> None:
    for clause in evidence.clauses:
        if clause.keyword != "schema" or evidence.kind != "document":
            continue
        try:
            if not isinstance(clause.value, tree.Constant):
                raise NotFound(
                    "a schema is read with the policy", 'Write its path out: `schema "plan.schema.json"`.'
                )
            files.append(library.attachment(evidence.span.source, str(clause.value.value), "schema"))
            schemas[evidence.name.text] = read(files[-1])
        except NotFound as missing:
            problems.add("schema", clause, missing.message, missing.remedy)
        except EvidenceError as error:
            problems.add("schema", clause, str(error), "Mend the schema.")


def _check_declarations(
    policy: Policy, doubted: tuple[Scope, ...], tangled: set[int], problems: Problems
) -> None:
    checks = Declarations(policy.references, policy.lowered, policy.types, policy.segmenting, problems)
    for scope in policy.scopes:
        held = scope in policy.scope.members
        # What a policy uses of a shipped library is checked at each call; the rest has its own tests.
        if scope.module.source.shipped and not held:
            continue
        for declaration in filter(None, (scope.module.package, *scope.module.declarations)):
            # What rests on a cycle has no type. A test can read any output without naming it.
            if id(declaration) in tangled or (tangled and isinstance(declaration, tree.Test)):
                continue
            try:
                if scope in doubted:
                    checks.check(declaration, scope)
            except RecursionError:
                problems.add(
                    "limit",
                    declaration,
                    "this rests on too long a chain of definitions",
                    "Shorten the chain.",
                )
            if held and not isinstance(declaration, tree.Package):
                if scope in doubted:
                    policy.dependencies.check_reads(declaration)
                policy.segmenting.check(declaration, problems)


def _check_has_rules(policy: Policy, as_library: bool, problems: Problems) -> None:
    is_library = as_library and (policy.scope.tested or not (policy.evidence or policy.outputs))
    if not policy.rules and not is_library:
        package = policy.scope.module.package
        span = package.name.span if package else Span(policy.source, 0, 0)
        remedy = "Add an invariant, a coverage rule or a threshold, or include a policy that has some."
        problems.extend(
            [Diagnostic("no-rules", "this policy has no rules, so it would pass unchecked", span, remedy)]
        )


def _stands(diagnostic: Diagnostic, earlier: Problems) -> bool:
    """Whether a mistake is one of its own, and not the echo of a line or a package that could not be read."""
    if diagnostic.kind in ("empty-rule", "clause", "test"):
        return False
    if not diagnostic.kind.startswith("unknown-"):
        return True
    if any(each.kind == "import" for each in earlier.found):
        return False
    words = {
        word
        for each in earlier.found
        for word in re.findall(r"\w+", each.span.source.line_text(each.span.line))
    }
    mentioned = re.findall(r'"(\w+)"', diagnostic.message) or re.findall(r"\w+", diagnostic.span.text)[:1]
    return words.isdisjoint(mentioned)
