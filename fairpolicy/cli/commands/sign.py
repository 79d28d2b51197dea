"""Sign a file. The signature is a Sigstore bundle beside it: plan.json gets plan.sig.

An encrypted key is opened with COSIGN_PASSWORD, or a password typed at the terminal.

  fairpolicy sign plan.json --key keys/release.key
"""

from __future__ import annotations

import argparse
from pathlib import Path

from fairpolicy.core.errors import UsageError
from fairpolicy.core.files import signature_path, write_atomically
from fairpolicy.core.text import printable
from fairpolicy.signing.bundle import require_own_signature_path, sign
from fairpolicy.signing.keys import load_private_key


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path, help="the file to sign")
    parser.add_argument("--key", required=True, help="a private key: a file or env://NAME")
    parser.add_argument("--bundle", metavar="SIG", type=Path, help="write the signature here instead")


def run(options: argparse.Namespace) -> int:
    place = options.bundle or signature_path(options.file)
    if place.resolve() in (options.file.resolve(), Path(options.key).resolve()):
        raise UsageError(f"the signature would overwrite {place}. Name another file with --bundle.")
    if options.bundle is None:
        require_own_signature_path(options.file)
    write_atomically(place, sign(options.file, load_private_key(options.key)))
    print(printable(f"Signed {options.file}: wrote {place}"))
    return 0
