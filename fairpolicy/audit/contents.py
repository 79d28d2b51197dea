"""What a pack holds, `fairpolicy.pack.v1`. The signed result decides every member's name and digest."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Mapping
from pathlib import PureWindowsPath
from typing import Literal, NamedTuple

from fairpolicy.audit.archive import is_contained
from fairpolicy.core.errors import EvidenceError
from fairpolicy.core.text import quoted
from fairpolicy.result.model import Input, PolicyFile, Result

SCHEMA_VERSION = "fairpolicy.pack.v1"
INDEX = "pack.json"
RESULT = "result.json"
SIGNATURE = "result.sig"
ROOT, KEYS, SHIPPED = "evidence", "keys", "shipped"


class Member(NamedTuple):
    name: str
    sha256: str
    role: Literal["policy", "shipped", "evidence", "bundle", "key"]
    recorded: str  # its path or name in the result
    evidence: str = ""  # that it belongs to


def file_name(path: str) -> str:
    return PureWindowsPath(path).name


def policy_member(file: PolicyFile) -> str:
    return f"{SHIPPED if file.shipped else 'policy'}/{file.name}"


def evidence_member(item: Input, path: str | None = None) -> str:
    """Files keep their place under the root, so that the policy's own paths find them."""
    path = path or item.path or item.name
    return f"{ROOT}/{path}" if is_contained(path) else f"supplied/{item.name}/{file_name(path)}"


def keys_apart(result: Result) -> bool:
    """Whether some key's path leaves the root, which only --keys allows."""
    return not all(is_contained(item.signature.key_path) for item in result.inputs if item.signature)


def _members(result: Result, withheld: Collection[str]) -> Iterator[Member]:
    for file in result.policy.files:
        yield Member(policy_member(file), file.sha256, "shipped" if file.shipped else "policy", file.name)
    apart = keys_apart(result)
    for item in result.inputs:
        if item.name not in withheld:
            yield Member(evidence_member(item), item.sha256, "evidence", item.path or "", item.name)
        if signature := item.signature:
            yield Member(
                evidence_member(item, signature.path), signature.sha256, "bundle", signature.path, item.name
            )
            key = f"{KEYS}/{file_name(signature.key_path)}" if apart else f"{ROOT}/{signature.key_path}"
            yield Member(key, signature.key_sha256, "key", signature.key_path, item.name)


def members(result: Result, withheld: Collection[str]) -> dict[str, Member]:
    found: dict[str, Member] = {}
    for member in _members(result, withheld):
        if not is_contained(member.name):
            raise EvidenceError(
                f"{quoted(member.recorded)} cannot be a name in a pack. Rename it, and evaluate again."
            )
        if found.setdefault(member.name, member).sha256 != member.sha256:
            raise EvidenceError(
                f"the result reads two different files as {member.recorded}. Rename one of them."
            )
    return found


def index(digests: Mapping[str, str], withheld: Collection[str]) -> bytes:
    fields = {
        "schema_version": SCHEMA_VERSION,
        "withheld": sorted(withheld),
        "members": dict(sorted(digests.items())),
    }
    return json.dumps(fields, indent=1).encode() + b"\n"
