"""The PEP 517 backend, through which pip builds cuvet from its source."""

from __future__ import annotations

import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

import metadata
from archives import Member, write_tar

_SOURCE = Path(__file__).resolve().parents[2]


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: object = None
) -> str:
    folder = Path(metadata_directory, f"{metadata.release(_SOURCE)}.dist-info")
    folder.mkdir()
    for name, content in metadata.dist_info(_SOURCE).items():
        (folder / name).write_bytes(content)
    return folder.name


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None
) -> str:
    system = f"{platform.system()} on {platform.machine()}"
    if system != "Linux on x86_64":
        sys.exit(f"cuvet needs Linux on x86_64, and this is {system}.")
    # No server, outputs or links stay behind, and a server of the same checkout is not disturbed.
    with tempfile.TemporaryDirectory(prefix="cuvet-build-") as outputs:
        command = [str(_SOURCE / "tools/bazel"), "--batch", f"--output_base={outputs}", "run"]
        command += ["--experimental_convenience_symlinks=ignore", "//:wheel"]
        command += ["--", os.path.abspath(wheel_directory)]
        build = subprocess.run(command, cwd=_SOURCE, stdout=subprocess.PIPE)
    if build.returncode != 0:
        sys.exit("cuvet could not be built; the cause is above.")
    return os.path.basename(os.fsdecode(build.stdout.splitlines()[-1]))


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    listing = subprocess.run(["git", "ls-files", "-z"], cwd=_SOURCE, stdout=subprocess.PIPE)
    if not listing.stdout:
        sys.exit("cuvet's source archive can only be made from a git checkout.")
    names = os.fsdecode(listing.stdout).split("\0")
    members = {name: Member.read(_SOURCE / name) for name in names if (_SOURCE / name).is_file()}
    members["PKG-INFO"] = Member(metadata.description(_SOURCE))
    release = metadata.release(_SOURCE)
    archive = Path(sdist_directory, f"{release}.tar.gz")
    write_tar(archive, release, members)
    return archive.name
