"""Programs that make mistakes in awkward circumstances, chosen by name. Each exits with 7."""

import _ctypes
import contextlib
import ctypes
import multiprocessing
import os
import resource
import shutil
import signal
import subprocess
import sys


def allocate(cuda):
    buffer = ctypes.c_void_p()
    assert cuda.cudaMalloc(ctypes.byref(buffer), ctypes.c_size_t(64)) == 0
    return buffer


def overrun(count=1, depth=0):
    if int(depth):
        return overrun(count, int(depth) - 1)
    cuda = ctypes.CDLL("libcudart.so.13")
    buffer = allocate(cuda)
    for _ in range(int(count)):
        cuda.cudaMemset(buffer, 0, ctypes.c_size_t(65))


def overrun_with_default_signals():
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    overrun(5)


def limit_files(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(size), int(size)))
    overrun_with_default_signals()


def close_everything():
    overrun()
    os.closerange(0, 4096)
    overrun()


def reuse_everything(path, start_first):
    if int(start_first):
        allocate(ctypes.CDLL("libcudart.so.13"))
    os.closerange(0, 4096)
    libc = ctypes.CDLL(None)
    while 0 <= libc.open(path.encode(), os.O_WRONLY | os.O_CREAT, 0o600) < 1000:
        pass
    overrun()


def capture_stderr(path):
    os.dup(2)
    os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), 2)
    overrun()


def reopen_stderr(path, mistakes):
    """As a daemon does, which keeps no copy of the first."""
    os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), 2)
    overrun(mistakes)


def resident_kib():
    with open("/proc/self/statm") as sizes:
        return int(sizes.read().split()[1]) * 4


def load_plugins(plugin, folder):
    """Prints the memory taken by a finding in each of ten more copies of a plug-in."""
    sizes = []
    for index in range(11):
        ctypes.CDLL(shutil.copy(plugin, f"{folder}/plugin{index}.so")).main()
        sizes.append(resident_kib())
    os.write(1, f"growth={sizes[-1] - sizes[0]}\n".encode())


def leak_from_plugins(plugin, folder):
    """Each copy is unloaded before the next takes its addresses."""
    for name in ("first", "second"):
        library = ctypes.CDLL(shutil.copy(plugin, f"{folder}/{name}.so"))
        library.main()
        _ctypes.dlclose(library._handle)


def relay_stderr():
    reader, writer = os.pipe()
    os.dup2(writer, 2)
    overrun()
    os.write(1, os.read(reader, 1 << 16))


def get_killed(mistakes):
    overrun(mistakes)
    os.kill(os.getpid(), signal.SIGKILL)


def reload_runtime():
    for round in range(10):
        cuda = ctypes.CDLL("libcudart.so.13")
        buffer = allocate(cuda)
        cuda.cudaMemset(buffer, 0, ctypes.c_size_t(65 if round == 9 else 64))
        assert cuda.cudaFree(buffer) == 0
        _ctypes.dlclose(cuda._handle)


def overrun_after_setting(*settings):
    """As Lightning's first process does, which may have used CUDA before it starts the others."""
    allocate(ctypes.CDLL("libcudart.so.13"))
    os.environ.update(setting.split("=") for setting in settings)
    overrun()


def look_up_in_driver(symbol):
    driver = ctypes.CDLL("libcuda.so.1")
    hasattr(driver, symbol)
    overrun()


def load_and_overrun(library):
    ctypes.CDLL(library)
    overrun()


def import_callers(folder):
    """A module in `folder`, which is a framework's if that is site-packages.

    Each of its functions `a` to `e` calls its first argument with the others.
    """
    os.makedirs(folder)
    with open(f"{folder}/callers.py", "w") as module:
        module.writelines(f"def {name}(call, *args): return call(*args)\n" for name in "abcde")
    sys.path.append(folder)
    return __import__("callers")


def fail(caller, function, size):
    assert caller(function, ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(size)) != 0


def end_by(ending, status):
    (sys.exit if ending == "exit" else getattr(ctypes.CDLL(None), ending))(int(status))


def fail_calls(folder, function, sizes, status, ending="exit"):
    """`sizes` are powers of two, which no call takes as a size or as flags."""
    callers, cuda = import_callers(folder), ctypes.CDLL("libcudart.so.13")
    for _ in range(3):
        allocate(cuda)
        for size in sizes.split(","):
            fail(callers.a, getattr(cuda, function), 2 ** int(size) + 64)
    end_by(ending, status)


def fail_in_turn(folder, steps, ending, status=1):
    """A step is a caller's name, and then a number if it asks for memory instead of a stream."""
    callers, cuda = import_callers(folder), ctypes.CDLL("libcudart.so.13")
    allocate(cuda)
    for step in steps.split():
        function = cuda.cudaMalloc if step[1:] else cuda.cudaStreamCreateWithFlags
        fail(getattr(callers, step[0]), function, 2**50 + int(step[1:] or 64))
    end_by(ending, status)


def hold_notes(callers, names):
    cuda = ctypes.CDLL("libcudart.so.13")
    allocate(cuda)
    for name in names:
        fail(getattr(callers, name), cuda.cudaStreamCreateWithFlags, 64)


def fail_among_signals(folder):
    hold_notes(import_callers(folder), "a")
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.setitimer(signal.ITIMER_REAL, 0.1, 0.1)
    os._exit(3)


def fail_in_workers(folder, count):
    callers = import_callers(folder)
    barrier = multiprocessing.Barrier(int(count))
    for _ in range(int(count)):
        if os.fork() == 0:
            hold_notes(callers, "abcd")
            barrier.wait()
            os._exit(1)
    for _ in range(int(count)):
        os.wait()


def fail_under_limit(folder, limit, value):
    callers = import_callers(folder)
    hold_notes(callers, "a")
    resource.setrlimit(getattr(resource, limit), (int(value), int(value)))
    hold_notes(callers, "bcd")
    os._exit(1)


def fail_after_children(folder):
    hold_notes(import_callers(folder), "a")
    if os.fork() == 0:
        os._exit(1)
    os.wait()
    with contextlib.suppress(FileNotFoundError):
        subprocess.run(["/no/such/program"])  # A child of vfork, which ends by _exit(255).
    os.write(2, b"children ended\n")
    os._exit(1)


def allocate_in_capture():
    cuda = ctypes.CDLL("libcudart.so.13")
    stream = ctypes.c_void_p()
    assert cuda.cudaStreamCreate(ctypes.byref(stream)) == 0
    assert cuda.cudaStreamBeginCapture(stream, 0) == 0
    assert cuda.cudaMalloc(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(64)) != 0


def allocate_each_kind():
    cuda = ctypes.CDLL("libcudart.so.13")
    result = ctypes.byref(allocate(cuda))
    assert cuda.cudaMallocAsync(result, ctypes.c_size_t(64), None) == 0
    assert cuda.cudaMallocManaged(result, ctypes.c_size_t(64), 1) == 0
    assert cuda.cudaMallocHost(result, ctypes.c_size_t(64)) == 0


globals()[sys.argv[1]](*sys.argv[2:])
sys.exit(7)
