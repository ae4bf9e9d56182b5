#include "tests/fake_cuda/driver/dumps.h"

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <map>
#include <string>
#include <thread>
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

}  // namespace

bool AreDumpsOn() { return Global<Dumps>().are_on; }

CUresult NoteKernelFault(CUcontext context, CUresult error, DumpedFault fault) {
  std::this_thread::sleep_for(kQuickestFault);
  if (GetMachine().hardware_error != 0) return static_cast<CUresult>(GetMachine().hardware_error);
  if (!context->dumps) return error;
  fault.context = reinterpret_cast<uint64_t>(context);
  fault.exception = ExceptionOf(error);
  fault.has_thread = !GetMachine().threads_exit;
  if (!GetMachine().loses_dumps)
    Global<Dumps>().pending[context] = {std::move(fault), GetMachine().threads_exit ? 1 : 0};
  return error == CUDA_ERROR_ASSERT ? CUDA_ERROR_LAUNCH_FAILED : error;
}

bool HidesFault(CUcontext context) {
  Dumps& dumps = Global<Dumps>();
  const auto pending = dumps.pending.find(context);
  if (pending == dumps.pending.end()) return false;
  if (pending->second.waits_before-- > 0) return true;
  std::ofstream(dumps.file) << WriteDump(pending->second.fault);
  if ((dumps.flags & CU_COREDUMP_SKIP_ABORT) == 0) std::abort();
  dumps.pending.erase(pending);
  context->fault_seen = true;
  return true;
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
