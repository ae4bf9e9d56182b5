"""Programs with mistakes, which logs_test.py runs under cuvet. Comments name the lines."""

import ctypes
import mmap
import os
import sys
import threading
import time
from ctypes import byref, c_size_t, c_void_p

HERE = os.path.dirname(os.path.abspath(__file__))
cuda = ctypes.CDLL("libcuda.so.1")
extension = ctypes.CDLL(f"{HERE}/libextension.so")
free = cuda.cuMemFree_v2
context = c_void_p()
if sys.argv[1:] == ["in_a_future_python"]:  # cuvet looks at the version at cuInit.
    version = ctypes.c_ulong.in_dll(ctypes.pythonapi, "Py_Version")
    page = c_void_p(ctypes.addressof(version) & -mmap.PAGESIZE)
    everything = mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC
    assert ctypes.CDLL(None).mprotect(page, c_size_t(mmap.PAGESIZE), everything) == 0
    version.value = 0x036300F0
cuda.cuInit(0)
cuda.cuDevicePrimaryCtxRetain(byref(context), 0)
cuda.cuCtxSetCurrent(context)

PTX = b""".version 7.0
.target sm_75
.address_size 64
.visible .entry clear(.param .u64 clear_param_0)
{
  .reg .b32 %r<2>;
  .reg .b64 %rd<3>;
  ld.param.u64 %rd1, [clear_param_0];
  cvta.to.global.u64 %rd2, %rd1;
  mov.u32 %r1, 0;
  st.global.u32 [%rd2], %r1;
  ret;
}
"""


def allocate():
    block = c_void_p()
    cuda.cuMemAlloc_v2(byref(block), c_size_t(64))  # allocation
    return block


def freed():
    block = allocate()  # call of allocate
    free(block)  # first free
    return block


def free_twice():
    free(freed())  # second free


def call_back():
    callback = ctypes.CFUNCTYPE(ctypes.c_int, c_void_p)(lambda _: free(freed()))
    extension.call_through(callback, None)


def free_while_another_has_the_gil():
    is_waiting = ctypes.c_int()

    def keep_gil():
        while not is_waiting.value:
            time.sleep(0.001)
        ctypes.PyDLL(f"{HERE}/libextension.so").keep_gil()

    block, thread = freed(), threading.Thread(target=keep_gil)
    thread.start()
    extension.call_without_gil(free, block, byref(is_waiting))  # without the GIL
    thread.join()


def free_from_generated_code():
    # push rbp; xor ebp, ebp; call rsi; pop rbp; ret: it has no unwind table and no frame pointer.
    page = mmap.mmap(-1, mmap.PAGESIZE, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    page.write(bytes.fromhex("55 31ed ffd6 5d c3"))
    address = ctypes.addressof(ctypes.c_char.from_buffer(page))
    ctypes.CFUNCTYPE(ctypes.c_int, c_void_p, c_void_p)(address)(freed(), free)  # generated code


def free_after_its_code_has_died():
    names = {"allocate": allocate, "blocks": []}
    for i in range(20):
        exec(compile("\n" * i + "blocks.append(allocate())", f"cell{i}.py", "exec"), names)
    for _ in range(2):
        free(names["blocks"][10])


def free_on_a_native_thread():
    extension.set_job(cuda.cuCtxSetCurrent, context, free, freed())
    print(extension.do_job_on_thread(b"pt_autograd_0"))


class Holder:
    def __init__(self):
        self.free, self.block = free, freed()

    def __del__(self):
        self.free(self.block)  # finalisation


def everywhere():
    free_twice()
    call_back()
    free_while_another_has_the_gil()
    free_from_generated_code()
    free_after_its_code_has_died()
    free_on_a_native_thread()
    sys.holder = Holder()
    extension.set_job(cuda.cuCtxSetCurrent, context, free, freed())
    extension.do_job_at_exit()


def through_a_framework():
    source = "def descend(n, f, x):\n  return descend(n - 1, f, x) if n else launcher(f, x)"
    names = {}
    exec("def launcher(f, x): return f(x)", names)  # As torch.compile generates one.
    exec(compile(source, "/env/site-packages/torch/nn.py", "exec"), names)
    for _ in range(3):
        names["descend"](30, free, freed())  # first use
        names["descend"](30, free, freed())  # second use


def fault():
    module, kernel = c_void_p(), c_void_p()
    cuda.cuModuleLoadData(byref(module), PTX)
    cuda.cuModuleGetFunction(byref(kernel), module, b"clear")

    def clear(pointer):
        arguments = (c_void_p * 1)(ctypes.addressof(pointer))
        cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, arguments, None)

    good = allocate()
    for _ in range(10):
        clear(good)
    cuda.cuCtxSynchronize()
    clear(c_void_p(0))  # bad launch
    cuda.cuCtxSynchronize()


def fork():
    allocate()
    if os.fork() == 0:
        allocate()  # in the child
        os._exit(0)
    assert os.wait()[1] == 0


def end_beside_a_daemon():
    def work():
        cuda.cuCtxSetCurrent(context)
        extension.repeat(cuda.cuMemAlloc_v2, free, byref(has_begun))

    has_begun = ctypes.c_int()
    threading.Thread(target=work, daemon=True).start()
    while not has_begun.value:
        time.sleep(0.001)


def in_a_future_python():
    free_twice()
    probe = ctypes.CDLL(f"{HERE}/libprobe.so")
    probe.Capture()
    probe.Unavailable.restype = ctypes.c_char_p
    print(probe.Unavailable().decode())


def beside_another_watcher():
    allocate()  # The preloaded library gets to the code type first.
    sys.path.insert(0, HERE)
    import frames_test

    frames_test.FramesTest().test_code_at_the_address_of_dead_code()


if __name__ == "__main__":
    globals()[sys.argv[1]]()  # start
