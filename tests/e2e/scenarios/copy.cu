// Copies of one run of bytes: plain, peer, symbol and batch.
#include <sys/mman.h>

#include <cstring>

#include "tests/e2e/scenarios/resources.h"
#include "tests/e2e/scenarios/scenario.h"

namespace cuvet::scenarios {

__device__ char lookup_table[1000];

MISTAKE(UploadPastEnd, .error = "copy-out-of-bounds",
        .says = {"writes 1 byte past the end of dst", "1,001", "1,000"}) {
  BUG(cudaMemcpy(Device(1000), Pageable(2000), fixed ? 1000 : 1001, kUpload));
}

MISTAKE(AsyncDownloadFromOffsetPastEnd, .error = "copy-out-of-bounds",
        .says = {"reads 24 bytes past the end of src"}) {
  BUG(cudaMemcpyAsync(Pinned(2000), Device(1000) + (fixed ? 500 : 524), 500, kDownload, Stream()));
}

MISTAKE(DownloadPastPinnedEnd, .error = "copy-out-of-bounds", .says = {"4,096 bytes past", "dst"}) {
  BUG(cudaMemcpy(Pinned(fixed ? 8192 : 4096), Device(8192), 8192, kDownload));
}

MISTAKE(InferredCopyPastManagedEnd, .error = "copy-out-of-bounds", .says = {"96 bytes past"}) {
  BUG(cudaMemcpy(Device(4096), Managed(4000), fixed ? 4000 : 4096, cudaMemcpyDefault));
}

MISTAKE(UploadRunsIntoUnmappedHostMemory, .error = "copy-out-of-bounds", .says = {"src"},
        .fatal = true) {
  char* device = Device(2 * kPage);
  char* host = Pageable(2 * kPage);
  VERIFY(fixed || munmap(host + kPage, kPage) == 0);
  BUG(cudaMemcpy(device, host, 2 * kPage, kUpload));
}

MISTAKE(CopyPastPoolAllocation, .error = "copy-out-of-bounds", .says = {"24 bytes past"}) {
  const cudaStream_t stream = Stream();
  BUG(cudaMemcpyAsync(Pooled(1000, stream), Pinned(1024), fixed ? 1000 : 1024, kUpload, stream));
}

MISTAKE(CopyPastLastMapping, .error = "copy-out-of-bounds", .says = {"100 bytes past"},
        .fatal = true) {
  char* range = MapGranule(Reserved(2));
  if (fixed) MapGranule(range + kGranule);
  BUG(cudaMemcpy(range + kGranule - 100, Pageable(200), 200, kUpload));
}

MISTAKE(DriverUploadPastEnd, .error = "copy-out-of-bounds", .says = {"1 byte past"}) {
  BUG(cuMemcpyHtoD(Ptr(Device(1000)), Pageable(2000), fixed ? 1000 : 1001));
}

MISTAKE(DriverAsyncDownloadPastEnd, .error = "copy-out-of-bounds", .says = {"reads 1 byte past"}) {
  BUG(cuMemcpyDtoHAsync(Pinned(2000), Ptr(Device(1000)), fixed ? 1000 : 1001, Stream()));
}

MISTAKE(DriverDeviceCopyPastEnd, .error = "copy-out-of-bounds", .says = {"1 byte past"}) {
  BUG(cuMemcpyDtoD(Ptr(Device(2000)), Ptr(Device(1000)), fixed ? 1000 : 1001));
}

MISTAKE(DriverInferredCopyPastEnd, .error = "copy-out-of-bounds", .says = {"1 byte past"}) {
  BUG(cuMemcpyAsync(Ptr(Device(1000)), Ptr(Pinned(2000)), fixed ? 1000 : 1001, nullptr));
}

MISTAKE(PeerCopyPastEnd, .error = "copy-out-of-bounds", .says = {"1 byte past"}) {
  BUG(cudaMemcpyPeer(Device(1000), 0, Device(2000), 0, fixed ? 1000 : 1001));
}

MISTAKE(PeerCopyToAbsentDevice, .error = "invalid-device", .says = {"device 99"}) {
  BUG(cudaMemcpyPeerAsync(Device(64), fixed ? 0 : 99, Device(64), 0, 64, Stream()));
}

MISTAKE(BatchItemPastEnd, .error = "copy-out-of-bounds", .says = {"24 bytes past"}) {
  void* dsts[] = {Device(1024), Device(1000)};
  const void* srcs[] = {Device(1024), Device(1024)};
  const size_t sizes[] = {1024, fixed ? 1000u : 1024u};
  cudaMemcpyAttributes attributes = {.srcAccessOrder = cudaMemcpySrcAccessOrderStream};
  size_t first = 0;
  BUG(cudaMemcpyBatchAsync(dsts, srcs, sizes, 2, &attributes, &first, 1, Stream()));
}

MISTAKE(DriverBatchItemFreed, .error = "use-after-free", .says = {"freed"}, .fatal = true) {
  CUdeviceptr dsts[] = {Ptr(Device(64)), Ptr(Device(64))};
  CUdeviceptr srcs[] = {Ptr(Device(64)), Ptr(FreedUnless(fixed, Device(64)))};
  size_t sizes[] = {64, 64};
  CUmemcpyAttributes attributes = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
  size_t first = 0;
  BUG(cuMemcpyBatchAsync(dsts, srcs, sizes, 2, &attributes, &first, 1, Stream()));
}

MISTAKE(CopyToSymbolPastEnd, .error = "copy-out-of-bounds", .says = {"8 bytes past"}) {
  BUG(cudaMemcpyToSymbol(lookup_table, Pageable(1000), 1000, fixed ? 0 : 8));
}

MISTAKE(AsyncCopyFromSymbolPastEnd, .error = "copy-out-of-bounds", .says = {"1 byte past"}) {
  const size_t bytes = fixed ? 1000 : 1001;
  BUG(cudaMemcpyFromSymbolAsync(Pinned(2000), lookup_table, bytes, 0, kDownload, Stream()));
}

MISTAKE(SymbolGivenByName, .error = "invalid-symbol", .says = {"symbol"}) {
  const void* symbol = fixed ? lookup_table : "lookup_table";
  BUG(cudaMemcpyToSymbol(symbol, Pageable(8), 8));
}

MISTAKE(SymbolGivenByDeviceAddress, .error = "invalid-symbol", .says = {"symbol"}) {
  void* address = nullptr;
  OK(cudaGetSymbolAddress(&address, lookup_table));
  const void* symbol = fixed ? lookup_table : address;
  BUG(cudaMemcpyFromSymbol(Pageable(8), symbol, 8));
}

MISTAKE(UploadToFreed, .error = "use-after-free", .says = {"dst", "freed"}) {
  BUG(cudaMemcpy(FreedUnless(fixed, Device(1000)), Pageable(1000), 1000, kUpload));
}

MISTAKE(DriverDownloadFromInsideFreed, .error = "use-after-free", .says = {"src", "freed"}) {
  BUG(cuMemcpyDtoH(Pageable(100), Ptr(FreedUnless(fixed, Device(1000)) + 100), 100));
}

MISTAKE(DownloadAfterFreeAsync, .error = "use-after-free", .says = {"freed"}, .fatal = true) {
  const cudaStream_t stream = Stream();
  char* host = Pinned(1000);
  char* device = Pooled(1000, stream);
  if (!fixed) OK(cudaFreeAsync(device, stream));
  BUG(cudaMemcpyAsync(host, device, 1000, kDownload, stream));
}

MISTAKE(UploadAfterUnmap, .error = "use-after-free", .says = {"dst"}, .fatal = true) {
  char* mapping = MapGranule(Reserved(1));
  if (!fixed) OK(cuMemUnmap(Ptr(mapping), kGranule));
  BUG(cudaMemcpy(mapping, Pageable(64), 64, kUpload));
}

MISTAKE(UploadToWildPointer, .error = "unknown-pointer", .says = {"dst", "0x123456789000"}) {
  BUG(cudaMemcpy(fixed ? Device(64) : Wild(), Pageable(64), 64, kUpload));
}

MISTAKE(KindOutsideEnum, .error = "copy-invalid-kind", .says = {"kind", "7"}) {
  BUG(cudaMemcpy(Device(64), Pageable(64), 64, static_cast<cudaMemcpyKind>(fixed ? 4 : 7)));
}

MISTAKE(AsyncKindOutsideEnum, .error = "copy-invalid-kind", .says = {"kind", "5"}) {
  BUG(cudaMemcpyAsync(Device(64), Pinned(64), 64, static_cast<cudaMemcpyKind>(fixed ? 1 : 5)));
}

MISTAKE(UploadLabelledDownload, .error = "copy-wrong-direction", .says = {"HostToDevice|HtoD"}) {
  BUG(cudaMemcpy(Device(64), Pageable(64), 64, fixed ? kUpload : kDownload));
}

MISTAKE(DownloadLabelledUpload, .error = "copy-wrong-direction", .says = {"DeviceToHost|DtoH"}) {
  BUG(cudaMemcpyAsync(Pageable(64), Device(64), 64, fixed ? kDownload : kUpload, Stream()));
}

MISTAKE(DeviceSourceLabelledHost, .warning = "copy-wrong-direction", .says = {"src", "device"}) {
  BUG(cudaMemcpy(Device(64), Device(64), 64, fixed ? kOnDevice : kUpload));
}

MISTAKE(UploadIntoPinned, .warning = "copy-wrong-direction", .says = {"dst", "pinned"}) {
  char* host = Pinned(64, fixed ? cudaHostAllocMapped : cudaHostAllocDefault);
  BUG(cudaMemcpy(host, Pageable(64), 64, kUpload));
}

MISTAKE(DownloadFromPinned, .warning = "copy-wrong-direction", .says = {"src", "pinned"}) {
  char* host = Pinned(64, fixed ? cudaHostAllocMapped : cudaHostAllocDefault);
  BUG(cudaMemcpy(Pageable(64), host, 64, kDownload));
}

MISTAKE(ShiftInPlace, .error = "copy-overlap", .says = {"overlap", "500 bytes after"}) {
  char* buffer = Device(1024);
  BUG(cudaMemcpy(buffer + (fixed ? 512 : 500), buffer, 512, kOnDevice));
}

MISTAKE(DriverShiftInPlace, .error = "copy-overlap", .says = {"overlap", "511 bytes before"}) {
  const CUdeviceptr buffer = Ptr(Device(1024));
  BUG(cuMemcpyDtoDAsync(buffer, buffer + (fixed ? 512 : 511), 512, Stream()));
}

MISTAKE(NegativeCopySize, .error = "size-overflow", .says = {"negative", "-4"}) {
  const int bytes = fixed ? 4 : -4;
  BUG(cudaMemcpy(Device(64), Device(64), bytes, kOnDevice));
}

CORRECT(BytesSurviveARoundTrip) {
  const char sent[] = "there and back";
  char received[sizeof(sent)] = {};
  char* first = Device(sizeof(sent));
  char* second = Device(sizeof(sent));
  OK(cudaMemcpy(first, sent, sizeof(sent), kUpload));
  OK(cuMemcpyDtoD(Ptr(second), Ptr(first), sizeof(sent)));
  OK(cudaMemcpy(received, second, sizeof(sent), kDownload));
  VERIFY(std::strcmp(sent, received) == 0);
}

}  // namespace cuvet::scenarios
