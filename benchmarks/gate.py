"""The signed release gate."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.data import MILLION, PLAIN_KEY, export, people
from benchmarks.timing import Row, fairpolicy, faster, larger, peak, python, run, side_by_side, slower

CONFORMANCE = Path(__file__).resolve().parents[2] / "shared" / "conformance"
BARE_START = (
    "import cryptography.hazmat.primitives.asymmetric.ec, duckdb, jsonschema, lark, rich.console;"
    "duckdb.execute('SELECT 1').fetchall()"
)
SIGNERS = {
    "safety-policy": "owner",
    "fairness-policy": "owner",
    "deployment-verifier": "owner",
    "fairness-generator": "primary",
    "fairness-generator-execution": "primary",
    "fairness-replay": "replay",
    "fairness-replay-execution": "replay",
}


def release(
    root: Path, rows: int, key: str = PLAIN_KEY, options: str = "HEADER", wrong_row: int = -1
) -> Path:
    """A signed release whose three files are each in another order."""

    def do(line: str) -> None:
        run(fairpolicy(root, *line.split()))

    last_columns = {
        "source": "income",
        "primary": "prediction",
        "replay": f"CASE WHEN i = {wrong_row} THEN 1 - prediction ELSE prediction END AS prediction",
    }
    for name, column in last_columns.items():
        select = (
            f"SELECT row_id, sex, label, {column} FROM {people(rows, key)} ORDER BY hash(row_id || '{name}')"
        )
        export(root / f"fairness/{name}.csv", select, options)
    if not (root / "keys").exists():
        (root / "keys").mkdir()
        for holder in set(SIGNERS.values()):
            do(f"keygen {holder}")
        for name, holder in SIGNERS.items():
            shutil.copy(root / f"{holder}.pub", root / f"keys/{name}.pub")
    (root / "stand-in.json").write_text("{}")
    do("evidence boundary --id b --version 1 --inventory stand-in.json --flow f --sign-key owner.key")
    do(
        "evidence plan --id p --version 1 --source fairness/source.csv --by sex --label label "
        "--prediction prediction --maximum demographic_parity_difference=20% "
        "--maximum equalized_odds_difference=20% --sign-key owner.key"
    )
    do("evidence readback --candidate stand-in.json --sign-key owner.key")
    now = datetime.now(UTC).isoformat()
    for role in ("primary", "replay"):
        do(
            f"evidence score --role {role} --identity {role} --candidate stand-in.json --code stand-in.json "
            f"--population fairness/{role}.csv --started {now} --finished {now} --sign-key {role}.key"
        )
    return root


def against_the_script(folder: Path) -> Iterator[Row]:
    """Only where the conformance suite, which runs the control's published script, is beside the checkout."""
    if CONFORMANCE.is_dir():
        root = folder / "published"
        run(python(folder, str(CONFORMANCE / "release.py"), str(root), str(MILLION)))
        ours, script = side_by_side(
            fairpolicy(root, "gate"), python(root, str(CONFORMANCE / "reference.py")), seconds=120
        )
        yield faster("gate, 1M rows", ours, script, 10, "the published script")
        yield larger("gate, 1M rows", ours, script, 1 / 3, "the published script")


def other_keys_and_faults(folder: Path) -> Iterator[Row]:
    kinds = {
        "UUID keys": release(folder / "uuid", MILLION, "md5(i::VARCHAR)::UUID::VARCHAR"),
        "quoted cells": release(folder / "quoted", MILLION, options="HEADER, FORCE_QUOTE *"),
        "non-ASCII keys": release(folder / "accents", MILLION, "printf('dossié-%07d', i)"),
    }
    faulty = release(folder / "faulty", MILLION, wrong_row=654321)
    plain, failing, *others = side_by_side(
        fairpolicy(release(folder / "plain", MILLION), "gate"),
        fairpolicy(faulty, "gate", code=3, prints="app-0000654321"),
        *(fairpolicy(root, "gate") for root in kinds.values()),
    )
    for kind, cost in zip(kinds, others, strict=True):
        yield slower(f"gate, 1M rows, {kind}", cost, plain, 2, "plain ones")
    yield slower("gate that fails on one row of 1M, and names it", failing, plain, 1.5, "a pass")


def ten_million(folder: Path) -> Iterator[Row]:
    large = release(folder / "large", 10 * MILLION)
    one, ten, limited = side_by_side(
        fairpolicy(release(folder / "plain", MILLION), "gate"),
        fairpolicy(large, "gate"),
        fairpolicy(large, "gate", "--memory-limit", "1GB"),
    )
    yield slower("gate, 10M rows", ten, one, 11, "1M rows")
    yield peak(f"gate, 10M rows, `--memory-limit 1GB` ({limited.seconds:.1f} s)", limited, 1500)


def start_up(folder: Path) -> Iterator[Row]:
    gate, bare, check, imports = side_by_side(
        fairpolicy(release(folder / "small", 400), "gate"),
        python(folder, "-c", BARE_START),
        fairpolicy(folder, "check", "aidefend.gate"),
        python(folder, "-c", "import lark, jsonschema"),
    )
    yield slower("gate, 400 rows", gate, bare, 1.5, "importing the dependencies and one query")
    yield slower("`check aidefend.gate`", check, imports, 3, "importing lark and jsonschema")
