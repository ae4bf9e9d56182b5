// The exported symbols, and cuGetProcAddress over them. Compiled once for each driver version.

#include <cstring>

#include "tests/fake_cuda/common/forwarding.h"
#include "tests/fake_cuda/driver/api.h"
#include "tests/fake_cuda/driver/call.h"
#include "tests/fake_cuda/driver/machine.h"

#define FAKE_CUDA_VISIBILITY "default"

namespace fake_cuda::driver {

#ifdef FAKE_CUDA_OLD_DRIVER
const int kDriverVersion = 12000;
#else
const int kDriverVersion = 13000;
#endif

#define DEFINE(function, symbol, needs, per_thread, implementation, arity)          \
  FAKE_CUDA_EXPORT(CUresult, function, symbol, implementation, arity) {             \
    const Call call(symbol, Needs::needs, per_thread);                              \
    return call.Finish(call.admitted() ? implementation(FAKE_CUDA_ARGUMENTS(arity)) \
                                       : call.status());                            \
  }
#define API(name, suffix, version, needs, ...) \
  DEFINE(Export_##name##suffix, #name #suffix, needs, false, __VA_ARGS__)
#define PTDS(name, suffix, version, needs, ...)                           \
  DEFINE(Export_##name##suffix, #name #suffix, needs, false, __VA_ARGS__) \
  DEFINE(PerThread_##name##suffix, #name #suffix "_ptds", needs, true, __VA_ARGS__)
#define PTSZ(name, suffix, version, needs, ...)                           \
  DEFINE(Export_##name##suffix, #name #suffix, needs, false, __VA_ARGS__) \
  DEFINE(PerThread_##name##suffix, #name #suffix "_ptsz", needs, true, __VA_ARGS__)
#include "tests/fake_cuda/driver/entry_points.inc"
#undef API
#undef PTDS
#undef PTSZ

namespace {

constexpr int kFirstPerThreadVersion = 7000;

struct EntryPoint {
  const char* name;
  int version;
  void* legacy;
  void* per_thread;
};

#define ADDRESS(function) reinterpret_cast<void*>(&function)
#define API(name, suffix, version, ...) {#name, version, ADDRESS(Export_##name##suffix), nullptr},
#define PTDS(name, suffix, version, ...) \
  {#name, version, ADDRESS(Export_##name##suffix), ADDRESS(PerThread_##name##suffix)},
#define PTSZ PTDS
const EntryPoint kEntryPoints[] = {
#include "tests/fake_cuda/driver/entry_points.inc"
};

}  // namespace

CUresult GetProcAddress(const char* name, void** function, int version, cuuint64_t flags,
                        CUdriverProcAddressQueryResult* status) {
  if (name == nullptr || function == nullptr || version > GetMachine().version ||
      flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  const bool per_thread =
      flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM && version >= kFirstPerThreadVersion;
  *function = nullptr;
  CUdriverProcAddressQueryResult outcome = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  // The table lists the versions of one name from oldest to newest.
  for (const EntryPoint& entry : kEntryPoints) {
    if (std::strcmp(entry.name, name) != 0) continue;
    if (entry.version <= version) {
      *function = per_thread && entry.per_thread != nullptr ? entry.per_thread : entry.legacy;
    }
    outcome = *function != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS
                                   : CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
  }
  if (status != nullptr) *status = outcome;
  return CUDA_SUCCESS;
}

CUresult GetProcAddressV1(const char* name, void** function, int version, cuuint64_t flags) {
  if (CUresult error = GetProcAddress(name, function, version, flags, nullptr)) return error;
  return *function != nullptr ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

}  // namespace fake_cuda::driver
