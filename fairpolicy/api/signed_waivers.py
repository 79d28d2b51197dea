"""What the signature of a waiver covers, and whether it is by a key that the rule names."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import TYPE_CHECKING

from fairpolicy.check.policy import Policy, annotated
from fairpolicy.check.waivers import SIGNATURE, approvers
from fairpolicy.core.errors import EvidenceError, PolicyError
from fairpolicy.core.source import Diagnostic, PolicyText
from fairpolicy.language.syntax import lexer, tree

if TYPE_CHECKING:
    from fairpolicy.signing.keys import PublicKey

STATEMENT_VERSION = "fairpolicy.waiver.v1"


def statement(policy: Policy, waiver: tree.Waiver) -> bytes:
    """It names the team's package, so that one team's approval is no other's. Layout is no part of it."""
    rule = policy.rules[waiver.rule.text]
    home = policy.home(rule)
    fields = {
        "schema_version": STATEMENT_VERSION,
        "policy": approved_package(policy),
        "package": home.package,
        "rule": rule.name.text,
        "when": waiver.when and _words(waiver.when.span.text),
        "until": waiver.until.value,
        "because": waiver.because.value,
    }
    return json.dumps(fields, sort_keys=True, separators=(",", ":")).encode()


def approved_package(policy: Policy) -> str:
    """A test, or the policy that options write, stands for the package that it was made around."""
    package = (policy.scope.tested or policy.scope).package
    return package.removeprefix("shaped.")


def _words(text: str) -> list[str]:
    tokens = [each for each in lexer.tokenize(PolicyText("", text)).tokens if each.kind != lexer.NEWLINE]
    # The formatter adds and removes the comma before a closing bracket.
    return [
        token.text
        for token, after in pairwise(tokens)
        if not (token.kind == "," and after.kind in lexer.CLOSERS.values())
    ]


def public_key(policy: Policy, named: tree.Annotation) -> PublicKey:
    from fairpolicy.signing.keys import parse_public_key

    file = policy.waiver_keys[id(named)]
    try:
        return parse_public_key(file.data, file.name)
    except EvidenceError as error:
        message, _, remedy = str(error).partition(". ")
        raise PolicyError([Diagnostic("annotation", message, named.span, remedy)]) from None


def has_signed(key: PublicKey, signature: str, data: bytes) -> bool:
    from fairpolicy.signing.content import Content
    from fairpolicy.signing.encoding import from_base64

    with suppress(ValueError):
        return key.signed(from_base64(signature), Content(data))
    return False


def signers(policy: Policy, waiver: tree.Waiver) -> Iterator[PublicKey | None]:
    """For each party that must approve the waiver, the key that did."""
    signatures = annotated(waiver.annotations, SIGNATURE)
    for named in approvers(policy.scope, waiver):
        keys, data = [public_key(policy, each) for each in named], statement(policy, waiver)
        yield next((key for key in keys if any(has_signed(key, each, data) for each in signatures)), None)


def waiver_signers(policy: Policy) -> dict[int, str]:
    """By the id of each waiver that has every signature it needs, the fingerprint of the first key."""
    found = ((waiver, list(signers(policy, waiver))) for waiver in policy.declared(tree.Waiver))
    return {id(waiver): keys[0].fingerprint for waiver, keys in found if keys and keys[0] and all(keys)}
