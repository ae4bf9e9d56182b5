"""Reads the logs of Python programs that run under the real preload, on the fake CUDA."""

import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).parent.absolute()
PROGRAMS = HERE / "programs.py"
PRELOAD = str(Path("shim/libcuvet.so").absolute())
LIBPYTHON = Path(sys.prefix, "lib", f"libpython{sysconfig.get_config_var('LDVERSION')}.so.1.0")


def line(comment):
    lines = PROGRAMS.read_text().splitlines()
    return 1 + [text.endswith(f"  # {comment}") for text in lines].index(True)


def run(command, options="log_format=json:print_limit=0", **environment):
    environment = {**os.environ, "LD_PRELOAD": PRELOAD, "CUVET_OPTIONS": options, **environment}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=50)
    assert result.returncode == 0, result
    return result


def run_program(name, *options):
    return run([sys.executable, PROGRAMS, name], *options)


def findings(result):
    records = [json.loads(text) for text in result.stderr.splitlines()]
    return [record for record in records if record["type"] == "finding"]


def python_of(site):
    frames = [frame for frame in site["stack"] if frame.get("language") == "python"]
    return [(frame["function"], frame["line"]) for frame in frames]


class EverywhereTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        result = run_program("everywhere")
        cls.thread_id = int(result.stdout)
        cls.plain, cls.callback, cls.gil, cls.generated, cls.dead, *rest = findings(result)
        cls.thread, cls.finalising, cls.finalised = rest

    def test_the_call_the_allocation_and_the_free(self):
        self.assertEqual(python_of(self.plain)[0], ("free_twice", line("second free")))
        self.assertEqual(
            python_of(self.plain["allocation"])[:2],
            [("allocate", line("allocation")), ("freed", line("call of allocate"))],
        )
        freed = self.plain["allocation"]["freed"]
        self.assertEqual(python_of(freed)[0], ("freed", line("first free")))
        self.assertNotIn("has_python_frames", self.plain["thread"])

    def test_the_interpreter_gives_way(self):
        own = [frame for frame in self.plain["stack"] if "framework" not in frame]
        self.assertEqual([f["function"] for f in own], ["free_twice", "everywhere", "<module>"])
        self.assertEqual(own[-1], self.plain["stack"][-1])
        self.assertEqual((own[-1]["file"], own[-1]["line"]), (str(PROGRAMS), line("start")))

    def test_native_frames_between_pythons(self):
        own = [frame["function"] for frame in self.callback["stack"] if "framework" not in frame]
        self.assertEqual(own, ["<lambda>", "call_through", "call_back", "everywhere", "<module>"])

    def test_another_thread_has_the_gil(self):
        self.assertEqual(python_of(self.gil)[0][1], line("without the GIL"))

    def test_generated_code(self):
        self.assertEqual(python_of(self.generated)[0][1], line("generated code"))

    def test_code_that_has_died(self):
        stack = self.dead["allocation"]["stack"]
        self.assertIn(("cell10.py", 11), [(f.get("file"), f.get("line")) for f in stack])

    def test_a_thread_without_python(self):
        self.assertEqual(python_of(self.thread), [])
        self.assertEqual(
            self.thread["thread"],
            {"name": "pt_autograd_0", "id": self.thread_id, "has_python_frames": False},
        )

    def test_during_and_after_finalisation(self):
        self.assertEqual(python_of(self.finalising), [("__del__", line("finalisation"))])
        self.assertEqual(python_of(self.finalised), [])
        self.assertEqual(python_of(self.finalised["allocation"])[0][0], "allocate")


class LogsTest(unittest.TestCase):
    def test_text_folds_a_framework_and_limits_each_line_apart(self):
        text = run_program("through_a_framework", "print_limit=1").stderr
        self.assertEqual(text.count("[double-free]"), 2, text)
        for use in "first use", "second use":
            folded = (
                r"at \(\d+ frames in the standard library and torch, through launcher <string>:1\)"
            )
            self.assertRegex(text, rf"{folded}\n +through_a_framework +programs.py:{line(use)} ")

    def test_suppressions(self):
        with tempfile.NamedTemporaryFile("w") as file:
            print("file=torch/*.py function=through_a_framework", file=file, flush=True)
            text = run_program("through_a_framework", f"suppressions={file.name}").stderr
        self.assertIn("0 errors, 0 warnings, 6 suppressed", text)

    def test_a_launch(self):
        (fault,) = [f for f in findings(run_program("fault")) if f["rule"] == "kernel-fault"]
        self.assertEqual(python_of(fault)[0][0], "clear")
        self.assertEqual(python_of(fault)[1], ("fault", line("bad launch")))

    def test_a_forked_child(self):
        (finding,) = findings(run_program("fork"))
        self.assertEqual(finding["rule"], "cuda-after-fork")
        self.assertEqual(python_of(finding)[1], ("fork", line("in the child")))

    def test_a_daemon_that_outlives_python(self):
        self.assertEqual(findings(run_program("end_beside_a_daemon")), [])

    def test_another_tool_has_replaced_the_code_destructor(self):
        self.assertEqual(findings(run_program("beside_another_watcher")), [])

    @unittest.skipIf(sys.version_info < (3, 11), "the version is not yet a variable")
    def test_an_unknown_version(self):
        result = run_program("in_a_future_python")
        self.assertEqual([python_of(finding) for finding in findings(result)], [[]])
        self.assertIn("cannot read this build of Python 3.99", result.stdout)

    @unittest.skipIf(sys.version_info >= (3, 15), "the toolchain has no libpython for it")
    def test_embedded(self):
        script = f"import sys; sys.path.append({str(HERE)!r}); import programs as p; p.free_twice()"
        for preload in PRELOAD, f"{PRELOAD} {LIBPYTHON}":
            command = [HERE / "embedder", LIBPYTHON, script]
            found = findings(run(command, PYTHONHOME=sys.prefix, LD_PRELOAD=preload))
            expected = [("free_twice", line("second free")), ("<module>", 1)]
            self.assertEqual(list(map(python_of, found)), [[]] * 6 + [expected] + [[]] * 3)
            own = [frame["function"] for frame in found[6]["stack"] if "framework" not in frame]
            self.assertEqual(own, ["free_twice", "<module>", "main"])
