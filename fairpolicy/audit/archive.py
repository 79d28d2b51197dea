"""A pack's container: a ZIP file, written the same way every time and opened without trusting it."""

from __future__ import annotations

import hashlib
import io
import shutil
import stat
import struct
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Protocol

from fairpolicy.core import limits
from fairpolicy.core.errors import EvidenceError, ResourceError
from fairpolicy.core.files import open_regular, replacing, too_large
from fairpolicy.core.text import quoted

_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, ValueError, NotImplementedError)
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # others are inflated with no bound on a read


class _Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


def is_contained(name: str) -> bool:
    """Whether a name stays inside the folder that it is unpacked in, on any system."""
    parts = name.split("/")
    return name.isprintable() and "\\" not in name and name[1:2] != ":" and not {"", ".", ".."} & set(parts)


def _copy(source: _Readable, target: IO[bytes]) -> str:
    digest = hashlib.sha256()
    while chunk := source.read(limits.MIB):
        digest.update(chunk)
        target.write(chunk)
    return digest.hexdigest()


def write_archive(path: Path, members: Mapping[str, bytes | Path], digests: Mapping[str, str]) -> None:
    """Members are stored uncompressed, as compressors differ between machines."""
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in sorted(members.items()):
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = 3, (stat.S_IFREG | 0o644) << 16
            entry.file_size = len(content) if isinstance(content, bytes) else content.stat().st_size
            source = (
                io.BytesIO(content) if isinstance(content, bytes) else open_regular(content, str(content))
            )
            with source, archive.open(entry, "w") as target:
                if _copy(source, target) != digests.get(name) and isinstance(content, Path):
                    raise EvidenceError(f"{content} changed while it was being packed. Pack it again.")


class Archive:
    def __init__(self, archive: zipfile.ZipFile, shown: str) -> None:
        self._archive = archive
        self._shown = shown
        self.entries: dict[str, zipfile.ZipInfo] = {}
        if len(archive.infolist()) > limits.PACK_MEMBERS:
            raise self._refusal(f"it has more than the limit of {limits.PACK_MEMBERS:,} members")
        for entry in archive.infolist():
            self._admit(entry)
        if sum(entry.file_size for entry in self.entries.values()) > limits.DECOMPRESSED_BYTES:
            largest = max(self.entries.values(), key=lambda entry: entry.file_size)
            raise too_large(
                f"{shown}, with its member {quoted(largest.filename)},", limits.DECOMPRESSED_BYTES
            )

    def _refusal(self, problem: str) -> EvidenceError:
        return EvidenceError(f"{self._shown} is refused: {problem}. Ask for the pack again.")

    def _admit(self, entry: zipfile.ZipInfo) -> None:
        name = quoted(entry.orig_filename, 200)
        if not is_contained(entry.orig_filename.removesuffix("/")):
            raise self._refusal(f"the member {name} leaves the pack's folder")
        if entry.is_dir():
            return
        if stat.S_IFMT(entry.external_attr >> 16) not in (0, stat.S_IFREG):
            raise self._refusal(f"the member {name} is a link or a device")
        if entry.flag_bits & 1 or entry.compress_type not in _METHODS:
            raise self._refusal(f"the member {name} is encrypted, or compressed other than by deflate")
        if self.entries.setdefault(entry.filename, entry) is not entry:
            raise self._refusal(f"it has two members called {name}")

    @contextmanager
    def _member(self, name: str, limit: int) -> Iterator[IO[bytes]]:
        if name not in self.entries:
            raise self._refusal(f"it lacks the member {name}")
        if self.entries[name].file_size > limit:  # zipfile reads no more than the stated size
            raise too_large(f"the member {name} of {self._shown}", limit)
        try:
            if self.entries[name].header_offset < 0:
                raise ValueError("it starts before the file does")
            with self._archive.open(self.entries[name]) as member:
                yield member
        except _DAMAGE as error:
            raise self._refusal(f"the member {name} is damaged ({error})") from None

    def read(self, name: str, limit: int) -> bytes:
        content = io.BytesIO()
        with self._member(name, limit) as member:
            _copy(member, content)
        return content.getvalue()

    def extract(self, name: str, folder: Path, limit: int) -> str:
        """Write a member under the folder, and give its digest."""
        path = folder / name
        try:
            with self._member(name, limit) as member:
                if self.entries[name].file_size > shutil.disk_usage(folder).free:
                    raise OSError(0, "it is larger than the free space")
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb") as file:
                    return _copy(member, file)
        except OSError as error:
            raise ResourceError(
                f"cannot unpack {name}: {error.strerror}. Name another folder with --temp-dir."
            ) from None


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    with io.BufferedReader(open_regular(path, str(path))) as file:
        try:
            archive = zipfile.ZipFile(file)
        except (*_DAMAGE, OSError):
            raise EvidenceError(
                f"{path} is damaged, or is not a pack. `fairpolicy pack` writes one."
            ) from None
        with archive:
            yield Archive(archive, str(path))
