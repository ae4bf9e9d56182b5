import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path().absolute()


@pytest.fixture(scope="session")
def pack(tmp_path_factory):
    def packed(kind):
        folder = tmp_path_factory.mktemp(kind)
        subprocess.run(["tools/package/pack", kind, folder], cwd=ROOT, check=True)
        [archive] = folder.iterdir()
        return archive

    return packed


@pytest.fixture(scope="session")
def wheel(pack):
    return pack("wheel")


@pytest.fixture(scope="session")
def scripts(wheel, tmp_path_factory):
    """The bin/ of a new environment that holds the wheel, and borrows pytest."""
    folder = tmp_path_factory.mktemp("an environment")
    venv.create(folder, system_site_packages=True, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    subprocess.run([*pip, "install", "--no-index", wheel], check=True)
    return folder / "bin"


@pytest.fixture
def run(tmp_path):
    """Runs a command outside the checkout, on the fake CUDA."""

    def ran(*command, **variables):
        env = {"PATH": os.defpath, "LD_LIBRARY_PATH": str(ROOT / "tests/fake_cuda"), **variables}
        return subprocess.run(
            command,
            cwd=tmp_path,
            env=env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=100,
            start_new_session=True,
        )

    return ran
