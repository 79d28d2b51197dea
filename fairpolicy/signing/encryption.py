"""Passwords, and cosign's encrypted private key: scrypt, and a NaCl secretbox around PKCS#8 DER."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Callable
from typing import TypeVar

from fairpolicy.core.errors import EvidenceError, UsageError
from fairpolicy.signing.encoding import compact_json, from_base64, malformed_as, to_base64

T = TypeVar("T")

PASSWORD_VARIABLE = "COSIGN_PASSWORD"
_LABEL = "ENCRYPTED SIGSTORE PRIVATE KEY"
_SEALED = re.compile(rb"-----BEGIN ENCRYPTED (?:SIGSTORE|COSIGN) PRIVATE KEY-----([^-]*)")
_COST = {"N": 65536, "r": 8, "p": 1}
_GREATEST_COST = 8 * 1024 * 1024  # N * r * p: a gibibyte of memory, eight times cosign's strongest setting


def _ask(prompt: str) -> bytes | None:
    """What is typed at the terminal, or None where there is no terminal."""
    if sys.stdin is None or not sys.stdin.isatty():
        return None
    from getpass import getpass

    try:
        return os.fsencode(getpass(prompt))
    except EOFError:
        raise UsageError(f"no password was typed. Type one, or set {PASSWORD_VARIABLE}.") from None


def new_password() -> bytes | None:
    """The password for a new key, or None to leave it unencrypted."""
    if PASSWORD_VARIABLE in os.environ:
        return os.fsencode(os.environ[PASSWORD_VARIABLE])
    password = _ask("Password for the private key (empty for none): ")
    if password and password != _ask("The same again: "):
        raise UsageError("the two passwords differ. No key was written; try again.")
    return password or None


def unlock(attempt: Callable[[bytes], T | None], shown: str) -> T:
    """What `attempt` gives for the right password. It gives None for a wrong one."""
    given = os.environ.get(PASSWORD_VARIABLE)
    if (opened := attempt(os.fsencode(given or ""))) is not None:
        return opened
    if given is not None:
        raise EvidenceError(f"{shown} does not open with the password in {PASSWORD_VARIABLE}. Correct it.")
    typed = _ask(f"Password for {shown}: ")
    if typed is None:
        raise EvidenceError(f"{shown} is encrypted. Put its password in {PASSWORD_VARIABLE}.")
    if (opened := attempt(typed)) is None:
        raise EvidenceError(f"{shown} does not open with that password. Try again.")
    return opened


def _derive(password: bytes, salt: bytes, cost: dict[str, int]) -> bytes:
    from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

    n, r, p = int(cost["N"]), int(cost["r"]), int(cost["p"])
    if n * r * p > _GREATEST_COST:
        raise ValueError("the scrypt cost is out of range")
    return Scrypt(salt, 32, n, r, p).derive(password)


def is_sealed(pem: bytes) -> bool:
    return _SEALED.search(pem) is not None


def seal(der: bytes, password: bytes) -> bytes:
    from nacl.secret import SecretBox

    salt = os.urandom(32)
    box = SecretBox(_derive(password, salt, _COST)).encrypt(der)
    sealed = {
        "kdf": {"name": "scrypt", "params": _COST, "salt": to_base64(salt)},
        "cipher": {"name": "nacl/secretbox", "nonce": to_base64(box.nonce)},
        "ciphertext": to_base64(box.ciphertext),
    }
    lines = re.findall(".{1,64}", to_base64(compact_json(sealed)))
    return "\n".join([f"-----BEGIN {_LABEL}-----", *lines, f"-----END {_LABEL}-----", ""]).encode()


def unseal(pem: bytes, shown: str) -> bytes:
    from nacl.exceptions import CryptoError
    from nacl.secret import SecretBox

    def attempt(password: bytes) -> bytes | None:
        box = SecretBox(_derive(password, from_base64(kdf["salt"]), kdf["params"]))
        try:
            return box.decrypt(from_base64(sealed["ciphertext"]), from_base64(cipher["nonce"]))
        except CryptoError:
            return None

    with malformed_as(f"{shown} is a damaged cosign key. Restore it from a copy."):
        sealed = json.loads(from_base64(_SEALED.findall(pem)[0].decode()))
        kdf, cipher = sealed["kdf"], sealed["cipher"]
        if (kdf["name"], cipher["name"]) != ("scrypt", "nacl/secretbox"):
            raise ValueError("another cipher")
        return unlock(attempt, shown)
