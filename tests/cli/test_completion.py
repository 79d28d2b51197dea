import shutil
import subprocess
import sys

import pytest

from tests.support import cli, write

ASK = {
    "bash": """
        source ./script
        read -ra COMP_WORDS <<< "$1"
        [[ $1 == *" " ]] && COMP_WORDS+=("")
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        $(complete -p fairpolicy | sed 's/.*-F //; s/ .*//')
        printf '%s\\n' "${COMPREPLY[@]}"
    """,
    "fish": "source ./script; complete -C $argv[2] | cut -f1",
}


@pytest.fixture(scope="module", params=ASK)
def offers(request, tmp_path_factory):
    shell = request.param
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    files = {"script": cli("completion", shell).out, "release.fair": "", "reports/keep": ""}
    folder = write(tmp_path_factory.mktemp(shell), files)

    def ask(line):
        command = [shell, "-c", ASK[shell], shell, line]
        run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
        return sorted(word.rstrip("/") for word in run.stdout.split())

    return ask


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("ev", ["eval", "evidence"]),
        ("diff --fail", ["--fail-on-loosening"]),
        ("check --format ", ["json", "text"]),
        ("eval us.e", ["us.eeoc"]),
        ("eval rel", ["release.fair"]),
        ("diff release.fair ci.p", ["ci.parity"]),
        ("eval release.fair --root re", ["reports"]),
        ("evidence pl", ["plan"]),
    ],
)
def test_what_the_shell_offers(typed, expected, offers):
    assert offers(f"fairpolicy {typed}") == expected


@pytest.mark.skipif(not shutil.which("zsh"), reason="zsh is not installed")
def test_zsh_reads_its_script():
    script = cli("completion", "zsh").out
    assert script.startswith("#compdef fairpolicy")
    subprocess.run(["zsh", "-n"], input=script, text=True, check=True)


def test_other_commands_do_not_pay_for_it():
    program = (
        "import sys; from fairpolicy.cli.main import main; main(['check', 'ci.wilson']);"
        "assert not {'shtab', 'fairpolicy.cli.commands.completion'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
