"""Writes archives whose bytes depend only on their members' names and contents."""

from __future__ import annotations

import contextlib
import gzip
import io
import os
import stat
import tarfile
import time
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO, NamedTuple

# The start of 2000. A zip file can hold nothing before 1980.
_TIMESTAMP = 946_684_800


class Member(NamedTuple):
    content: bytes
    is_executable: bool = False

    @classmethod
    def read(cls, path: Path) -> Member:
        return cls(path.read_bytes(), bool(path.stat().st_mode & stat.S_IXUSR))

    @property
    def mode(self) -> int:
        return 0o755 if self.is_executable else 0o644


def read_tree(folder: Path) -> dict[str, Member]:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): Member.read(path) for path in files}


@contextlib.contextmanager
def _create(path: Path) -> Iterator[BinaryIO]:
    """A failed write leaves no half of an archive."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_tar(path: Path, top_folder: str, members: Mapping[str, Member]) -> None:
    with (
        _create(path) as file,
        gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w", format=tarfile.PAX_FORMAT) as archive,
    ):
        for name, member in members.items():
            entry = tarfile.TarInfo(f"{top_folder}/{name}")
            entry.size, entry.mode, entry.mtime = len(member.content), member.mode, _TIMESTAMP
            archive.addfile(entry, io.BytesIO(member.content))


def write_zip(path: Path, members: Mapping[str, Member]) -> None:
    with _create(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, member in members.items():
            entry = zipfile.ZipInfo(name, time.gmtime(_TIMESTAMP)[:6])
            entry.external_attr = (stat.S_IFREG | member.mode) << 16
            archive.writestr(entry, member.content, zipfile.ZIP_DEFLATED)
