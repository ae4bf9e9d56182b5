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

// The fake gives no range for it, like the driver for memory from a pinned host pool.
static CUdeviceptr Imported(char* pooled) {
  CUmemoryPool pool = nullptr;
  CUmemPoolPtrExportData data;
  CUdeviceptr imported = 0;
  OK(cuDeviceGetDefaultMemPool(&pool, 0));
  OK(cuMemPoolExportPointer(&data, Ptr(pooled)));
  OK(cuMemPoolImportPointer(&imported, pool, &data));
  return imported;
}

MISTAKE(FillPastEndOfPoolMemory, .error = "fill-out-of-bounds", .machine = "DEVICES=1") {
  const cudaStream_t stream = Stream();
  char* own = Pooled(64, stream);
  const CUdeviceptr imported = Imported(own);
  OK(cuMemcpyAsync(imported, Ptr(own), 64, stream));
  OK(cuMemsetD8Async(imported + 8, 0, 56, stream));
  OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  OK(cuMemsetD8Async(imported, 0, 64, stream));
  OK(cudaGraphLaunch(EndCapture(stream), stream));
  BUG(cudaMemsetAsync(own, 0, fixed ? 64 : 65, stream));
}

MISTAKE(FillOfFreedImport, .error = "use-after-free", .machine = "DEVICES=1") {
  const cudaStream_t stream = Stream();
  const CUdeviceptr imported = Imported(Pooled(64, stream));
  if (!fixed) OK(cuMemFreeAsync(imported, stream));
  BUG(cuMemsetD8Async(imported, 0, 64, stream));
}

}  // namespace cuvet::scenarios
