from fairpolicy.authoring.reference import COMMAND, pages
from tests.support import CHECKOUT


def test_the_generated_pages_are_current_and_describe_everything():
    for name, text in pages().items():
        assert (CHECKOUT / "docs" / name).read_text(encoding="utf-8") == text, f"Run: {COMMAND}"
        assert [line for line in text.split("\n") if line.endswith("|  |")] == []
