"""`pytest --cuvet`, from the wheel."""

import signal
import textwrap
from xml.etree import ElementTree

import pytest

OVERRUN = "fill-out-of-bounds"

PRELUDE = """
import atexit, ctypes, os, unittest
import pytest

cuda = ctypes.CDLL("libcudart.so.13")

def allocate():
    pointer = ctypes.c_void_p()
    cuda.cudaMalloc(ctypes.byref(pointer), ctypes.c_size_t(64))
    return pointer

def fill(size):
    cuda.cudaMemset(allocate(), 0, ctypes.c_size_t(size))

def mislabel():
    cuda.cudaMemcpy(allocate(), allocate(), ctypes.c_size_t(64), 1)
"""

SUITE = f"""
def test_before(): fill(64)
def test_overrun(): fill(65)
def test_same_line_again(): fill(65)
def test_after(): fill(64)
def test_warning(): mislabel()

def test_own_failure():
    fill(65)
    assert 1 == 2

def test_skips_afterwards():
    fill(65)
    pytest.skip()

@pytest.fixture
def bad_teardown():
    yield
    fill(65)

def test_teardown(bad_teardown): pass

class Case(unittest.TestCase):
    def test_unittest(self): fill(65)
    def test_unittest_skips(self): fill(65); self.skipTest("")

@pytest.mark.xfail
def test_known_bug(): fill(65)

@pytest.mark.parametrize("size", [65, 66])
def test_same_stack(size): fill(size)

@pytest.mark.cuvet_expect("{OVERRUN}")
def test_expected(): fill(65)

@pytest.mark.cuvet_expect
def test_anything_expected(): mislabel()

@pytest.mark.cuvet_expect("{OVERRUN}")
def test_expected_in_vain(): fill(64)

@pytest.mark.cuvet_expect("copy-wrong-direction")
def test_more_than_expected(): mislabel(); fill(65)
"""


@pytest.fixture
def run_tests(scripts, run, tmp_path):
    def ran(source, *flags, **variables):
        (tmp_path / "test_it.py").write_text(PRELUDE + textwrap.dedent(source))
        return run(scripts / "python", "-m", "pytest", "--strict-markers", *flags, **variables)

    return ran


@pytest.mark.parametrize("workers", [[], ["-n", "2"]])
def test_the_test_at_fault_fails_and_shows_the_finding(workers, run_tests, tmp_path):
    done = run_tests(SUITE, "--cuvet", "--junitxml=out.xml", *workers)
    failures = {
        case.get("name").removeprefix("test_"): problem.text
        for case in ElementTree.parse(tmp_path / "out.xml").iter("testcase")
        for problem in case
        if problem.get("type") != "pytest.xfail"
    }
    assert done.returncode == 1
    assert f"expected {OVERRUN}, which was not found" in failures.pop("expected_in_vain")
    assert set(failures) == {
        *("overrun", "same_line_again", "own_failure", "skips_afterwards"),
        *("teardown", "unittest", "more_than_expected"),
        *("unittest_skips", "same_stack[65]", "same_stack[66]"),
    }
    assert all(text.count(f"[{OVERRUN}]") == 1 for text in failures.values()), failures
    assert "assert 1 == 2" in failures["own_failure"] and "test_it.py:" in failures["overrun"]
    # xdist starts its workers from strings.
    assert workers or "<module>" not in failures["overrun"]
    listed = done.stdout.partition("findings that failed no test")[2]
    assert "[copy-wrong-direction]" in listed and "test_known_bug" in listed


def test_it_does_nothing_unless_asked(run_tests):
    done = run_tests("""
        @pytest.mark.cuvet_expect("double-free")
        def test_it():
            fill(65)
            assert "libcuvet" not in open("/proc/self/maps").read()
    """)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    "source",
    [
        "fill(65)\ndef test_it(): pass",
        "atexit.register(fill, 65)\ndef test_it(): pass",
        "def test_it(): fill(65); os._exit(0)",
        "os.environ.clear()\nfill(65)\ndef test_it(): pass",
    ],
)
def test_an_error_that_no_test_reports_fails_the_run(source, run_tests):
    done = run_tests(source, "--cuvet")
    assert (done.returncode, f"[{OVERRUN}]" in done.stdout) == (1, True), done.stdout


@pytest.mark.parametrize(
    ("ending", "notes"),
    [("pass", 0), ("1 / 0", 1), ("os.abort()", 1), ("atexit.register(fill, 65)", 1)],
)
def test_a_librarys_failed_call_is_shown_if_the_run_fails(ending, notes, run_tests, tmp_path):
    (tmp_path / "site-packages").mkdir()
    (tmp_path / "site-packages/library.py").write_text("def call(f, *args): f(*args)")
    source = f"""
        import sys
        sys.path.append("{tmp_path}/site-packages")
        import library
        def test_it():
            library.call(cuda.cudaStreamCreateWithFlags, ctypes.byref(allocate()), 64)
            {ending}
    """
    done = run_tests(source, "--cuvet")
    assert done.stdout.count("[api-error]") == notes, done.stdout


def test_a_clean_run_from_addopts_leaves_a_log_that_passes(run_tests, run, scripts, tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --cuvet --cuvet-log=kept.jsonl\n")
    done = run_tests("def test_it(): fill(64)")
    assert (done.returncode, done.stdout.count("1 passed")) == (0, 1), done.stdout
    assert run(scripts / "cuvet", "report", "kept.jsonl").returncode == 0


def test_a_repeat_is_logged_once_in_each_test(run_tests, tmp_path):
    source = "def test_a(): [mislabel() for _ in range(50)]\ntest_b = test_a"
    assert run_tests(source, "--cuvet", "--cuvet-log=kept.jsonl").returncode == 0
    assert (tmp_path / "kept.jsonl").read_text().count('"type":"finding"') == 2


def test_an_expected_error_may_come_in_a_later_subtest_and_sets_no_status(run_tests):
    source = f"""
        class Case(unittest.TestCase):
            @pytest.mark.cuvet_expect("{OVERRUN}")
            def test_it(self):
                for size in (64, 65):
                    with self.subTest(): fill(size)
    """
    done = run_tests(source, "--cuvet", CUVET_OPTIONS="error_exitcode=9")
    assert done.returncode == 0, done.stdout


def test_another_plugin_acts_only_where_the_tests_run(run_tests, tmp_path):
    (tmp_path / "early.py").write_text(
        "def pytest_addoption(parser): parser.addoption('--early', action='store_true')\n"
        "def pytest_load_initial_conftests(early_config):\n"
        "    if early_config.known_args_namespace.early: open('starts', 'a').write('x')\n"
    )
    assert run_tests("def test_it(): pass", "--cuvet", "-p", "early", "--early").returncode == 0
    assert (tmp_path / "starts").read_text() == "x"


@pytest.mark.parametrize(
    ("send", "status"),
    [
        ("os.kill(os.getsid(0), signal.SIGINT)", pytest.ExitCode.INTERRUPTED),
        ("os.killpg(0, signal.SIGINT)", pytest.ExitCode.INTERRUPTED),
        ("os.kill(os.getsid(0), signal.SIGKILL)", -signal.SIGKILL),
    ],
)
def test_a_signal_reaches_the_tests_once(send, status, run_tests):
    source = f"""
        import signal, time
        def test_it():
            try:
                {send}
                time.sleep(20)
                print("outlived it")
            finally:
                time.sleep(0.5)
                print("cleaned", "up")
    """
    done = run_tests(source, "--cuvet", "-s", "--tb=no")
    assert (done.returncode, "outlived it" in done.stdout) == (status, False), done.stdout
    assert ("cleaned up" in done.stdout) == (status > 0), done.stdout


FAULTS = """
driver = ctypes.CDLL("libcuda.so.1")
PTX = b'''.version 8.0
.target sm_75
.address_size 64
.visible .entry Store(.param .u64 p) {
  .reg .u64 %rd<3>;
  ld.param.u64 %rd1, [p];
  cvta.to.global.u64 %rd2, %rd1;
  st.global.u32 [%rd2], 1;
  ret;
}'''

def launch_wild():
    allocate()
    module, kernel, wild = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p(0x123456789000)
    assert driver.cuModuleLoadData(ctypes.byref(module), PTX) == 0
    assert driver.cuModuleGetFunction(ctypes.byref(kernel), module, b"Store") == 0
    arguments = (ctypes.c_void_p * 1)(ctypes.addressof(wild))
    assert driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, arguments, None) == 0

MARK
def test_guilty(): launch_wild()
def test_victim(): assert cuda.cudaDeviceSynchronize() == 0
def test_on_the_host(): pass
def test_own_failure(): assert 1 == 2
"""


@pytest.mark.parametrize(
    ("mark", "guilty", "victim"),
    [("", "failure", "skipped"), ("@pytest.mark.cuvet_expect", None, "failure")],
)
def test_a_fault_fails_the_test_that_launched_it(mark, guilty, victim, run_tests, tmp_path):
    done = run_tests(FAULTS.replace("MARK", mark), "--cuvet", "--junitxml=out.xml")
    cases = ElementTree.parse(tmp_path / "out.xml").iter("testcase")
    outcomes = [case[0].tag if len(case) else None for case in cases]
    assert outcomes == [guilty, victim, None, "failure"], done.stdout
    assert "a victim of the GPU fault in test_it.py::test_guilty" in done.stdout
