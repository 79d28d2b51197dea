"""What a refusal says, and whose signature a .sig is."""

import json
from base64 import b64encode

import pytest
from cryptography.hazmat.primitives.asymmetric import ed25519

from fairpolicy.core.errors import EvidenceError, UsageError
from fairpolicy.signing.attestation import attest, verified_statement
from fairpolicy.signing.bundle import read_signature, sign, verify, write_signed
from fairpolicy.signing.content import Content
from fairpolicy.signing.encoding import compact_json
from fairpolicy.signing.keys import PrivateKey, generate_key
from tests.support import write

KEY, EDWARDS = generate_key(), PrivateKey(ed25519.Ed25519PrivateKey.generate(), "it")


def bare(data, key):
    """A bundle that states neither a digest nor a key."""
    return {"messageSignature": {"signature": b64encode(key.signature(Content(data))).decode()}}


def refusal(bundle, key):
    with pytest.raises(EvidenceError) as error:
        verify(compact_json(bundle), b"x", key.public, "x.json")
    return str(error.value)


@pytest.mark.parametrize("key", [KEY, EDWARDS], ids=["p256", "ed25519"])
@pytest.mark.parametrize("data", [b"", b"y"])
def test_a_file_and_its_bytes_have_one_signature(tmp_path, key, data):
    path = write(tmp_path, {"x": data}) / "x"
    assert key.public.signed(key.signature(Content(path)), Content(data))
    assert key.public.signed(key.signature(Content(data)), Content(path))
    assert not key.public.signed(key.signature(Content(path)), Content(b"x"))


@pytest.mark.parametrize("key", [KEY, EDWARDS], ids=["p256", "ed25519"])
def test_a_refusal_gives_only_the_causes_that_are_possible(key):
    verify(compact_json(bare(b"x", key)), b"x", key.public, "x.json")
    without_digest = refusal(bare(b"y", key), key)
    assert "the file changed after it was signed, or" in without_digest
    assert ("Ed25519ph" in without_digest) == (key is EDWARDS)
    bundle = json.loads(sign(b"x", key))
    bundle["messageSignature"] |= bare(b"y", key)["messageSignature"]
    assert refusal(bundle, key).endswith("is damaged or was made with another key. Sign it again.")


def test_stray_characters_in_base64_are_damage():
    bundle = bare(b"x", KEY)
    bundle["messageSignature"]["signature"] += "!"
    assert "is damaged" in refusal(bundle, KEY)


def test_the_canonical_form():
    assert compact_json({"b": "é", "a": [1, 2]}) == b'{"a":[1,2],"b":"\\u00e9"}'
    with pytest.raises(ValueError, match="not JSON compliant"):
        compact_json(float("nan"))


def test_an_envelope_needs_our_signature_and_its_payload_type():
    bundle = json.loads(attest({"x": "0" * 64}, "urn:t", {}, KEY))
    envelope = bundle["dsseEnvelope"]
    envelope["signatures"].insert(0, {"sig": "AAAA"})
    assert verified_statement(compact_json(bundle), KEY.public, "it")["predicateType"] == "urn:t"
    envelope["signatures"].clear()
    with pytest.raises(EvidenceError, match="not signed with"):
        verified_statement(compact_json(bundle), KEY.public, "it")
    envelope["payloadType"] = "text/plain"
    with pytest.raises(EvidenceError, match="not an in-toto attestation"):
        verified_statement(compact_json(bundle), KEY.public, "it")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(EvidenceError, match=r"other\.sig does not exist"):
        read_signature(tmp_path / "x.json", tmp_path / "other.sig")
    with pytest.raises(EvidenceError, match=r"absent\.json does not exist"):
        sign(tmp_path / "absent.json", KEY)
    with pytest.raises(EvidenceError, match=r"^the plan does not exist"):
        verify(sign(b"x", KEY), tmp_path / "absent.json", KEY.public, "the plan")


@pytest.mark.parametrize(
    "files",
    [
        {"x.json": "changed"},
        {"x.json": "changed", "y.json": "signed"},
        {"x.json": "changed", "x.csv": "another"},
        {"x.json": "signed", "x.csv": "signed"},
    ],
)
def test_a_signature_that_is_no_other_files_is_replaced(tmp_path, files):
    write(tmp_path, {"x.sig": sign(b"signed", KEY), **files})
    write_signed(tmp_path / "x.json", b"new", KEY)
    verify(read_signature(tmp_path / "x.json"), b"new", KEY.public, "x.json")


def test_the_signature_of_another_file_is_kept(tmp_path):
    signature = sign(b"signed", KEY)
    write(tmp_path, {"x.sig": signature, "x.csv": "signed", "x.d/file": ""})
    with pytest.raises(UsageError, match=r"is the signature of .*x\.csv"):
        write_signed(tmp_path / "x.json", b"new", KEY)
    assert (tmp_path / "x.sig").read_bytes() == signature
