"""Each archive, once installed, catches a mistake."""

import re
import sys
import tarfile
import zipfile
from pathlib import Path

STEPS = Path("tests/e2e/programs/steps").absolute()
FINDING = "[copy-out-of-bounds]"


def test_the_tarball_works_wherever_it_is_moved(pack, run, tmp_path):
    with tarfile.open(pack("tarball")) as tarball:
        tarball.extractall(tmp_path, filter="data")
    [unpacked] = tmp_path.iterdir()
    moved = unpacked.rename(tmp_path / "some where")
    assert FINDING in run(moved / "bin/cuvet", "run", STEPS, "overrun").stdout
    script = "import cuvet; print(cuvet.library_path())"
    done = run(sys.executable, "-c", script, PYTHONPATH=moved / "python")
    assert done.stdout == f"{moved}/lib/libcuvet.so\n"


def test_the_wheel_gives_the_command(scripts, run, tmp_path):
    (tmp_path / "link").symlink_to(scripts / "cuvet")
    for command in (scripts / "cuvet", tmp_path / "link"):
        done = run(command, "run", "--guard", "--error-exitcode", "9", STEPS, "overrun")
        assert (done.returncode, FINDING in done.stdout) == (9, True), done.stdout


def test_the_wheel_gives_the_package(scripts, run):
    script = (
        "import cuvet, importlib.metadata as m; print(m.version('cuvet'), cuvet.library_path())"
    )
    version, library = run(scripts / "python", "-c", script).stdout.strip().split(" ", 1)
    assert run(scripts / "cuvet", "--version").stdout == f"cuvet {version}\n"
    assert Path(library).is_relative_to(scripts.parent) and Path(library).is_file()


def test_the_wheel_gives_the_kernels(scripts, run):
    done = run(scripts / "python", "-c", "import cuvet; cuvet.load_kernels(99)")
    assert "ValueError: there is no device 99" in done.stdout


def test_both_archives_hold_the_same_prefix_with_its_notices(pack, wheel):
    with tarfile.open(pack("tarball")) as tarball:
        names = [member.name.partition("/")[2] for member in tarball if member.isfile()]
    in_tarball = {name.removeprefix("python/cuvet/") for name in names}
    with zipfile.ZipFile(wheel) as archive:
        names = [member.filename for member in archive.infolist() if not member.is_dir()]
        assert b"Apache License" in archive.read("cuvet/share/cuvet/licenses/abseil.txt")
    assert in_tarball == {name[len("cuvet/") :] for name in names if name.startswith("cuvet/")}
    assert {"lib/cuvet_kernels.fatbin", "share/cuvet/licenses/gcc-runtime.txt"} <= in_tarball


def test_auditwheel_agrees_with_the_tag(wheel, run):
    shown = " ".join(run(sys.executable, "-m", "auditwheel", "show", wheel).stdout.split())
    tag = re.search(r'consistent with the following platform tag: "(manylinux\w+)"', shown)
    assert tag and tag[1] in wheel.name, shown
