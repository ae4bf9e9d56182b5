// Finds the driver's functions through cuGetProcAddress, as a static runtime does.
#include <cuda.h>

#include <cstdio>

namespace {

constexpr int kVersion = 13000;

using OldResolver = CUresult (*)(const char*, void**, int, cuuint64_t);

template <typename Function>
Function Find(const char* name, int version = kVersion, cuuint64_t flags = 0) {
  void* function = nullptr;
  cuGetProcAddress(name, &function, version, flags, nullptr);
  return reinterpret_cast<Function>(function);
}

void PrintStatus(const char* name, int version) {
  void* function = nullptr;
  auto status = static_cast<CUdriverProcAddressQueryResult>(3);  // Is none of the enumerators.
  cuGetProcAddress(name, &function, version, 0, &status);
  printf("%s@%d found=%d status=%d\n", name, version, function != nullptr, status);
}

// The null stream can be captured only where it means the per-thread stream.
void PrintCapture(const char* variant, cuuint64_t flags) {
  const auto begin = Find<decltype(&cuStreamBeginCapture)>("cuStreamBeginCapture", 12000, flags);
  const bool began = begin(nullptr, CU_STREAM_CAPTURE_MODE_RELAXED) == CUDA_SUCCESS;
  printf("%s captures=%d\n", variant, began);
  CUgraph graph = nullptr;
  if (began) cuStreamEndCapture(CU_STREAM_PER_THREAD, &graph);
}

}  // namespace

int main() {
  CUcontext context = nullptr;
  cuInit(0);
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxSetCurrent(context);

  PrintStatus("cuMemAlloc", kVersion);
  PrintStatus("cuNoSuchFunction", kVersion);
  PrintStatus("cuMemAllocAsync", 10000);
  PrintCapture("legacy", CU_GET_PROC_ADDRESS_LEGACY_STREAM);
  PrintCapture("per-thread", CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);

  // The resolver is itself looked up, in its four-argument form for CUDA 11.
  void* fill = nullptr;
  CUdeviceptr buffer = 0;
  Find<decltype(&cuMemAlloc)>("cuMemAlloc")(&buffer, 64);
  Find<OldResolver>("cuGetProcAddress", 11030)("cuMemsetD8", &fill, 11030, 0);
  printf("fill=%d\n", reinterpret_cast<decltype(&cuMemsetD8)>(fill)(buffer, 0, 65));
}
