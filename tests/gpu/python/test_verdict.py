"""What the last lines of `cuvet run` say about mistakes that users commonly make."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from watched import CUVET, Programs

MISTAKEN = Programs("mistaken.py")
TORCHRUN = ["-m", "torch.distributed.run", "--standalone", "--nproc-per-node=1"]


def run(command, folder):
    """Returns the one finding, and the verdict."""
    done = subprocess.run(
        [CUVET, "run", "--", *command], cwd=folder, capture_output=True, text=True, timeout=120
    )
    print(done.stderr)
    assert done.returncode != 0
    assert "no-kernel-image" not in done.stderr  # NCCL asks about kernels for other GPUs.
    lines = done.stderr.splitlines()
    [start] = [n for n, line in enumerate(lines) if line.startswith("cuvet: error: ")]
    length = next(n for n, line in enumerate(lines[start + 1 :], 1) if not line.startswith("  "))
    assert length <= 25
    [verdict] = [n for n, line in enumerate(lines) if line.startswith("cuvet: error 1 of 1")]
    assert len(lines) - verdict <= 4
    return "\n".join(lines[start : start + length]), "\n".join(lines[verdict:])


@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("trainer", ["outside its embedding", "1,000 rows", "modeling_gpt2.py", "wte"]),
        ("label", ["a label is out of range", "10 classes", "rank 0"]),
        ("backward", ["GatherBackward0", f"mistaken.py:{MISTAKEN.line_marked('forward')}"]),
        ("compiled", ["100 elements", "compiled from embedding"]),
        ("position", ["512 rows"]),
        ("sampling", ["NaN"]),
    ],
)
def test_pytorch(name, says, tmp_path):
    launcher = TORCHRUN if name == "label" else []
    finding, verdict = run([sys.executable, *launcher, MISTAKEN.path, name], tmp_path)
    assert f"mistaken.py:{MISTAKEN.line_marked(name)}: " in verdict.splitlines()[-1]
    assert [words for words in says if words not in verdict] == []
    assert "the assertion is" in finding
    assert "compute-sanitizer" not in finding


def test_triton_arguments_have_names(tmp_path):
    finding, verdict = run([sys.executable, MISTAKEN.path, "triton_kernel"], tmp_path)
    assert "# triton_kernel" in verdict
    assert "argument 2 (stride) = 2000000001" in finding
    assert "argument 3 (scale) = 1.5" in finding
    assert "argument 4" not in finding


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_thrust(tmp_path):
    source = Path(__file__).with_name("mistaken.cu")
    subprocess.run(["nvcc", "-g", "-arch=native", source, "-o", tmp_path / "basket"], check=True)
    finding, verdict = run(["./basket"], tmp_path)
    # The wild address may fall in the window of shared or local memory.
    assert "illegal memory access" in verdict or "wrong address space" in verdict
    assert verdict.endswith("// thrust")
    assert "frames in" in finding and "through gather" in finding
