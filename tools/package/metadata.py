"""What the packages say about themselves."""

import re
from pathlib import Path


def version(source: Path) -> str:
    header = source / "core/base/version.h"
    match = re.search(r'kVersion\[\] = "([^"]+)"', header.read_text(encoding="utf-8"))
    if match is None:
        raise ValueError(f"{header} does not define kVersion")
    return match[1]


def release(source: Path) -> str:
    """The start of each archive's name."""
    return f"cuvet-{version(source)}"


def description(source: Path) -> bytes:
    """The METADATA of a wheel, and the PKG-INFO of a source archive."""
    fields = f"""\
Metadata-Version: 2.2
Name: cuvet
Version: {version(source)}
Summary: A validation layer for CUDA that explains the mistakes of unmodified programs
Classifier: Environment :: GPU :: NVIDIA CUDA
Classifier: Framework :: Pytest
Classifier: Operating System :: POSIX :: Linux
Requires-Python: >=3.9
Description-Content-Type: text/markdown

"""
    return fields.encode() + (source / "README.md").read_bytes()


def dist_info(source: Path) -> dict[str, bytes]:
    """The files of the .dist-info folder that are known before anything is built."""
    entry_points = b"[pytest11]\ncuvet = cuvet.pytest_plugin\n"
    return {"METADATA": description(source), "entry_points.txt": entry_points}
