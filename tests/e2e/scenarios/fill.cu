// cudaMemset and its family.
#include "tests/e2e/scenarios/resources.h"
#include "tests/e2e/scenarios/scenario.h"

namespace cuvet::scenarios {

MISTAKE(FillPastEnd, .error = "fill-out-of-bounds", .says = {"1 byte past", "1,000"}) {
  BUG(cudaMemset(Device(1000), 0, fixed ? 1000 : 1001));
}

MISTAKE(AsyncFillFromOffsetPastEnd, .error = "fill-out-of-bounds", .says = {"24 bytes past"}) {
  BUG(cudaMemsetAsync(Device(1000) + 24, 0, fixed ? 976 : 1000, Stream()));
}

MISTAKE(FillPastPinnedEnd, .error = "fill-out-of-bounds", .says = {"4,096 bytes past"}) {
  BUG(cudaMemset(Pinned(4096, cudaHostAllocMapped), 0, fixed ? 4096 : 8192));
}

MISTAKE(FillTooManyRows, .error = "fill-out-of-bounds", .says = {"1,936 bytes past", "64 rows"}) {
  BUG(cudaMemset2D(Pitched(60), 512, 0, 400, fixed ? 60 : 64));
}

MISTAKE(FillTooManySlices, .error = "fill-out-of-bounds", .says = {"4,096 bytes past"}) {
  const cudaPitchedPtr volume = {Device(512 * 8 * 4), 512, 512, 8};
  BUG(cudaMemset3DAsync(volume, 0, {512, 8, fixed ? 4u : 5u}, Stream()));
}

MISTAKE(WordCountGivenInBytes, .error = "fill-out-of-bounds", .says = {"3,000 bytes past"}) {
  BUG(cuMemsetD32(Ptr(Device(1000)), 0, fixed ? 250 : 1000));
}

MISTAKE(HalfWordPastEnd, .error = "fill-out-of-bounds", .says = {"2 bytes past"}) {
  BUG(cuMemsetD16Async(Ptr(Device(1000)), 0, fixed ? 500 : 501, Stream()));
}

MISTAKE(DriverFillTooManyRows, .error = "fill-out-of-bounds", .says = {"1,936 bytes past"}) {
  BUG(cuMemsetD2D32(Ptr(Pitched(60)), 512, 0, 100, fixed ? 60 : 64));
}

MISTAKE(FillFreed, .error = "use-after-free", .says = {"freed"}) {
  BUG(cudaMemset(FreedUnless(fixed, Device(1000)), 0, 1000));
}

MISTAKE(FillPageable, .error = "unknown-pointer", .says = {"host"}) {
  SkipUnless(Attribute(cudaDevAttrPageableMemoryAccess) == 0);
  BUG(cudaMemset(fixed ? Device(64) : Pageable(64), 0, 64));
}

MISTAKE(DriverFillWildPointer, .error = "unknown-pointer", .says = {"0x123456789000"}) {
  BUG(cuMemsetD8(Ptr(fixed ? Device(64) : Wild()), 0, 64));
}

MISTAKE(FillWidthOverPitch, .error = "pitch-too-small", .says = {"400", "100"}) {
  BUG(cudaMemset2DAsync(Device(4000), fixed ? 400 : 100, 0, 400, 10, Stream()));
}

MISTAKE(FillPackedRowSizeAsPitch, .warning = "pitch-mismatch", .says = {"400", "512"}) {
  BUG(cudaMemset2D(Pitched(60), fixed ? 512 : 400, 0, 400, 60));
}

// The real driver lets this one through, and the device then faults.
MISTAKE(NegativeFillSize, .error = "size-overflow", .says = {"negative", "-64"},
        .options = "on_error=block") {
  const int bytes = fixed ? 64 : -64;
  BUG(cudaMemset(Device(64), 0, bytes));
}

__device__ int fill_target[16];

MISTAKE(FillOfASymbol, .error = "unknown-pointer",
        .says = {"fill_target", "cudaGetSymbolAddress"}) {
  SkipUnless(Attribute(cudaDevAttrPageableMemoryAccess) == 0);
  void* address = nullptr;
  OK(cudaGetSymbolAddress(&address, static_cast<const void*>(fill_target)));
  BUG(cudaMemset(fixed ? address : fill_target, 0, 64));
}

MISTAKE(WordCountOverflows, .error = "size-overflow", .says = {"overflow"}, .fatal = true) {
  BUG(cuMemsetD32(Ptr(Device(64)), 0, fixed ? 16 : (size_t{1} << 62) + 16));
}

}  // namespace cuvet::scenarios
