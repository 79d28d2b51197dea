"""The control's own result, copied out of a trace. Nothing is decided here."""

from __future__ import annotations

import json
from datetime import datetime

from fairpolicy.core.status import Status
from fairpolicy.result.model import Result, RuleResult

_OUTPUTS = (
    "plan_id",
    "plan_version",
    "boundary_sha256",
    "source_dataset_sha256",
    "expected_row_ids_sha256",
    "release_readback_sha256",
    "row_count",
)
_DIGESTS = {
    "fairness_plan_sha256": "plan",
    "population_manifest_sha256": "primary_manifest",
    "replay_manifest_sha256": "replay_manifest",
}


def summary(result: Result) -> bytes:
    """In the control's canonical form: sorted keys, no spaces, ASCII, one final line end."""
    digests = {item.name: item.sha256 for item in result.inputs}
    decided = {rule.name: rule.status for rule in result.rules if rule.status in (Status.PASS, Status.FAIL)}
    metrics = {
        name: value for name, value in (result.outputs.get("metrics") or {}).items() if name in decided
    }
    exceeded = [f"threshold_exceeded:{name}" for name in metrics if decided[name] is Status.FAIL]
    fields = {
        "schema_version": "aidefend.fairness_evaluation.v2",
        "control": "AID-M-007.003",
        **{name: result.outputs.get(name) for name in _OUTPUTS},
        **{field: digests.get(name) for field, name in _DIGESTS.items()},
        "group_counts": result.outputs.get("group_counts") or {},
        "metrics": {name: None if value is None else float(value) for name, value in metrics.items()},
        "outcome": result.outcome,
        "reasons": _faults(result) + exceeded,
        "generated_at": _with_offset(result.evaluated_at),
        "expires_at": result.expires_at and _with_offset(result.expires_at),
    }
    return json.dumps(fields, sort_keys=True, separators=(",", ":"), allow_nan=False).encode() + b"\n"


def _faults(result: Result) -> list[str]:
    """Errors, then missing data. A blocked rule only echoes one of those."""
    return [
        _reason(rule)
        for status in (Status.ERROR, Status.INSUFFICIENT_DATA)
        for rule in result.rules
        if rule.status is status
    ]


def _reason(rule: RuleResult) -> str:
    which = ", ".join(rule.instance.values())
    # "10 is below 20" needs its condition beside it. A file's reason names the file already.
    conditions = "; ".join(
        " ".join(line.text.split())
        for line in rule.lines
        if line.status.blocks and line.kind != "clause" and not line.because
    )
    name = f"{rule.name} [{which}]" if which else rule.name
    return f"{name}: {rule.reason} ({conditions})" if conditions else f"{name}: {rule.reason}"


def _with_offset(time: str) -> str:
    return datetime.fromisoformat(time).isoformat()
