"""Refuse a policy unless every file of it that is not shipped is signed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fairpolicy.api.request import Request
from fairpolicy.check.policy import Policy
from fairpolicy.core.errors import EvidenceError, UsageError

if TYPE_CHECKING:
    from fairpolicy.signing.transparency import TrustedRoot


def policy_signer(policy: Policy, request: Request) -> str | None:
    """The key's fingerprint, under `policy_key`. The bytes that are verified are those that were compiled."""
    if request.policy_key is None:
        return None
    from fairpolicy.signing.bundle import read_signature, verify
    from fairpolicy.signing.keys import load_public_key
    from fairpolicy.signing.transparency import load_trusted_root

    if request.params or request.exact_params:
        raise UsageError(
            "a signed policy runs as it was signed. Leave out --set, or fix the value in the policy."
        )
    own = [file for file in policy.files if not file.shipped]
    if not own:
        raise UsageError(
            f"{policy.package} is shipped, so the policy key has signed nothing of it. "
            f"Write a policy with `include {policy.package}`, and sign that."
        )
    key = load_public_key(request.policy_key)
    trusted: TrustedRoot | None = load_trusted_root(request.trusted_root) if request.trusted_root else None
    refusals = []
    for file in own:
        assert file.path is not None
        try:
            verify(read_signature(file.path), file.data, key, file.name, trusted)
        except EvidenceError as error:
            refusals.append(f"  {error}")
    if refusals:
        raise EvidenceError("\n".join(["the policy is not signed by the policy key:", *refusals]))
    return key.fingerprint
