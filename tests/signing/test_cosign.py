"""Real cosign accepts what we write, and we accept what it writes. No call contacts a service."""

import hashlib
import json
import os
import shutil
import subprocess
from functools import cache

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from fairpolicy.signing.attestation import TEST_RESULT, attest
from fairpolicy.signing.keys import PrivateKey, generate_key
from tests.support import SHARED, cli, write

# CI installs cosign, so there a missing one is a failure.
needs_cosign = pytest.mark.skipif(
    not shutil.which("cosign") and not os.environ.get("CI"), reason="needs cosign"
)
SAMPLES = SHARED / "cosign"
INDEX = json.loads((SAMPLES / "index.json").read_text()) if SAMPLES.is_dir() else []
SIGN = "sign-blob --yes --key k.key --use-signing-config=false --tlog-upload=false --bundle x.sig x.json"
VERIFY = "verify-blob --key k.pub --bundle x.sig --insecure-ignore-tlog x.json"


@cache
def without_network():
    works = shutil.which("unshare") and subprocess.run(["unshare", "-rn", "true"]).returncode == 0
    return ["unshare", "-rn"] if works else []


def cosign(arguments):
    return subprocess.run([*without_network(), "cosign", *arguments.split()], timeout=60).returncode


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"x.json": "{}"}))
    return tmp_path


@needs_cosign
@pytest.mark.parametrize(
    "make",
    [
        lambda: ec.generate_private_key(ec.SECP256R1()),
        lambda: ec.generate_private_key(ec.SECP384R1()),
        lambda: ec.generate_private_key(ec.SECP521R1()),
        lambda: rsa.generate_private_key(65537, 2048),
        ed25519.Ed25519PrivateKey.generate,
    ],
    ids=["p256", "p384", "p521", "rsa", "ed25519"],
)
def test_cosign_verifies_our_signature(folder, make):
    key = PrivateKey(make(), "it")
    write(folder, {"k.key": key.pem(), "k.pub": key.public.pem})
    assert cli("sign", "x.json", "--key", "k.key").code == 0
    assert cli("verify", "x.json", "--key", "k.pub").code == 0
    assert cosign(VERIFY) == 0
    write(folder, {"x.json": "[]"})
    assert cosign(VERIFY) != 0


@needs_cosign
@pytest.mark.parametrize("password", ["", "pass phrase é"])
def test_cosign_signs_with_our_key_and_we_verify(folder, monkeypatch, password):
    monkeypatch.setenv("COSIGN_PASSWORD", password)
    cli("keygen", "k")
    assert cosign(SIGN) == 0
    assert cli("verify", "x.json", "--key", "k.pub").code == 0


@needs_cosign
def test_we_sign_with_a_key_of_cosign(folder, monkeypatch):
    monkeypatch.setenv("COSIGN_PASSWORD", "secret")
    assert cosign("generate-key-pair --output-key-prefix k") == 0
    assert cli("sign", "x.json", "--key", "k.key").code == 0
    assert cosign(VERIFY) == 0


@needs_cosign
def test_cosign_verifies_our_attestation(folder):
    key = generate_key()
    bundle = attest({"x.json": hashlib.sha256(b"{}").hexdigest()}, TEST_RESULT, {"result": "PASSED"}, key)
    root = '{"mediaType":"application/vnd.dev.sigstore.trustedroot+json;version=0.1"}'
    write(folder, {"k.pub": key.public.pem, "a.sig": bundle, "root.json": root})
    check = (
        f"verify-blob-attestation --key k.pub --bundle a.sig --type {TEST_RESULT} "
        "--insecure-ignore-tlog --trusted-root root.json x.json"
    )
    assert cosign(check) == 0
    write(folder, {"x.json": "[]"})
    assert cosign(check) != 0


@pytest.mark.parametrize("sample", INDEX, ids=lambda sample: sample["file"])
def test_bundles_of_several_cosign_versions(sample):
    logged_in = sample.get("trusted_root")

    def verify(payload=sample["payload"], key=sample["key"], root=logged_in):
        log = ["--trusted-root", root] if root else []
        return cli("verify", payload, "--key", key, "--bundle", sample["file"], *log, cwd=SAMPLES)

    if "dsse" in sample["file"]:
        assert "is an attestation" in verify().err
        return
    assert verify().code == 0
    assert verify(payload="index.json").code == 4
    assert verify(key="keys/unrelated-p256.pub").code == 4
    assert "transparency-log entry" in verify(root="empty-trusted-root.json").err
