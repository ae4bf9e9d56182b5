"""Holds the frames that cuvet reads to those that Python itself reports."""

import ctypes
import gc
import os
import subprocess
import sys
import sysconfig
import tempfile
import threading
import unittest
from pathlib import Path

HERE = Path(__file__).parent
probe = ctypes.CDLL(str(HERE / "libprobe.so"))
TAKERS = probe.Capture, probe.Remember, probe.Recognise
for function in (*TAKERS, probe.RecogniseWithoutPython):
    function.restype = ctypes.c_char_p


def own_frames():
    frames, frame = [], sys._getframe(1)
    while frame:
        frames.append(f"{frame.f_code.co_name}\t{frame.f_code.co_filename}\t{frame.f_lineno or 0}")
        frame = frame.f_back
    return frames


def compare(takers=TAKERS * 3):
    """Each way is taken thrice: it learns, finds what it has learnt, and finds that again."""
    for take in takers:
        taken, expected = os.fsdecode(take()).splitlines(), own_frames()
        assert taken == expected[: max(len(taken), 48)], (take.__name__, taken, expected)
    return len(taken)


def run(source, file="generated.py"):
    exec(compile(source, file, "exec"), {"compare": compare})


class FramesTest(unittest.TestCase):
    def test_layout_agrees_with_the_headers(self):
        self.check_layout(object.__basicsize__)

    @unittest.skipIf(sys.version_info < (3, 13), "it always has the GIL")
    def test_layout_without_the_gil_agrees_with_the_headers(self):
        self.check_layout(32, "-DPy_GIL_DISABLED=1")

    def check_layout(self, object_size, *defines):
        build = str(sys.version_info.minor), str(object_size)
        flags = subprocess.check_output([HERE / "layout_flags", *build], text=True).split()
        include = sysconfig.get_path("include")
        flags += [f"-I{include}", f"-I{include}/internal/mimalloc", *defines]
        with tempfile.TemporaryDirectory() as folder:
            program = f"{folder}/layout"
            subprocess.check_call(
                [os.environ["CC"], "-x", "c", "-O1", *flags, HERE / "layout.c", "-o", program]
            )
            subprocess.check_call([program])

    def test_lines_of_one_function(self):
        for _ in range(50):  # Long enough for the interpreter to specialise.
            compare()
            compare()

    def test_long_steps_in_the_line_table(self):
        wide = "x = [" + "len(''), " * 300 + "compare()]\n"
        backwards = "max(\n" + "\n" * 5000 + "compare(), 0,\n) and compare()\n"
        guarded = "try:\n  1 / 0\nexcept Exception as e:\n  compare()\nfinally:\n  compare()\n"
        run(wide + "\n" * 300 + "compare()\n" + backwards + guarded + "compare()")

    def test_generators_and_coroutines(self):
        def inner():
            yield compare()
            try:
                yield
            except KeyError:
                yield compare()

        def outer():
            yield from inner()

        async def leaf():
            compare()

        async def root():
            await leaf()

        generator = outer()
        next(generator), next(generator), generator.throw(KeyError())
        self.assertRaises(StopIteration, root().send, None)
        list(compare() for _ in range(2))

    def test_calls_through_c(self):
        class Thing:
            def __init__(self):
                compare()

            def __call__(self):
                return sorted([1], key=lambda _: compare())

        for _ in range(50):  # A specialised call of a class has a frame that tracebacks hide.
            Thing()()

    def test_collections_at_any_moment(self):
        failures = []

        def on_collection(phase, info):
            try:
                compare(TAKERS)
            except AssertionError as failure:
                failures.append(failure)

        def with_cells(a, b):
            yield lambda: (a, b)

        self.addCleanup(gc.set_threshold, *gc.get_threshold())
        gc.callbacks.append(on_collection)
        gc.set_threshold(1)
        kept = [with_cells([], []) for _ in range(50)]
        gc.collect(0)
        gc.callbacks.remove(on_collection)
        self.assertEqual((len(kept), failures), (50, []))

    def test_names_beyond_ascii(self):
        class Text(str):
            pass

        for name in "größe", "大小", "𠀀":
            run(f"def {name}(): compare()\n{name}()", f"/{name}/😀\udcff.py")
        for file in Text("plain.py"), Text("größe.py"):
            exec(compile("compare()", "", "exec").replace(co_filename=file))

    def test_deep_recursion_keeps_the_innermost(self):
        def recurse(depth):
            return recurse(depth - 1) if depth else compare()

        self.assertEqual(recurse(500), 256)

    def test_code_at_the_address_of_dead_code(self):
        template = compile("def f():\n  compare()", "", "exec").co_consts[0]
        addresses = set()
        for i in range(200):
            changes = [{"co_firstlineno": i}, {"co_name": f"f{i}"}, {"co_filename": f"{i}.py"}]
            code = template.replace(**changes[i // 70])
            addresses.add(id(code))
            exec(code)
            del code
            gc.collect(0)
        self.assertLess(len(addresses), 150)
        for i in range(100):  # These differ only in their line tables.
            run("x = 0" + "\n" * (i + 1) + "compare()")

    def test_threads_at_once(self):
        depths = []

        def work():
            for i in range(30):
                run("\n" * i + "compare()")
            depths.append(compare())

        threads = [threading.Thread(target=work) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.assertEqual(len(depths), 4)

    def test_while_traced(self):
        def tracer(frame, event, argument):
            compare(TAKERS)
            return tracer

        def traced():
            yield 1

        sys.settrace(tracer)
        try:
            list(traced())
        finally:
            sys.settrace(None)

    def test_launches_can_go_without(self):
        self.assertEqual(probe.RecogniseWithoutPython(), b"")
