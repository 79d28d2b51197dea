"""Realistic mistakes, each with all that `check` says of it. UPDATE_SNAPSHOTS=1 rewrites the messages."""

import os
import re
from pathlib import Path

import pytest

from tests.support import cli, write

CORPUS = Path(__file__).with_name("mistakes.txt")
SOUND = """\
package probe
import std.metrics { selection_rate }
table t from "t.csv" {
    sex: one_of("female", "male")
    prediction: binary
}
coverage enough_rows { count(t) >= 30 }
threshold parity needs enough_rows { selection_rate(t) >= 1% }
"""


def cases():
    found = {}
    for case in re.split(r"^=== ", CORPUS.read_text(encoding="utf-8"), flags=re.M)[1:]:
        title, _, rest = case.partition("\n")
        text, _, messages = rest.partition("---\n")
        found[title] = text, messages.strip()
    return found


def checked(text, folder):
    return cli("check", "probe.fair", cwd=write(folder, {"probe.fair": SOUND + text}))


def test_the_policy_around_the_mistakes_is_sound(tmp_path):
    assert checked("", tmp_path) == (0, "Checked 1 file: no problems.\n", "")
    assert len(cases()) >= 40


@pytest.mark.parametrize("title", cases())
def test_message(title, tmp_path):
    corpus = cases()
    text, expected = corpus[title]
    run = checked(text, tmp_path)
    messages = run.out.rpartition("Checked")[0].strip()
    if os.environ.get("UPDATE_SNAPSHOTS"):
        corpus[title] = text, (expected := messages)
        written = (f"=== {name}\n{policy}---\n{said}\n" for name, (policy, said) in corpus.items())
        CORPUS.write_text("\n".join(written), encoding="utf-8")
    assert messages and messages == expected
    assert run.code == (2 if ": error: " in messages else 0)
    assert not re.search(r"NEWLINE|QUOTE|\$END|PIECE|NUMBER|[Tt]oken", messages)
