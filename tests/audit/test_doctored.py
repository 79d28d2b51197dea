"""The holder of the signing key leaves every status true, and changes what a reader would see."""

import hashlib
import json

import pytest

from tests.audit import world
from tests.audit.test_pack import packed_and_replayed, replay
from tests.support import cli


def doctor(folder, change, **fields):
    path = folder / "result.json"
    plain = json.loads(path.read_bytes())
    change(plain, plain["rules"][-1])
    path.write_text(json.dumps(plain))
    world.sign_again(folder, **fields)


def gap(rule):
    return rule["lines"][0]["operands"][0]


CHANGES = {
    "operands[0].shown": lambda _, rule: gap(rule).update(shown="0.1%"),
    "groups[1].name": lambda _, rule: gap(rule)["groups"].pop(),
    "lines[0].text": lambda _, rule: rule["lines"].clear(),
    "comparisons[0].operator": lambda _, rule: rule["lines"][0]["comparisons"][0].update(operator=">="),
    "reason": lambda _, rule: rule.update(reason="0.1% is below 1.0%"),
    "title": lambda _, rule: rule.update(title="Approved by the regulator"),
    "policy.title": lambda whole, _: whole["policy"].update(title="Another policy"),
    "inputs.candidate.bound_by[0]": lambda whole, _: whole["inputs"][1].update(bound_by=["plan"]),
}


@pytest.mark.parametrize("field", CHANGES)
def test_a_doctored_account_is_different(release, field):
    doctor(release, CHANGES[field])
    run = packed_and_replayed(release)
    assert (run.code, run.json["finding"]) == (1, "DIFFERENT")
    assert f'{field}"' in json.dumps(run.json["differences"])


def test_claiming_another_release_does_not_hide_it(release):
    def change(whole, rule):
        gap(rule).update(shown="0.1%")
        whole["queries"][-1] = "SELECT 'an earlier engine'"

    doctor(release, change, engine_version="0.9.0")
    run = packed_and_replayed(release)
    [moved] = run.json["reworded"]["rules"][0]["values"]
    assert (run.code, moved["before"]["shown"], moved["after"]["shown"]) == (0, "0.1%", "10.0%")
    text = " ".join(replay(release).out.split())
    for said in ("in its values only", "0.1% 10.0%", "not the SQL that ran", "the signer's account"):
        assert said in text

    assert replay(release, "--report", "audit.txt", "--verbose").code == 0
    report = (release / "audit.txt").read_text()
    assert "10.0%" in report
    assert not any(text in report for text in ("0.1%", "an earlier engine", "--now"))


@pytest.mark.parametrize(("version", "code"), [({}, 1), ({"engine_version": "0.9.0"}, 0)])
def test_a_changed_shipped_policy_is_named(release, monkeypatch, tmp_path, version, code):
    world.sign_again(release, **version)
    assert packed_and_replayed(release).code == 0
    (tmp_path / "std").mkdir()
    (tmp_path / "std/metrics.fair").write_bytes(b"stricter")
    monkeypatch.setattr("fairpolicy.audit.replay.POLICIES", tmp_path)
    run = replay(release)
    assert run.code == code
    assert "The pack's std/metrics.fair ran, and is not what this fairpolicy ships" in run.out
    assert hashlib.sha256(b"stricter").hexdigest()[:12] in run.out


def test_no_report_is_made_of_what_was_not_recomputed(release):
    assert replay(release, "--report", "audit.html").code == 0 and (release / "audit.html").exists()
    assert cli("pack", "result.json", "--out", "pack.zip", "--digests-only", cwd=release).code == 0
    run = replay(release, "--report", "audit.html")
    assert (run.code, (release / "audit.html").exists()) == (3, False)
    assert "No report was written" in run.out
    assert "would be lost" in replay(release, "--report", "html=pack.zip").err


def test_other_rows_than_the_policy_names_are_pointed_out(release):
    (release / "other.csv").write_text(world.rows())
    assert world.evaluate(release, "--input", "applicants=other.csv").code == 0
    assert "applicants (other.csv), in place of" in json.dumps(packed_and_replayed(release).json["notes"])
    run = cli("admit", "result.json", "--key", "signer.pub", "--policy", "release.fair", cwd=release)
    assert "with --input for applicants" in " ".join(run.out.split())
