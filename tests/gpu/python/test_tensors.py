"""Frameworks' tensors, and the real cuBLAS, cuFFT and NCCL."""

import pytest

from watched import Programs, logged

TENSORS, CORRECT = Programs("tensors.py"), Programs("correct.py")
JOBS = [
    (TENSORS, name)
    for name in ("hugging_face", "distributed", "offloading", "cupy_arrays", "jax_arrays")
]
JOBS += [(CORRECT, name) for name in ("eager_training", "compiled_training", "graphed_training")]


@pytest.fixture(autouse=True)
def jax_shares_the_gpu(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@pytest.mark.parametrize("flags", [[], ["--bounds", "--stream-order"]], ids=["default", "strict"])
@pytest.mark.parametrize(("programs", "name"), JOBS, ids=[name for _, name in JOBS])
def test_a_correct_job_has_no_finding(programs, name, flags, tmp_path):
    done, _ = programs.run(name, tmp_path, *flags, timeout=150)
    assert done.returncode == 0, done.stderr[-2000:]
    assert [finding["message"] for finding in logged(tmp_path, "finding")] == []
    assert not any("hooked" in gap for s in logged(tmp_path, "summary") for gap in s["unavailable"])


@pytest.mark.parametrize("name", ["past_torch", "past_cupy", "past_jax"])
def test_bounds_knows_the_exact_size(name, tmp_path):
    _, [finding] = TENSORS.run(name, tmp_path, "--bounds")
    tensor = finding["allocation"]
    assert (finding["rule"], tensor["tensor"], tensor["size"]) == ("fill-out-of-bounds", True, 400)
    if name != "past_jax":  # XLA may allocate on a thread of its own.
        assert TENSORS.line_marked(name) in TENSORS.lines_of(tensor["stack"])


def test_a_missing_wait_stream_names_both_lines(tmp_path):
    _, [finding] = TENSORS.run("missing_wait", tmp_path, "--stream-order")
    assert "wait_stream" in finding["hint"]
    assert TENSORS.lines_of(finding["stack"])[0] == TENSORS.line_marked("second")
    assert TENSORS.lines_of(finding["related"][0]["stack"])[0] == TENSORS.line_marked("first")


def test_out_of_memory_tells_live_from_cached(tmp_path):
    TENSORS.run("out_of_memory", tmp_path)
    usage = {share["kind"]: share for share in logged(tmp_path, "finding")[0]["usage"]}
    assert (usage["tensors"]["bytes"], usage["cached"]["bytes"]) == (20 << 20, 20 << 20)
    assert f"tensors.py:{TENSORS.line_marked('kept')}" in usage["tensors"]["label"]
