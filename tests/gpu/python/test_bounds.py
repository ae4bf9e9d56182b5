"""Under --bounds, generated kernels are checked, raise no alarm, and give the same bits."""

import subprocess
import sys

import pytest

from watched import Programs, logged

GENERATED = Programs("generated.py")
JOBS = "dynamic_shapes convolutions scatters matmul_templates replayed_graphs xla cupy_kernels"


@pytest.mark.parametrize("name", JOBS.split())
def test_generated_kernels_are_checked_and_unchanged(name, tmp_path, record_property):
    # This run comes first, so that autotuning is checked too. The bare one reuses its choices.
    checked, findings = GENERATED.run(name, tmp_path, "--bounds", timeout=200)
    assert checked.returncode == 0, checked.stderr[-2000:]
    summaries = [s for s in logged(tmp_path, "summary") if s.get("bounds", {}).get("launches")]
    record_property(name, [(s["bounds"], s["unavailable"]) for s in summaries])
    assert [(finding["message"], finding["detail"]) for finding in findings] == []
    assert sum(summary["bounds"]["checked"] for summary in summaries) > 0
    bare = subprocess.check_output([sys.executable, GENERATED.path, name], text=True, timeout=200)
    assert checked.stdout.splitlines() == bare.splitlines() != []


@pytest.mark.parametrize(
    "expression",
    [
        "F.embedding(ids.view(8, 8), table)",
        "table.t().gather(1, ids.int().expand(8, 64))",
        "torch.zeros(64, 10).scatter_(1, ids[:, None], 1.0)",
        "table[ids, ids % 8]",
        "table.index_add(0, ids, torch.ones(64, 8))",
    ],
)
def test_a_bad_index_is_named_with_its_value(expression, tmp_path):
    _, [finding] = Programs("bad_indices.py").run(expression, tmp_path, "--bounds")
    assert finding["rule"] == "index-out-of-range"
    assert "index[41] is 10, but" in finding["message"]
