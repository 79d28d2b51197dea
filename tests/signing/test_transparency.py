"""A small log, built from the recursive definitions of RFC 6962, with one thing broken in each test."""

import hashlib
import json

import pytest

from fairpolicy.core.errors import EvidenceError
from fairpolicy.signing.bundle import sign, verify
from fairpolicy.signing.content import Content
from fairpolicy.signing.encoding import compact_json, from_base64, to_base64
from fairpolicy.signing.keys import generate_key
from fairpolicy.signing.transparency import parse_trusted_root

DATA = b"signed"
SIGNER, LOG, STRANGER = generate_key(), generate_key(), generate_key()
LOG_ID = bytes.fromhex(LOG.public.fingerprint)
TIME = 1_750_000_000  # June 2025


def split(leaves):
    middle = 1 << (len(leaves) - 1).bit_length() - 1
    return leaves[:middle], leaves[middle:]


def tree_hash(leaves):
    if len(leaves) == 1:
        return hashlib.sha256(b"\0" + leaves[0]).digest()
    return hashlib.sha256(b"\1" + b"".join(map(tree_hash, split(leaves)))).digest()


def audit_path(index, leaves):
    if len(leaves) == 1:
        return []
    left, right = split(leaves)
    if index < len(left):
        return [*audit_path(index, left), tree_hash(right)]
    return [*audit_path(index - len(left), right), tree_hash(left)]


def entry_body(version, data, signature, key):
    digest = hashlib.sha256(data).digest()
    first = {
        "data": {"hash": {"algorithm": "sha256", "value": digest.hex()}},
        "signature": {"content": signature, "publicKey": {"content": to_base64(key.public.pem)}},
    }
    second = {
        "data": {"algorithm": "SHA2_256", "digest": to_base64(digest)},
        "signature": {
            "content": signature,
            "verifier": {"publicKey": {"rawBytes": to_base64(key.public.der)}},
        },
    }
    spec = first if version == "0.0.1" else {"hashedRekordV002": second}
    return compact_json({"apiVersion": version, "kind": "hashedrekord", "spec": spec})


def logged(index=2, size=7, version="0.0.1", data=DATA, signature=None, key=SIGNER, notary=LOG, noted=None):
    bundle = json.loads(sign(DATA, SIGNER))
    body = entry_body(version, data, signature or bundle["messageSignature"]["signature"], key)
    leaves = [body if place == index else bytes([place]) for place in range(size)]
    root = to_base64(tree_hash(leaves))
    note = f"log.example - 1\n{size}\n{noted or root}\n"
    note_signature = to_base64(LOG_ID[:4] + notary.signature(Content(note.encode())))
    entry = {
        "logIndex": str(index),
        "logId": {"keyId": to_base64(LOG_ID)},
        "canonicalizedBody": to_base64(body),
        "inclusionProof": {
            "logIndex": str(index),
            "treeSize": str(size),
            "rootHash": root,
            "hashes": [to_base64(sibling) for sibling in audit_path(index, leaves)],
            "checkpoint": {"envelope": f"{note}\n\u2014 log.example {note_signature}\n"},
        },
    }
    if version == "0.0.1":
        promise = to_base64(LOG.signature(Content(compact_json(promised(entry)))))
        entry |= {"integratedTime": str(TIME), "inclusionPromise": {"signedEntryTimestamp": promise}}
    bundle["verificationMaterial"]["tlogEntries"] = [entry]
    return bundle, entry


def promised(entry):
    index = int(entry["logIndex"])
    return {
        "body": entry["canonicalizedBody"],
        "integratedTime": TIME,
        "logID": LOG_ID.hex(),
        "logIndex": index,
    }


def check(bundle, **valid):
    key = {"rawBytes": to_base64(LOG.public.der), "validFor": {"start": "2025-01-01T00:00:00Z"} | valid}
    root = {
        "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
        "tlogs": [{"publicKey": key, "logId": {"keyId": to_base64(LOG_ID)}}],
    }
    try:
        verify(compact_json(bundle), DATA, SIGNER.public, "x", parse_trusted_root(compact_json(root), "root"))
    except EvidenceError as error:
        return str(error)
    return "verified"


@pytest.mark.parametrize("version", ["0.0.1", "0.0.2"])
def test_every_leaf_of_every_small_tree(version):
    verdicts = {check(logged(index, size, version)[0]) for size in range(1, 10) for index in range(size)}
    assert verdicts == {"verified"}


@pytest.mark.parametrize("version", ["0.0.1", "0.0.2"])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"data": b"other"}, "another file"),
        ({"signature": "AAAA"}, "another signature"),
        ({"key": STRANGER}, "another key"),
        ({"notary": STRANGER}, "checkpoint that the log did not sign"),
        ({"noted": "AAAA"}, "checkpoint of another tree"),
    ],
)
def test_an_entry_about_something_else(version, fault, cause):
    assert cause in check(logged(version=version, **fault)[0])


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda entry: entry.update(integratedTime=str(TIME + 1)), "timestamp that the log did not sign"),
        (lambda entry: entry.update(logId={"keyId": "AAAA"}), "does not list"),
        (lambda entry: entry["inclusionProof"].update(logIndex="3"), "does not lead"),
        (lambda entry: entry["inclusionProof"]["hashes"].pop(), "does not lead"),
        (lambda entry: entry.pop("inclusionProof"), "damaged"),
    ],
)
def test_an_edited_entry(edit, cause):
    bundle, entry = logged()
    edit(entry)
    assert cause in check(bundle)


def test_the_key_of_the_log_must_have_been_valid():
    assert "not valid" in check(logged()[0], start="2026-01-01T00:00:00Z")
    assert "not valid" in check(logged()[0], end="2025-02-01T00:00:00Z")
    assert "no signed time" in check(logged(version="0.0.2")[0], end="2030-01-01T00:00:00Z")


def test_the_key_of_the_log_is_valid_at_both_ends_of_its_time():
    moment = "2025-06-15T15:06:40Z"
    assert check(logged()[0], start=moment, end=moment) == "verified"
    assert "not a Sigstore trusted root" in check(logged()[0], start=moment[:-1])


def test_a_position_of_zero_may_be_left_out():
    bundle, entry = logged(index=0)
    del entry["logIndex"], entry["inclusionProof"]["logIndex"]
    assert check(bundle) == "verified"


@pytest.mark.parametrize(("index", "size", "stated"), [(0, 1, 1), (0, 2, 2), (1, 2, -1), (3, 4, 7)])
def test_a_position_outside_the_tree(index, size, stated):
    bundle, entry = logged(index, size)
    entry["inclusionProof"]["logIndex"] = str(stated)
    assert "does not lead" in check(bundle)


@pytest.mark.parametrize(("index", "size", "stated"), [(0, 1, 2), (3, 4, 3)])
def test_a_path_from_a_tree_of_another_size(index, size, stated):
    bundle, entry = logged(index, size)
    entry["inclusionProof"]["treeSize"] = str(stated)
    assert "does not lead" in check(bundle)


def test_a_checkpoint_needs_the_signature_of_the_log_and_may_have_others():
    bundle, entry = logged()
    checkpoint = entry["inclusionProof"]["checkpoint"]
    checkpoint["envelope"] += "\u2014 witness.example AAAAAAAA\n"
    assert check(bundle) == "verified"
    checkpoint["envelope"] = checkpoint["envelope"].partition("\u2014")[0]
    assert "checkpoint that the log did not sign" in check(bundle)


def test_an_entry_of_another_kind_or_with_a_weak_hash():
    assert "kind that is not supported" in check(logged(version="0.0.3")[0])
    bundle, entry = logged()
    body = json.loads(from_base64(entry["canonicalizedBody"]))
    body["spec"]["data"]["hash"] = {"algorithm": "sha1", "value": hashlib.sha1(DATA).hexdigest()}
    entry["canonicalizedBody"] = to_base64(compact_json(body))
    assert "another file" in check(bundle)


def test_an_entry_is_required():
    assert "has no transparency-log entry" in check(json.loads(sign(DATA, SIGNER)))


def test_the_older_bundle_rests_on_the_promise():
    bundle, entry = logged()
    rekor = {
        "Payload": promised(entry),
        "SignedEntryTimestamp": entry["inclusionPromise"]["signedEntryTimestamp"],
    }
    old = {"base64Signature": bundle["messageSignature"]["signature"], "rekorBundle": rekor}
    assert check(old) == "verified"
    rekor["SignedEntryTimestamp"] = None
    assert check(old) != "verified"


@pytest.mark.parametrize("data", [b"{}", b'{"mediaType": "application/json"}'])
def test_a_file_that_is_no_trusted_root(data):
    with pytest.raises(EvidenceError, match="not a Sigstore trusted root"):
        parse_trusted_root(data, "root.json")
