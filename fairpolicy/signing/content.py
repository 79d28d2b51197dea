"""The bytes that a signature covers, in memory or in a file of any size."""

from __future__ import annotations

import hashlib
import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairpolicy.core.files import open_regular, unreadable


class Content:
    def __init__(self, source: bytes | Path, shown: str | None = None) -> None:
        self._source = source
        self._digests: dict[str, bytes] = {}
        self.shown = shown or (str(source) if isinstance(source, Path) else "the content")

    def digest(self, hash_name: str) -> bytes:
        if hash_name not in self._digests:
            self._digests[hash_name] = self._hash(hash_name)
        return self._digests[hash_name]

    def _hash(self, hash_name: str) -> bytes:
        if not isinstance(self._source, Path):
            return hashlib.new(hash_name, self._source).digest()
        with open_regular(self._source, self.shown) as file:
            try:
                return hashlib.file_digest(file, hash_name).digest()
            except OSError as error:
                raise unreadable(self.shown, error) from None

    @contextmanager
    def whole(self) -> Iterator[bytes | memoryview]:
        """All the bytes at once, which Ed25519 needs. A file is mapped rather than read into memory."""
        if not isinstance(self._source, Path):
            yield self._source
            return
        with open_regular(self._source, self.shown) as file:
            if os.fstat(file.fileno()).st_size == 0:
                yield b""
                return
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped, memoryview(mapped) as view:
                yield view
