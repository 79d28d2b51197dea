"""Render a stored result, in any format.

It does not check the signature, and exits 0 whatever the outcome. Use verify, admit or replay for that.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from fairpolicy.audit.stored import read_result
from fairpolicy.cli.output import add_output_options, clear_reports, emit
from fairpolicy.core.errors import UsageError
from fairpolicy.report.excerpt import excerpt


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "result", type=Path, metavar="RESULT", help="a file that eval --out, gate or pack wrote"
    )
    parser.add_argument(
        "--rule",
        action="append",
        default=[],
        metavar="NAME",
        help="show only this rule, in full (repeatable)",
    )
    parser.add_argument(
        "--policy", metavar="FILE", help="where the policy is, for the paths in SARIF and JUnit"
    )
    add_output_options(parser)


def run(options: argparse.Namespace) -> int:
    clear_reports(options)
    result = read_result(options.result).result
    if options.rule:
        formats = {options.format, *(report.format for report in options.report)}
        if "json" in formats:
            raise UsageError(
                "a part of a result is not a result. Leave out --rule, or choose a format other than json."
            )
        result, options.verbose = excerpt(result, options.rule), True
    emit(result, options)
    return 0
