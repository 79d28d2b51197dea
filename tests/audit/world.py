"""One small signed release with synthetic rows, for tests to break one thing in."""

import hashlib
import json
import zipfile
from dataclasses import replace

from fairpolicy.result.serial import from_bytes, to_bytes
from fairpolicy.signing.bundle import write_signed
from fairpolicy.signing.keys import load_private_key, write_key_pair
from tests.support import cli, write

POLICY = """\
@title("Loan model release")
@caveat("The rows are synthetic.")
package loans.release

import loans.limits { smallest_group }
import std.metrics { selection_rate }

param max_gap: number := 15%

document plan from "plan.json" {
    schema "schemas/plan.json"
    signed_by "keys/owner.pub"
}

file candidate from "model.bin"

table applicants from "data/applicants.csv" {
    sha256 plan.applicants_sha256
    key id
    sex: text
    prediction: binary from "approved"
}

invariant planned {
    plan.rows >= 2 * smallest_group
}

coverage enough for g in groups(applicants, "sex") {
    count(g) >= smallest_group
}

threshold parity needs enough {
    gap(selection_rate(g) for g in groups(applicants, "sex")) <= max_gap
}

output planned_rows := plan.rows

output approval := {name(g): selection_rate(g) for g in groups(applicants, "sex")}
"""
LIMITS = "package loans.limits\n\nsmallest_group := 10\n"
SCHEMA = {
    "type": "object",
    "required": ["rows", "applicants_sha256"],
    "properties": {"rows": {"type": "integer"}, "applicants_sha256": {"type": "string"}},
}
MODEL = b"synthetic weights\n"


def rows(women_approved=10):
    """Of 20 women and 20 men, 12 men are approved."""
    groups = (("female", women_approved), ("male", 12))
    lines = [
        f"{sex[0]}{n},{sex},{int(n < approved)},private-{n}" for sex, approved in groups for n in range(20)
    ]
    return "\n".join(["id,sex,approved,remark", *lines]) + "\n"


def build(folder, table=None):
    table = table or rows()
    files = {"release.fair": POLICY, "limits.fair": LIMITS, "schemas/plan.json": json.dumps(SCHEMA)}
    write(folder, {**files, "data/applicants.csv": table, "model.bin": MODEL})
    plan = {"rows": 40, "applicants_sha256": hashlib.sha256(table.encode()).hexdigest()}
    write_signed(folder / "plan.json", json.dumps(plan).encode(), write_key_pair(folder / "keys" / "owner"))
    write_key_pair(folder / "signer")
    return folder


def evaluate(folder, *options):
    return cli(
        "eval", "release.fair", "--out", "result.json", "--sign-key", "signer.key", *options, cwd=folder
    )


def stored(folder):
    return from_bytes((folder / "result.json").read_bytes(), "result.json")


def sign_again(folder, **changes):
    """What someone who holds the signing key can do to a result."""
    data = to_bytes(replace(stored(folder), **changes))
    write_signed(folder / "result.json", data, load_private_key(folder / "signer.key"))


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(path, content, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, data in content.items():
            archive.writestr(name, data)
    return path
