"""guard=1 and stream_order=1 under the frameworks."""

import pytest

from watched import Programs

CORRECT, OVERRUNNING = Programs("correct.py"), Programs("overrunning.py")


# 100 elements end at a canary, and 128 at an unmapped page.
@pytest.mark.parametrize(("count", "rule"), [(100, "guard-overrun"), (128, "kernel-fault")])
@pytest.mark.parametrize("name", ["triton_kernel", "cupy_kernel"])
def test_one_element_too_far_is_named(name, count, rule, tmp_path):
    _, [finding] = OVERRUNNING.run(f"{name}:{count}", tmp_path, "--guard", "--uncached")
    assert (finding["rule"], finding["kernel"]) == (rule, "set_ones")
    assert OVERRUNNING.lines_of(finding["stack"])[0] == OVERRUNNING.line_marked(name)
    assert "past the end of argument 1" in finding["message"] + finding.get("hint", "")


def test_an_upload_past_a_numpy_array_is_named(tmp_path):
    _, [finding] = OVERRUNNING.run("numpy_upload:1000", tmp_path, "--guard")
    assert "4 bytes past the end of src" in finding["message"]
    assert OVERRUNNING.lines_of(finding["stack"])[0] == OVERRUNNING.line_marked("numpy_upload")


@pytest.mark.parametrize(
    ("name", "flag"),
    [
        ("compiled_training", "--guard-pages=1"),
        ("graphed_training", "--guard-pages=1"),
        ("nccl", "--guard-pages=1"),
        ("frees_beside_a_spinning_kernel", "--guard-pages=1"),
        ("frees_beside_a_spinning_kernel", "--guard-pages=0"),
        ("shared_tensor", "--guard-pages=0"),
        ("eager_training", "--uncached"),
        ("attention", "--uncached"),
        ("cupy_libraries", "--uncached"),
        ("jax_gradient", "--uncached"),
    ],
)
def test_a_correct_program_is_left_alone(name, flag, tmp_path):
    done, findings = CORRECT.run(name, tmp_path, "--guard", "--stream-order", flag)
    assert (done.returncode, findings) == (0, []), done.stderr[-2000:]
