"""Packs what tools/install.sh installs. Bazel starts it among its runfiles."""

import base64
import hashlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import manylinux
import metadata
from archives import Member, read_tree, write_tar, write_zip

_RUNFILES = Path()
_LAUNCHER = Path("tools/package/launcher")
_OBJDUMP = "external/conda/objdump"


def pack_tarball(prefix: Path, folder: Path) -> Path:
    name = f"{metadata.release(_RUNFILES)}-linux-x86_64"
    tarball = folder / f"{name}.tar.gz"
    write_tar(tarball, name, read_tree(prefix))
    return tarball


def _record(members: dict[str, Member], own_name: str) -> Member:
    lines = []
    for name, member in members.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(member.content).digest()).rstrip(b"=")
        lines.append(f"{name},sha256={digest.decode()},{len(member.content)}\n")
    return Member("".join([*lines, f"{own_name},,\n"]).encode())


def pack_wheel(prefix: Path, folder: Path) -> Path:
    release = metadata.release(_RUNFILES)
    installed = read_tree(prefix)
    binaries = [prefix / name for name, file in installed.items() if file.content[:4] == b"\x7fELF"]
    platforms = manylinux.tags(_OBJDUMP, [*binaries, _LAUNCHER])

    # The prefix goes inside the package, the one place that every way of installing keeps whole.
    members = {
        name.removeprefix("python/") if name.startswith("python/") else f"cuvet/{name}": file
        for name, file in installed.items()
    }
    members[f"{release}.data/scripts/cuvet"] = Member.read(_LAUNCHER)
    fields = ["Wheel-Version: 1.0", "Generator: cuvet", "Root-Is-Purelib: false"]
    fields += [f"Tag: py3-none-{platform}" for platform in platforms]
    dist_info = {**metadata.dist_info(_RUNFILES), "WHEEL": "\n".join([*fields, ""]).encode()}
    for name, content in dist_info.items():
        members[f"{release}.dist-info/{name}"] = Member(content)
    record = f"{release}.dist-info/RECORD"
    members[record] = _record(members, record)

    wheel = folder / f"{release}-py3-none-{'.'.join(platforms)}.whl"
    write_zip(wheel, members)
    return wheel


def main(kind: str, *arguments: str) -> None:
    if len(arguments) != 1 or arguments[0].startswith("-"):
        print(f"usage: tools/bazel run //:{kind} -- FOLDER", file=sys.stderr)
        sys.exit(2)
    folder = Path(os.environ.get("BUILD_WORKING_DIRECTORY", ""), arguments[0])
    pack = {"tarball": pack_tarball, "wheel": pack_wheel}[kind]
    with tempfile.TemporaryDirectory() as prefix:
        subprocess.run(["tools/install.sh", prefix], check=True, stdout=subprocess.DEVNULL)
        try:
            print(pack(Path(prefix), folder))
        except (OSError, ValueError) as error:
            sys.exit(f"cuvet: cannot make the {kind}: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
