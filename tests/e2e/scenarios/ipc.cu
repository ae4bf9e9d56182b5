// Memory of another process.
#include "tests/e2e/scenarios/resources.h"
#include "tests/e2e/scenarios/scenario.h"

namespace cuvet::scenarios {

// One exporter serves them all, as it is slow to start.
static const cudaIpcMemHandle_t& Handle() {
  static const cudaIpcMemHandle_t handle = ForeignHandle();
  return handle;
}

MISTAKE(FillPastImportedEnd, .error = "fill-out-of-bounds", .says = {"1 byte past"}) {
  char* memory = OpenIpc(Handle());
  BUG(cudaMemset(memory, 0, fixed ? kGranule : kGranule + 1));
  OK(cudaDeviceSynchronize());
  OK(cudaIpcCloseMemHandle(memory));
}

// Opens are counted, so in the fixed twin one is left.
MISTAKE(DownloadAfterLastClose, .error = "use-after-free", .says = {"src"}) {
  char* host = Pageable(64);
  char* memory = OpenIpc(Handle());
  VERIFY(OpenIpc(Handle()) == memory);
  OK(cudaIpcCloseMemHandle(memory));
  if (!fixed) OK(cudaIpcCloseMemHandle(memory));
  BUG(cudaMemcpy(host, memory, 64, kDownload));
  if (fixed) OK(cudaIpcCloseMemHandle(memory));
}

MISTAKE(FreeImported, .error = "free-wrong-deallocator", .says = {"IpcCloseMemHandle"}) {
  BUG(cudaFree(fixed ? Device(64) : OpenIpc(Handle())));
}

// The driver gives no range for memory from another process's pinned host pool.
MISTAKE(FillPastEndOfPoolMemory, .error = "fill-out-of-bounds", .machine = "DEVICES=1") {
  const cudaStream_t stream = Stream();
  CUmemoryPool pool = nullptr;
  OK(cuDeviceGetDefaultMemPool(&pool, 0));
  char* own = Pooled(64, stream);
  CUmemPoolPtrExportData data;
  CUdeviceptr imported = 0;
  OK(cuMemPoolExportPointer(&data, Ptr(own)));
  OK(cuMemPoolImportPointer(&imported, pool, &data));
  OK(cuMemcpyAsync(imported, Ptr(own), 64, stream));
  OK(cuMemsetD8Async(imported + 8, 0, 56, stream));
  VERIFY(TRY(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL)) == 0);
  OK(cuMemsetD8Async(imported, 0, 64, stream));
  OK(cudaGraphLaunch(EndCapture(stream), stream));
  OK(cuMemFreeAsync(imported, stream));
  BUG(cudaMemsetAsync(own, 0, fixed ? 64 : 65, stream));
}

}  // namespace cuvet::scenarios
