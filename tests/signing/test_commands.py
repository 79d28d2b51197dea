import getpass
import hashlib
import json
import sys
from base64 import b64decode, b64encode
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from fairpolicy.core.errors import EvidenceError
from fairpolicy.signing.attestation import attest, verified_statement
from fairpolicy.signing.bundle import write_signed
from fairpolicy.signing.keys import PrivateKey, generate_key, load_private_key, load_public_key
from tests.support import cli, write


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"x.json": "{}"}))
    for command in ("keygen k", "keygen other", "sign x.json --key k.key"):
        assert cli(*command.split()).code == 0
    return tmp_path


def verify(*more, key="k.pub"):
    return cli("verify", "x.json", "--key", key, *more)


def test_a_signature_verifies_here_and_with_the_library_alone(folder):
    public = pem.load_pem_public_key((folder / "k.pub").read_bytes())
    signature = json.loads((folder / "x.sig").read_text())["messageSignature"]["signature"]
    public.verify(b64decode(signature), b"{}", ec.ECDSA(hashes.SHA256()))
    der = public.public_bytes(pem.Encoding.DER, pem.PublicFormat.SubjectPublicKeyInfo)
    run = verify()
    assert run.code == 0
    assert hashlib.sha256(der).hexdigest() in run.out
    assert "log was not checked" in run.out


@pytest.mark.parametrize("kept", ["k.key", "k.pub"])
def test_keys_are_private_and_never_overwritten(folder, kept):
    assert (folder / "k.key").stat().st_mode & 0o777 == 0o600
    (folder / ({"k.key", "k.pub"} - {kept}).pop()).unlink()
    before = (folder / kept).read_bytes()
    assert cli("keygen", "k").code == 2
    assert {path.name: path.read_bytes() for path in folder.glob("k.*")} == {kept: before}


@pytest.mark.parametrize(
    ("files", "key", "cause"),
    [
        ({"x.json": "{} "}, "k.pub", "changed after it was signed"),
        ({}, "other.pub", "signed with another key than other.pub"),
        ({}, "k.key", "is a private key"),
        ({}, "x.json", "is not a public key"),
        ({}, "absent.pub", "does not exist"),
        ({}, "env://ABSENT_KEY", "ABSENT_KEY is empty or not set"),
        *[
            ({"x.sig": text}, "k.pub", "not a Sigstore bundle")
            for text in ("", "[]", "1", '{"messageSignature": 1}')
        ],
    ],
)
def test_refusals(folder, files, key, cause):
    write(folder, files)
    run = verify(key=key)
    assert (run.code, run.out) == (4, "")
    assert cause in run.err


def test_a_matching_digest_and_hint_prove_nothing(folder):
    bundle = json.loads((folder / "x.sig").read_text())
    bundle["messageSignature"]["messageDigest"]["digest"] = b64encode(hashlib.sha256(b"[]").digest()).decode()
    write(folder, {"x.sig": json.dumps(bundle)})
    assert "changed after" in verify().err  # the signature is good, and the stated digest is not
    write(folder, {"x.json": "[]"})
    assert "does not verify" in verify().err


def test_a_key_in_the_bundle_is_not_used(folder):
    signature = json.loads((folder / "x.sig").read_text())["messageSignature"]["signature"]
    cert = b64encode((folder / "k.pub").read_bytes()).decode()
    write(folder, {"old": json.dumps({"base64Signature": signature, "cert": cert})})
    assert verify("--bundle", "old").code == 0
    assert verify("--bundle", "old", key="other.pub").code == 4


def test_an_attestation_is_not_a_signature(folder):
    bundle = attest(
        {"x.json": hashlib.sha256(b"{}").hexdigest()}, "urn:t", {"a": 1}, load_private_key("k.key")
    )
    assert verified_statement(bundle, load_public_key("k.pub"), "it")["predicate"] == {"a": 1}
    with pytest.raises(EvidenceError, match="not signed with"):
        verified_statement(bundle, load_public_key("other.pub"), "it")
    write(folder, {"x.sig": bundle})
    assert "is an attestation" in verify().err


def test_keys_from_variables_as_secret_stores_hold_them(folder, monkeypatch):
    monkeypatch.setenv("PRIVATE", (folder / "other.key").read_text().replace("\n", "\\n"))
    monkeypatch.setenv("PUBLIC", "\ufeff" + (folder / "other.pub").read_text().replace("\n", "\r\n  "))
    assert cli("sign", "x.json", "--key", "env://PRIVATE").code == 0
    assert verify(key="env://PUBLIC").code == 0


def test_a_key_given_in_place_of_its_path_is_not_echoed(folder):
    text = (folder / "k.key").read_text()
    run = cli("sign", "x.json", f"--key={text}")
    assert run.code == 2
    assert text.splitlines()[1] not in run.text


def test_a_password_from_the_variable_or_the_terminal(folder, monkeypatch):
    monkeypatch.setenv("COSIGN_PASSWORD", "right")
    cli("keygen", "locked")
    monkeypatch.setenv("COSIGN_PASSWORD", "wrong")
    assert "does not open" in cli("sign", "x.json", "--key", "locked.key").err
    monkeypatch.delenv("COSIGN_PASSWORD")
    assert "Put its password in COSIGN_PASSWORD" in cli("sign", "x.json", "--key", "locked.key").err
    typed = iter(["right", "one", "two"])
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(isatty=lambda: True))
    monkeypatch.setattr(getpass, "getpass", lambda _: next(typed))
    assert cli("sign", "x.json", "--key", "locked.key").code == 0
    assert verify(key="locked.pub").code == 0
    assert "passwords differ" in cli("keygen", "mistyped").err
    assert not list(folder.glob("mistyped*"))


def test_encrypted_pkcs8(folder, monkeypatch):
    key = ec.generate_private_key(ec.SECP384R1())
    data = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.BestAvailableEncryption(b"pw"))
    write(folder, {"p.key": data})
    assert "is encrypted" in cli("sign", "x.json", "--key", "p.key").err
    monkeypatch.setenv("COSIGN_PASSWORD", "pw")
    assert load_private_key("p.key").public.der == PrivateKey(key, "it").public.der


def test_weak_and_unusual_keys_are_refused():
    for key in (rsa.generate_private_key(65537, 1024), ec.generate_private_key(ec.SECP256K1())):
        with pytest.raises(EvidenceError, match="not supported"):
            PrivateKey(key, "it")


def test_signing_loses_no_other_file(folder):
    write(folder, {"x.csv": "a\n"})
    assert "x.sig is the signature of x.json" in cli("sign", "x.csv", "--key", "k.key").err
    assert cli("sign", "x.json", "--key", "k.key", "--bundle", "k.key").code == 2
    assert cli("sign", "x.sig", "--key", "k.key").code == 0
    assert cli("sign", "x.json", "--key", "k.key").code == 0
    assert verify().code == 0


def test_an_old_signature_does_not_outlive_its_file(folder):
    write_signed(folder / "x.json", b"[]", None)
    assert "is not signed" in verify().err
    key = generate_key()
    write_signed(folder / "x.json", b"[1]", key)
    write(folder, {"new.pub": key.public.pem})
    assert verify(key="new.pub").code == 0


def test_several_files_are_signed_together_or_not_at_all(folder):
    write(folder, {"a.fair": "a", "b.fair": "b", "a.csv": "c"})
    for more, code in (("a.csv", 2), ("absent.fair", 4), ("b.fair --bundle a.sig", 2), ("x.json x.sig", 2)):
        assert cli("sign", "a.fair", *more.split(), "--key", "k.key").code == code
        assert not (folder / "a.sig").exists()
    assert cli("sign", "a.fair", "b.fair", "--key", "k.key").code == 0
    assert [cli("verify", name, "--key", "k.pub").code for name in ("a.fair", "b.fair")] == [0, 0]
