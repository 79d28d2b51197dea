"""`eval --policy-key`."""

import pytest

from tests.support import cli, write

FILES = {
    "team.fair": (
        "package team\nimport helpers { one }\nimport std.metrics\ninclude base\ninvariant own { one == 1 }\n"
    ),
    "base.fair": 'package base\nparam n: number := 1\ndocument d from "d.json" { schema "s.json" }\n'
    "threshold t { n == 1 }\n",
    "helpers.fair": "package helpers\none := 1\n",
    "s.json": '{"type": "object"}',
}


@pytest.fixture
def signed(tmp_path):
    write(tmp_path, FILES | {"d.json": "{}"})
    for name in ("owner", "other"):
        assert cli("keygen", name, cwd=tmp_path).code == 0
    for name in FILES:
        assert cli("sign", name, "--key", "owner.key", cwd=tmp_path).code == 0
    return lambda *more, policy="team.fair", key="owner.pub": cli(
        "eval", policy, "--policy-key", key, "--format", "json", *more, cwd=tmp_path
    )


def test_a_signed_policy_runs_and_the_result_names_the_key(signed):
    done = signed()
    assert (done.code, len(done.json["policy"]["signer"])) == (0, 64)


@pytest.mark.parametrize("name", FILES)
def test_each_file_must_be_as_it_was_signed(signed, tmp_path, name):
    write(tmp_path, {name: FILES[name] + "\n"})
    done = signed()
    assert (done.code, done.out, name in done.err) == (4, "", True)


def test_a_missing_signature_or_another_key_is_refused(signed, tmp_path):
    assert signed(key="other.pub").code == 4
    (tmp_path / "helpers.sig").unlink()
    assert "helpers" in signed().err


def test_set_and_a_bare_shipped_policy_are_refused(signed):
    assert (signed("--set", "n=1").code, signed(policy="ci.wilson").code) == (2, 2)
