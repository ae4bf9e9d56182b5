// Copies under repair=1, each checked by the bytes that it leaves.
#include <cstring>
#include <vector>

#include "tests/e2e/scenarios/resources.h"
#include "tests/e2e/scenarios/scenario.h"

namespace cuvet::scenarios {
namespace {

using Bytes = std::vector<char>;

// Every buffer is 4 slices of 8 rows of 64 bytes.
constexpr size_t kPitch = 64;
constexpr size_t kRows = 8;
constexpr size_t kSize = 4 * kRows * kPitch;
constexpr auto kNoKind = static_cast<cudaMemcpyKind>(7);
constexpr Repair kRepaired = Repair::kSucceeds;

Bytes Pattern() {
  Bytes bytes(kSize);
  for (size_t i = 0; i < kSize; ++i) bytes[i] = static_cast<char>(1 + i % 251);
  return bytes;
}

char* Holding(const Bytes& bytes, char* memory) {
  OK(cudaMemcpy(memory, bytes.data(), kSize, cudaMemcpyDefault));
  OK(cudaDeviceSynchronize());
  return memory;
}

char* Filled(char* memory) { return Holding(Pattern(), memory); }
char* Zeroed(char* memory) { return Holding(Bytes(kSize), memory); }

// Does not wait, so it shows whether the copy did.
Bytes OnHost(const char* memory) { return {memory, memory + kSize}; }

Bytes Contents(const char* memory) {
  Bytes bytes(kSize);
  OK(cudaDeviceSynchronize());
  OK(cudaMemcpy(bytes.data(), memory, kSize, cudaMemcpyDefault));
  return bytes;
}

// `bytes`, once a box has been copied into them from an offset in the pattern.
Bytes With(Bytes bytes, size_t to, size_t from, size_t width, size_t rows = 1, size_t slices = 1) {
  const Bytes pattern = Pattern();
  for (size_t row = 0; row < rows * slices; ++row) {
    const size_t at = (row / rows * kRows + row % rows) * kPitch;
    std::memcpy(&bytes[to + at], &pattern[from + at], width);
  }
  return bytes;
}

Bytes Box(size_t width, size_t rows = 1, size_t slices = 1) {
  return With(Bytes(kSize), 0, 0, width, rows, slices);
}

cudaPitchedPtr Slices(char* memory) { return {memory, kPitch, kPitch, kRows}; }

// The source of a shift within `buffer`, which the fixed twin keeps apart from it.
char* Source(bool fixed, char* buffer) { return fixed ? Filled(Device(kSize)) : buffer; }

// Neither side has a type.
CUDA_MEMCPY2D UntypedUpload(char* dst) {
  return {.srcHost = Filled(Pageable(kSize)),
          .srcPitch = kPitch,
          .dstDevice = Ptr(dst),
          .dstPitch = kPitch,
          .WidthInBytes = 40,
          .Height = 8};
}

void SetTypes(CUDA_MEMCPY2D& copy) {
  copy.srcMemoryType = CU_MEMORYTYPE_HOST;
  copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
}

}  // namespace

__device__ char weights[kSize];

MISTAKE(UploadIsTurned, .error = "copy-wrong-direction", .repair = kRepaired) {
  char* dst = Zeroed(Device(kSize));
  BUG(cudaMemcpy(dst, Filled(Pageable(kSize)), 100, fixed ? kUpload : kDownload));
  VERIFY(Contents(dst) == Box(100));
}

MISTAKE(DownloadIsTurnedAndAwaited, .error = "copy-wrong-direction", .repair = kRepaired) {
  char* dst = Pageable(kSize);
  BUG(cudaMemcpy(dst, Filled(Device(kSize)), 100, fixed ? kDownload : kUpload));
  VERIFY(OnHost(dst) == Box(100));
}

MISTAKE(ToleratedKindIsTurned, .warning = "copy-wrong-direction", .repair = kRepaired) {
  char* dst = Zeroed(Device(kSize));
  BUG(cudaMemcpyAsync(dst, Filled(Device(kSize)), 100, fixed ? kOnDevice : kUpload, Stream()));
  VERIFY(Contents(dst) == Box(100));
}

MISTAKE(CapturedUploadIsTurned, .warning = "copy-wrong-direction", .repair = kRepaired) {
  char* dst = Zeroed(Device(kSize));
  char* src = Filled(Pinned(kSize));
  const cudaStream_t stream = CapturingStream();
  BUG(cudaMemcpyAsync(dst, src, 100, fixed ? kUpload : kDownload, stream));
  const cudaGraphExec_t graph = EndCapture(stream);
  VERIFY(Contents(dst) == Bytes(kSize));
  OK(cudaGraphLaunch(graph, stream));
  VERIFY(Contents(dst) == Box(100));
}

MISTAKE(DriverUploadIsTurned, .error = "copy-wrong-direction", .repair = kRepaired) {
  char* dst = Zeroed(Device(kSize));
  char* src = Filled(fixed ? Device(kSize) : Pageable(kSize));
  BUG(cuMemcpyDtoDAsync(Ptr(dst), Ptr(src), 100, nullptr));
  VERIFY(Contents(dst) == Box(100));
}

MISTAKE(RowsAreTurned, .error = "copy-wrong-direction", .repair = kRepaired) {
  char* dst = Zeroed(Device(kSize));
  char* src = Filled(Pageable(kSize));
  BUG(cudaMemcpy2D(dst, kPitch, src, kPitch, 40, 8, fixed ? kUpload : kDownload));
  VERIFY(Contents(dst) == Box(40, 8));
}

MISTAKE(SlicesAreTurned, .error = "copy-wrong-direction", .repair = kRepaired) {
  char* dst = Zeroed(Device(kSize));
  const cudaMemcpy3DParms copy = {.srcPos = {0, 0, 1},
                                  .srcPtr = Slices(Filled(Pageable(kSize))),
                                  .dstPos = {3, 1, 0},
                                  .dstPtr = Slices(dst),
                                  .extent = {40, 5, 3},
                                  .kind = fixed ? kUpload : kOnDevice};
  BUG(cudaMemcpy3DAsync(&copy, Stream()));
  VERIFY(Contents(dst) == With(Bytes(kSize), kPitch + 3, kRows * kPitch, 40, 5, 3));
}

MISTAKE(UploadToArrayIsTurned, .error = "copy-wrong-direction", .repair = kRepaired) {
  const cudaArray_t array = Array(16, 8);
  char* src = Filled(Pageable(kSize));
  BUG(cudaMemcpy2DToArray(array, 8, 1, src, kPitch, 40, 7, fixed ? kUpload : kOnDevice));
  char* back = Pageable(kSize);
  OK(cudaMemcpy2DFromArray(back, kPitch, array, 8, 1, 40, 7, kDownload));
  VERIFY(OnHost(back) == Box(40, 7));
}

MISTAKE(DriverUploadToArrayIsTurned, .error = "copy-wrong-direction", .repair = kRepaired) {
  const auto array = reinterpret_cast<CUarray>(Array(100, 0));
  BUG(cuMemcpyDtoA(array, 8, Ptr(Filled(fixed ? Device(kSize) : Pageable(kSize))), 100));
  char* back = Pageable(kSize);
  OK(cuMemcpyAtoH(back, array, 8, 100));
  VERIFY(OnHost(back) == Box(100));
}

MISTAKE(UploadToSymbolIsTurned, .error = "copy-wrong-direction", .repair = kRepaired) {
  BUG(cudaMemcpyToSymbol(weights, Filled(Pageable(kSize)), 100, 8, fixed ? kUpload : kOnDevice));
  char* back = Pageable(kSize);
  OK(cudaMemcpyFromSymbol(back, weights, 100, 8));
  VERIFY(OnHost(back) == Box(100));
}

MISTAKE(SymbolLabelledHostIsTurned, .error = "copy-wrong-direction", .repair = kRepaired,
        .needs_wrappers = true) {
  OK(cudaMemcpyToSymbol(weights, Pattern().data(), kSize));
  char* dst = Pageable(kSize);
  BUG(cudaMemcpyFromSymbol(dst, weights, 100, 0, fixed ? kDownload : kUpload));
  VERIFY(OnHost(dst) == Box(100));
}

MISTAKE(InvalidKindIsReplaced, .error = "copy-invalid-kind", .repair = kRepaired,
        .needs_wrappers = true) {
  char* dst = Zeroed(Device(kSize));
  BUG(cudaMemcpyAsync(dst, Filled(Pinned(kSize)), 100, fixed ? kUpload : kNoKind));
  VERIFY(Contents(dst) == Box(100));
}

MISTAKE(InvalidKindOfRowsIsReplaced, .error = "copy-invalid-kind", .repair = kRepaired,
        .needs_wrappers = true) {
  char* dst = Pinned(kSize);
  std::memset(dst, 0, kSize);
  BUG(cudaMemcpy2D(dst, kPitch, Filled(Device(kSize)), kPitch, 40, 8, fixed ? kDownload : kNoKind));
  VERIFY(OnHost(dst) == Box(40, 8));
}

MISTAKE(InvalidKindOfSlicesIsReplaced, .error = "copy-invalid-kind", .repair = kRepaired,
        .needs_wrappers = true) {
  char* dst = Zeroed(Device(kSize));
  cudaMemcpy3DParms copy = {.srcPtr = Slices(Filled(Pageable(kSize))),
                            .dstPtr = Slices(dst),
                            .extent = {40, 5, 3},
                            .kind = fixed ? kUpload : kNoKind};
  BUG(cudaMemcpy3D(&copy));
  VERIFY(Contents(dst) == Box(40, 5, 3) && (fixed || copy.kind == kNoKind));
}

MISTAKE(MemoryTypesAreInferred, .error = "copy-invalid-kind", .repair = kRepaired) {
  char* dst = Zeroed(Device(kSize));
  CUDA_MEMCPY2D copy = UntypedUpload(dst);
  if (fixed) SetTypes(copy);
  BUG(cuMemcpy2D(&copy));
  VERIFY(Contents(dst) == Box(40, 8));
}

MISTAKE(MemoryTypeOfTwoPointersIsNotGuessed, .error = "copy-invalid-kind",
        .repair = Repair::kDeclines) {
  CUDA_MEMCPY2D copy = UntypedUpload(Device(kSize));
  copy.srcDevice = Ptr(Device(kSize));
  if (fixed) SetTypes(copy);
  BUG(cuMemcpy2D(&copy));
}

MISTAKE(OverrunIsNotTurned, .error = "copy-wrong-direction", .repair = Repair::kDeclines) {
  BUG(cudaMemcpy(Device(100), Pageable(101), fixed ? 100 : 101, fixed ? kUpload : kDownload));
}

MISTAKE(PointersOwnAddressIsNotFollowed, .error = "copy-wrong-direction",
        .repair = Repair::kDeclines) {
  char* const memory = Device(kSize);
  char* pointer = memory;
  BUG(cudaMemcpy(fixed ? pointer : static_cast<void*>(&pointer), Pageable(kSize), 8, kUpload));
  VERIFY(pointer == memory);
}

MISTAKE(SymbolTakenForPointerIsNotFollowed, .error = "copy-wrong-direction",
        .repair = Repair::kDeclines) {
  BUG(cudaMemcpy(fixed ? Device(kSize) : static_cast<void*>(weights), Pageable(kSize), 8, kUpload));
}

// Only the runtime knows where a symbol ends.
MISTAKE(OverrunOfSymbolKeepsItsError, .error = "copy-invalid-kind", .repair = Repair::kDeclines) {
  BUG(cudaMemcpyToSymbol(weights, Pageable(kSize), kSize, fixed ? 0 : 1,
                         fixed ? kUpload : kNoKind));
}

MISTAKE(ShiftUpIsMoved, .error = "copy-overlap", .repair = kRepaired) {
  char* buffer = Filled(Device(kSize));
  BUG(cudaMemcpy(buffer + 3, Source(fixed, buffer), 2000, kOnDevice));
  VERIFY(Contents(buffer) == With(Pattern(), 3, 0, 2000));
}

MISTAKE(DriverShiftDownIsMoved, .error = "copy-overlap", .repair = kRepaired) {
  char* buffer = Filled(Device(kSize));
  BUG(cuMemcpyDtoDAsync(Ptr(buffer), Ptr(Source(fixed, buffer) + 48), 2000, Stream()));
  VERIFY(Contents(buffer) == With(Pattern(), 0, 48, 2000));
}

MISTAKE(ManagedShiftIsAwaited, .error = "copy-overlap", .repair = kRepaired) {
  char* buffer = Filled(Managed(kSize));
  BUG(cudaMemcpy(buffer + 1, Source(fixed, buffer), 2000, cudaMemcpyDefault));
  if (fixed) OK(cudaDeviceSynchronize());
  VERIFY(OnHost(buffer) == With(Pattern(), 1, 0, 2000));
}

MISTAKE(PinnedRowsAreMovedAndAwaited, .error = "copy-overlap", .repair = kRepaired) {
  char* image = Filled(Pinned(kSize));
  char* src = fixed ? Filled(Pinned(kSize)) : image;
  BUG(cudaMemcpy2D(image + kPitch, kPitch, src, kPitch, 40, 20, cudaMemcpyHostToHost));
  VERIFY(OnHost(image) == With(Pattern(), kPitch, 0, 40, 20));
}

MISTAKE(PageableShiftIsMoved, .error = "copy-overlap", .repair = kRepaired) {
  char* buffer = Filled(Pageable(kSize));
  BUG(cudaMemcpy(buffer + 5, Source(fixed, buffer), 2000, cudaMemcpyDefault));
  VERIFY(OnHost(buffer) == With(Pattern(), 5, 0, 2000));
}

MISTAKE(CapturedRowsAreMoved, .error = "copy-overlap", .repair = kRepaired) {
  char* image = Filled(Device(kSize));
  char* src = Source(fixed, image);
  const cudaStream_t stream = CapturingStream();
  BUG(cudaMemcpy2DAsync(image + kPitch + 1, kPitch, src, kPitch, 40, 20, kOnDevice, stream));
  const cudaGraphExec_t graph = EndCapture(stream);
  VERIFY(Contents(image) == Pattern());
  OK(cudaGraphLaunch(graph, stream));
  VERIFY(Contents(image) == With(Pattern(), kPitch + 1, 0, 40, 20));
}

MISTAKE(SlicesAreMoved, .error = "copy-overlap", .repair = kRepaired) {
  char* volume = Filled(Device(kSize));
  const cudaMemcpy3DParms copy = {.srcPtr = Slices(Source(fixed, volume)),
                                  .dstPos = {2, 1, 1},
                                  .dstPtr = Slices(volume),
                                  .extent = {40, 5, 3},
                                  .kind = kOnDevice};
  BUG(cudaMemcpy3D(&copy));
  VERIFY(Contents(volume) == With(Pattern(), (kRows + 1) * kPitch + 2, 0, 40, 5, 3));
}

MISTAKE(RowsOfInvalidKindAreMoved, .error = "copy-invalid-kind", .repair = kRepaired,
        .needs_wrappers = true) {
  char* image = Filled(Device(kSize));
  char* src = Source(fixed, image);
  BUG(cudaMemcpy2D(image + kPitch, kPitch, src, kPitch, 40, 20, fixed ? kOnDevice : kNoKind));
  VERIFY(Contents(image) == With(Pattern(), kPitch, 0, 40, 20));
}

MISTAKE(OverlapInArrayIsOnlyExplained, .error = "copy-overlap", .repair = Repair::kDeclines) {
  const cudaArray_t array = Array(16, 8);
  BUG(cudaMemcpy2DArrayToArray(array, 0, fixed ? 4 : 3, array, 0, 0, kPitch, 4, kOnDevice));
}

// Last, since it ends the context that the others share.
MISTAKE(ShiftIsMovedAfterAReset, .error = "copy-overlap", .repair = kRepaired) {
  Filled(Device(kSize));
  OK(cudaDeviceReset());
  char* buffer = Filled(Device(kSize));
  BUG(cudaMemcpy(buffer + 3, Source(fixed, buffer), 2000, kOnDevice));
  VERIFY(Contents(buffer) == With(Pattern(), 3, 0, 2000));
}

}  // namespace cuvet::scenarios
