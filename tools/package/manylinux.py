"""Finds the platform tags that a set of binaries deserves."""

import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

_GLIBC_LIBRARY = re.compile(r"lib(c|dl|m|pthread|rt)\.so\.\d|ld-linux-x86-64\.so\.2")
_GLIBC_VERSION = re.compile(r"GLIBC_2\.(\d+)(\.\d+)?")
# The glibc of manylinux2014, the newest tag that pip knew before 20.3.
_MANYLINUX2014 = 17


def glibc_minor(headers: str) -> int:
    """The N of the oldest glibc 2.N that can load a binary, from what `objdump -p` prints."""
    for library in re.findall(r"^ +NEEDED +(\S+)$", headers, re.MULTILINE):
        if not _GLIBC_LIBRARY.fullmatch(library):
            raise ValueError(f"it needs {library}, which is no part of glibc")
    minors = []
    for version in re.findall(r"^ +0x\w+ 0x\w+ \d+ (\S+)$", headers, re.MULTILINE):
        match = _GLIBC_VERSION.fullmatch(version)
        if match is None:
            raise ValueError(f"it needs the symbol version {version}, which no tag can express")
        minors.append(int(match[1]))
    if not minors:
        raise ValueError("it names no version of glibc")
    return max(minors)


def tags(objdump: str, binaries: Iterable[Path]) -> list[str]:
    minor = 0
    for binary in binaries:
        headers = subprocess.check_output([objdump, "-p", binary], text=True, env={"LC_ALL": "C"})
        try:
            minor = max(minor, glibc_minor(headers))
        except ValueError as error:
            raise ValueError(f"cannot tag {binary.name}: {error}") from None
    older_name = ["manylinux2014_x86_64"] if minor <= _MANYLINUX2014 else []
    return [*older_name, f"manylinux_2_{minor}_x86_64"]
