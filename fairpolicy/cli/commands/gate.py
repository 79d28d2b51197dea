"""Run the signed release gate, aidefend.gate, on a release's folder.

On every outcome it writes evidence/fairness-evaluation.json (the control's summary) and
evidence/fairness-trace.json (the whole result), each with its .sig when given --sign-key.
It removes those of an earlier run first.

Exit codes: 0 PASS, 1 FAIL, 2 bad usage, 3 INSUFFICIENT_DATA, 4 ERROR.
"""

from __future__ import annotations

import argparse
from contextlib import ExitStack
from pathlib import Path

from fairpolicy.cli import output
from fairpolicy.core.errors import UsageError
from fairpolicy.core.files import remove, signature_path
from fairpolicy.release import layout
from fairpolicy.release.summary import summary
from fairpolicy.release.validator import TIMEOUT_VARIABLE, validator_state
from fairpolicy.result.model import Result


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--boundary-validator",
        metavar="COMMAND",
        help=f"run this in the root, and require it to exit 0 within ${TIMEOUT_VARIABLE} if that is set",
    )
    output.add_result_options(parser, out=False)
    output.add_output_options(parser)
