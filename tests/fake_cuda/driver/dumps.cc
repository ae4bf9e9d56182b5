#include "tests/fake_cuda/driver/dumps.h"

#include <cxxabi.h>
#include <dlfcn.h>

#include <chrono>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <tuple>
#include <utility>

#include "tests/fake_cuda/driver/api.h"
#include "tests/fake_cuda/driver/contexts.h"
#include "tests/fake_cuda/driver/handles.h"
#include "tests/fake_cuda/driver/machine.h"

namespace fake_cuda::driver {
namespace {

using cuvet::dump::Exception;

constexpr std::chrono::milliseconds kQuickestFault(3);

struct Dumps {
  struct Pending {
    DumpedFault fault;
    int waits_before;
  };

  bool are_on = false;
  unsigned flags = 0;
  std::string file;
  std::map<CUcontext, Pending> pending;
  std::recursive_mutex lock;
  void* writer = nullptr;
};

Exception ExceptionOf(CUresult error) {
  switch (error) {
    case CUDA_ERROR_ASSERT:
      return Exception::kAssert;
    case CUDA_ERROR_MISALIGNED_ADDRESS:
      return Exception::kMisalignedAddress;
    case CUDA_ERROR_ILLEGAL_ADDRESS:
      return Exception::kIllegalAddress;
    default:
      return Exception::kNone;
  }
}

void Print(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  std::vfprintf(stderr, format, arguments);
  va_end(arguments);
}

// In pieces, as the driver does. The fake blames the last thread, and makes the rest up.
void PrintAssertion(const DumpedFault& fault) {
  char* function = abi::__cxa_demangle(fault.kernel.c_str(), nullptr, nullptr, nullptr);
  Print("fake.cu:7: void %s", function != nullptr ? function : fault.kernel.c_str());
  std::free(function);
  Print(": block: [%u,0,0], thread: [%u,0,0]", fault.grid.x - 1, fault.block.x - 1);
  Print(" Assertion `%s` failed.\n", "false");
}

void TellOfDump(const DumpedFault& fault) {
  if (void* writer = dlopen("libcudadebugger.so.1", RTLD_NOW)) {
    Global<Dumps>().writer = writer;
    reinterpret_cast<void (*)(const char*, int)>(dlsym(writer, "FakeTellOfDump"))(
        GetMachine().loses_dumps == 2 ? nullptr : fault.kernel.c_str(),
        static_cast<int>(fault.exception));
  }
}

}  // namespace

bool AreDumpsOn() { return Global<Dumps>().are_on; }

CUresult NoteKernelFault(CUcontext context, CUresult error, DumpedFault fault) {
  std::this_thread::sleep_for(kQuickestFault);
  if (GetMachine().hardware_error != 0) return static_cast<CUresult>(GetMachine().hardware_error);
  if (error == CUDA_ERROR_ASSERT) PrintAssertion(fault);
  if (!context->dumps) return error;
  fault.context = reinterpret_cast<uint64_t>(context);
  fault.exception = ExceptionOf(error);
  fault.has_thread = !GetMachine().threads_exit;
  if (GetMachine().loses_dumps != 0) {
    TellOfDump(fault);
    std::thread([] { std::ignore = Global<Dumps>().lock.try_lock(); }).join();
  } else {
    Global<Dumps>().pending[context] = {std::move(fault), GetMachine().threads_exit ? 1 : 0};
  }
  return error == CUDA_ERROR_ASSERT ? CUDA_ERROR_LAUNCH_FAILED : error;
}

bool HidesFault(CUcontext context) {
  Dumps& dumps = Global<Dumps>();
  const auto pending = dumps.pending.find(context);
  if (pending == dumps.pending.end()) return false;
  if (pending->second.waits_before-- > 0) return true;
  TellOfDump(pending->second.fault);
  std::ofstream(dumps.file) << WriteDump(pending->second.fault);
  if ((dumps.flags & CU_COREDUMP_SKIP_ABORT) == 0) std::abort();
  dumps.pending.erase(pending);
  context->fault_seen = true;
  return true;
}

void NoteEndOfContext() {
  const std::lock_guard lock(Global<Dumps>().lock);
  if (void* writer = Global<Dumps>().writer) {
    reinterpret_cast<void (*)()>(dlsym(writer, "FakeTellOfContextsEnd"))();
  }
}

CUresult CoredumpSetAttribute(CUcoredumpSettings setting, void* value, size_t* size) {
  if (value == nullptr || size == nullptr) return CUDA_ERROR_INVALID_VALUE;
  Dumps& dumps = Global<Dumps>();
  switch (setting) {
    case CU_COREDUMP_ENABLE_ON_EXCEPTION:
      dumps.are_on = *static_cast<bool*>(value);
      // The real driver can load no more code into such a context.
      if (const CUcontext context = CurrentContext(); context && context->dumps && !dumps.are_on) {
        context->fault = CUDA_ERROR_INVALID_VALUE;
      }
      return CUDA_SUCCESS;
    case CU_COREDUMP_FILE:
      dumps.file = static_cast<char*>(value);
      return CUDA_SUCCESS;
    case CU_COREDUMP_GENERATION_FLAGS:
      dumps.flags = *static_cast<unsigned*>(value);
      return CUDA_SUCCESS;
    default:
      return CUDA_ERROR_INVALID_VALUE;
  }
}

}  // namespace fake_cuda::driver
