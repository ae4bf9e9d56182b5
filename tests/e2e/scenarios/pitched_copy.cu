// Copies of rows and slices, between pitched memory and arrays.
#include "tests/e2e/scenarios/resources.h"
#include "tests/e2e/scenarios/scenario.h"

namespace cuvet::scenarios {

// An upload of 60 packed rows of 400 bytes into Pitched(60).
static CUDA_MEMCPY2D DriverUpload() {
  return {.srcMemoryType = CU_MEMORYTYPE_HOST,
          .srcHost = Pageable(400 * 64),
          .srcPitch = 400,
          .dstMemoryType = CU_MEMORYTYPE_DEVICE,
          .dstDevice = Ptr(Pitched(60)),
          .dstPitch = 512,
          .WidthInBytes = 400,
          .Height = 60};
}

// Slices of 8 rows of 512 bytes.
static cudaPitchedPtr Volume(size_t slices) { return {Device(512 * 8 * slices), 512, 512, 8}; }

// Copies 4 slices out of 8 into a volume that holds just 4.
static cudaMemcpy3DParms VolumeCopy() {
  return {.srcPtr = Volume(8), .dstPtr = Volume(4), .extent = {512, 8, 4}, .kind = kOnDevice};
}

MISTAKE(TooManyRows, .error = "copy-out-of-bounds",
        .says = {"writes 1,936 bytes past the end of dst",
                 "64 rows of 400 bytes at pitch 512 need 32,656 bytes; 30,720 remain",
                 "holds 60 rows"}) {
  BUG(cudaMemcpy2D(Pitched(60), 512, Pageable(400 * 64), 400, 400, fixed ? 60 : 64, kUpload));
}

MISTAKE(LastRowPastEnd, .error = "copy-out-of-bounds", .says = {"reads 1 byte past"}) {
  char* device = Device(3 * 512 + (fixed ? 100 : 99));
  BUG(cudaMemcpy2DAsync(Pinned(400), 100, device, 512, 100, 4, kDownload, Stream()));
}

MISTAKE(DevicePitchForPinnedRows, .error = "copy-out-of-bounds", .says = {"6,608 bytes past"}) {
  BUG(cudaMemcpy2D(Pinned(400 * 60), fixed ? 400 : 512, Pitched(60), 512, 400, 60, kDownload));
}

MISTAKE(DriverRowOffsetPastEnd, .error = "copy-out-of-bounds", .says = {"400 bytes past"}) {
  CUDA_MEMCPY2D copy = DriverUpload();
  copy.dstY = fixed ? 0 : 1;
  BUG(cuMemcpy2D(&copy));
}

MISTAKE(DriverUnalignedTooManyRows, .error = "copy-out-of-bounds", .says = {"1,936 bytes past"}) {
  CUDA_MEMCPY2D copy = DriverUpload();
  copy.Height = fixed ? 60 : 64;
  BUG(cuMemcpy2DUnaligned(&copy));
}

MISTAKE(TooManySlices, .error = "copy-out-of-bounds", .says = {"4,096 bytes past", "5 slices"}) {
  cudaMemcpy3DParms copy = VolumeCopy();
  copy.extent.depth = fixed ? 4 : 5;
  BUG(cudaMemcpy3D(&copy));
}

MISTAKE(SliceOffsetPastEnd, .error = "copy-out-of-bounds", .says = {"reads 4,096 bytes past"}) {
  cudaMemcpy3DParms copy = VolumeCopy();
  copy.srcPos.z = fixed ? 4 : 5;
  BUG(cudaMemcpy3DAsync(&copy, Stream()));
}

MISTAKE(PeerTooManySlices, .error = "copy-out-of-bounds", .says = {"4,096 bytes past"}) {
  const cudaMemcpy3DPeerParms copy = {
      .srcPtr = Volume(8), .dstPtr = Volume(4), .extent = {512, 8, fixed ? 4u : 5u}};
  BUG(cudaMemcpy3DPeer(&copy));
}

MISTAKE(DriverTooManySlices, .error = "copy-out-of-bounds", .says = {"4,096 bytes past"}) {
  const CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                              .srcDevice = Ptr(Volume(8).ptr),
                              .srcPitch = 512,
                              .srcHeight = 8,
                              .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                              .dstDevice = Ptr(Volume(4).ptr),
                              .dstPitch = 512,
                              .dstHeight = 8,
                              .WidthInBytes = 512,
                              .Height = 8,
                              .Depth = fixed ? 4u : 5u};
  BUG(cuMemcpy3DAsync(&copy, Stream()));
}

MISTAKE(BatchTooManySlices, .error = "copy-out-of-bounds", .says = {"4,096 bytes past"}) {
  cudaMemcpy3DBatchOp copy = {.extent = {512, 8, fixed ? 4u : 5u},
                              .srcAccessOrder = cudaMemcpySrcAccessOrderStream};
  copy.src.type = copy.dst.type = cudaMemcpyOperandTypePointer;
  copy.src.op.ptr.ptr = Volume(8).ptr;
  copy.dst.op.ptr.ptr = Volume(4).ptr;
  BUG(cudaMemcpy3DBatchAsync(1, &copy, 0, Stream()));
}

MISTAKE(RowsWiderThanArray, .error = "copy-out-of-bounds", .says = {"array", "404", "400"}) {
  const size_t width = fixed ? 400 : 404;
  BUG(cudaMemcpy2DToArray(Array(100, 60), 0, 0, Pageable(512 * 60), 512, width, 60, kUpload));
}

MISTAKE(RowsBelowArray, .error = "copy-out-of-bounds", .says = {"array", "60"}) {
  const size_t top = fixed ? 50 : 51;
  BUG(cudaMemcpy2DFromArrayAsync(Pinned(4000), 400, Array(100, 60), 0, top, 400, 10, kDownload));
}

MISTAKE(ArrayWidthGivenInBytes, .error = "copy-out-of-bounds", .says = {"array"}) {
  const cudaMemcpy3DParms copy = {.srcPtr = Volume(4),
                                  .dstArray = Array(16, 8, 4),
                                  .extent = {fixed ? 16u : 64u, 8, 4},
                                  .kind = kOnDevice};
  BUG(cudaMemcpy3D(&copy));
}

MISTAKE(DriverUploadPastArray, .error = "copy-out-of-bounds", .says = {"array", "400"}) {
  const auto array = reinterpret_cast<CUarray>(Array(100, 0));
  BUG(cuMemcpyHtoA(array, fixed ? 0 : 4, Pageable(400), 400));
}

MISTAKE(UploadToDestroyedArray, .error = "use-after-free", .says = {"array"}, .fatal = true) {
  const cudaArray_t array = Array(100, 60);
  if (!fixed) OK(cudaFreeArray(array));
  BUG(cudaMemcpy2DToArray(array, 0, 0, Pageable(400 * 60), 400, 400, 60, kUpload));
}

MISTAKE(RowsFromFreed, .error = "use-after-free", .says = {"src", "freed"}) {
  char* image = FreedUnless(fixed, Pitched(60));
  BUG(cudaMemcpy2D(Pageable(400 * 60), 400, image, 512, 400, 60, kDownload));
}

MISTAKE(WidthOverDstPitch, .error = "pitch-too-small", .says = {"dst|dpitch", "400", "100"}) {
  BUG(cudaMemcpy2D(Pageable(4000), fixed ? 400 : 100, Device(4000), 400, 400, 10, kDownload));
}

MISTAKE(WidthOverSrcPitch, .error = "pitch-too-small", .says = {"src|spitch", "400", "399"}) {
  BUG(cudaMemcpy2DAsync(Device(4000), 400, Pinned(4000), fixed ? 400 : 399, 400, 10, kUpload));
}

MISTAKE(VolumeWidthOverPitch, .error = "pitch-too-small", .says = {"512", "128"}) {
  cudaMemcpy3DParms copy = VolumeCopy();
  copy.dstPtr.pitch = fixed ? 512 : 128;
  BUG(cudaMemcpy3D(&copy));
}

MISTAKE(DriverWidthOverPitch, .error = "pitch-too-small", .says = {"400", "100"}) {
  CUDA_MEMCPY2D copy = DriverUpload();
  copy.srcPitch = fixed ? 400 : 100;
  BUG(cuMemcpy2DAsync(&copy, Stream()));
}

MISTAKE(PackedRowSizeAsPitch, .warning = "pitch-mismatch", .says = {"400", "512"}) {
  BUG(cudaMemcpy2D(Pitched(60), fixed ? 512 : 400, Pageable(400 * 60), 400, 400, 60, kUpload));
}

MISTAKE(FlatCopyIntoPitched, .warning = "pitch-mismatch", .says = {"400", "512"}) {
  BUG(cudaMemcpy(Pitched(60), Pageable(512 * 60), (fixed ? 512 : 400) * 60, kUpload));
}

MISTAKE(RowsKindOutsideEnum, .error = "copy-invalid-kind", .says = {"kind", "7"}) {
  const auto kind = static_cast<cudaMemcpyKind>(fixed ? 1 : 7);
  BUG(cudaMemcpy2D(Pitched(60), 512, Pageable(400 * 60), 400, 400, 60, kind));
}

MISTAKE(DriverMemoryTypeLeftZero, .error = "copy-invalid-kind", .says = {"0"}) {
  CUDA_MEMCPY2D copy = DriverUpload();
  if (!fixed) copy.srcMemoryType = {};
  BUG(cuMemcpy2D(&copy));
}

MISTAKE(RowsUploadLabelledDownload, .error = "copy-wrong-direction", .says = {"src", "host"}) {
  const cudaMemcpyKind kind = fixed ? kUpload : kDownload;
  BUG(cudaMemcpy2D(Pitched(60), 512, Pageable(400 * 60), 400, 400, 60, kind));
}

// In the fixed twin the rows interleave, and no byte is both read and written.
MISTAKE(ColumnsOverlap, .error = "copy-overlap", .says = {"overlap"}) {
  char* image = Pitched(60);
  BUG(cudaMemcpy2D(image + (fixed ? 200 : 199), 512, image, 512, 200, 60, kOnDevice));
}

MISTAKE(SlicesOverlap, .error = "copy-overlap", .says = {"overlap"}) {
  cudaMemcpy3DParms copy = VolumeCopy();
  copy.dstPtr = copy.srcPtr;
  copy.dstPos.z = fixed ? 4 : 3;
  BUG(cudaMemcpy3D(&copy));
}

MISTAKE(NegativeHeight, .error = "size-overflow", .says = {"negative", "-60"}, .fatal = true) {
  const int rows = fixed ? 60 : -60;
  BUG(cudaMemcpy2D(Pitched(60), 512, Pitched(60), 512, 400, rows, kOnDevice));
}

MISTAKE(PitchTimesRowsOverflows, .error = "size-overflow", .says = {"overflow"}, .fatal = true) {
  const size_t pitch = fixed ? 512 : size_t{1} << 60;
  BUG(cudaMemcpy2D(Device(512 * 60), pitch, Pitched(60), 512, 400, 60, kOnDevice));
}

// Six slices of eight rows.
static cudaPitchedPtr VolumeWithHeight(size_t height) {
  cudaPitchedPtr volume = {};
  OK(cudaMalloc3D(&volume, {400, 8, 6}));
  volume.ysize = height;
  return volume;
}

MISTAKE(BoxHeightAsSliceHeight, .warning = "pitch-mismatch",
        .says = {"slice height of 4 rows", "allocated with 8"}) {
  const cudaMemcpy3DParms copy = {.srcPtr = {Pageable(400 * 4 * 3), 400, 400, 4},
                                  .dstPtr = VolumeWithHeight(fixed ? 8 : 4),
                                  .extent = {400, 4, 3},
                                  .kind = kUpload};
  BUG(cudaMemcpy3D(&copy));
}

MISTAKE(FillWithAnotherSliceHeight, .warning = "pitch-mismatch", .says = {"height of 7 rows"}) {
  BUG(cudaMemset3D(VolumeWithHeight(fixed ? 8 : 7), 0, {400, 7, 6}));
}

CORRECT(SliceHeightsThatKeepTheLayout) {
  OK(cudaMemset3D(VolumeWithHeight(16), 0, {400, 8, 3}));  // Every other slice.
  OK(cudaMemset3D(VolumeWithHeight(6), 0, {400, 6, 8}));   // All the rows.
  OK(cudaMemset3D(VolumeWithHeight(3), 0, {400, 3, 1}));   // One slice.
}

}  // namespace cuvet::scenarios
