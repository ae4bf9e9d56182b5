// Pointers that are null or have lost their upper half, and failures that no rule explains.
#include <cstdint>

#include "tests/e2e/scenarios/resources.h"
#include "tests/e2e/scenarios/scenario.h"

namespace cuvet::scenarios {

__global__ void Accept(char*) {}

// An allocation whose lower half cannot be taken for a null pointer.
static char* Cuttable() {
  char* memory = Device(kGranule);
  return (Ptr(memory) & UINT32_MAX) != 0 ? memory : Device(kGranule);
}

static char* CutUnless(bool fixed, char* pointer) {
  return fixed ? pointer : reinterpret_cast<char*>(Ptr(pointer) & UINT32_MAX);
}

MISTAKE(UploadToTruncated, .error = "truncated-pointer", .says = {"dst", "32 bits"}) {
  BUG(cudaMemcpy(CutUnless(fixed, Cuttable()), Pageable(64), 64, kUpload));
}

MISTAKE(FillSignExtended, .error = "truncated-pointer", .says = {"0xffffffff", "32 bits"}) {
  // Any 4 GiB of addresses hold a granule whose bit 31 is set.
  char* memory = Reserved(2048);
  while ((Ptr(memory) & 0x8000'0000) == 0) memory += kGranule;
  const CUdeviceptr whole = Ptr(MapGranule(memory));
  BUG(cuMemsetD8(fixed ? whole : static_cast<int32_t>(whole), 0, 64));
}

MISTAKE(PrefetchTruncated, .error = "truncated-pointer", .says = {"32 bits"}) {
  BUG(cudaMemPrefetchAsync(CutUnless(fixed, Managed(2 * kPage) + kPage), 64, kDevice0, 0));
}

MISTAKE(FreeTruncated, .error = "truncated-pointer", .says = {"32 bits"}) {
  BUG(cudaFree(CutUnless(fixed, Cuttable())));
}

MISTAKE(QueryTruncated, .error = "truncated-pointer", .says = {"32 bits"}) {
  cudaPointerAttributes attributes;
  BUG(cudaPointerGetAttributes(&attributes, CutUnless(fixed, Cuttable())));
}

MISTAKE(DriverQueryTruncated, .error = "truncated-pointer", .says = {"32 bits"}) {
  CUmemorytype type;
  const CUdeviceptr pointer = Ptr(CutUnless(fixed, Cuttable()));
  BUG(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, pointer));
}

MISTAKE(TruncatedArgument, .warning = "truncated-pointer", .says = {"argument 1", "32 bits"}) {
  BUG_LAUNCH(Accept<<<1, 1>>>(CutUnless(fixed, Cuttable())));
}

MISTAKE(MallocWithNullResult, .error = "null-pointer", .says = {"null"}) {
  void* memory = nullptr;
  BUG(cudaMalloc(fixed ? &memory : nullptr, 64));
}

MISTAKE(DriverMallocWithNullPitch, .error = "null-pointer", .says = {"null", "[Pp]itch"}) {
  CUdeviceptr memory = 0;
  size_t pitch = 0;
  BUG(cuMemAllocPitch(&memory, fixed ? &pitch : nullptr, 400, 60, 4));
}

MISTAKE(DriverStreamWithNullResult, .error = "null-pointer", .says = {"null"}) {
  CUstream stream = nullptr;
  BUG(cuStreamCreate(fixed ? &stream : nullptr, 0));
}

MISTAKE(UploadToNull, .error = "null-pointer", .says = {"dst", "null"}) {
  BUG(cudaMemcpy(fixed ? Device(64) : nullptr, Pageable(64), 64, kUpload));
}

MISTAKE(DriverDownloadToNull, .error = "null-pointer", .says = {"dst", "null"}, .fatal = true) {
  BUG(cuMemcpyDtoH(fixed ? Pageable(64) : nullptr, Ptr(Device(64)), 64));
}

MISTAKE(UnexplainedFailure, .note = "api-error", .says = {"INVALID_VALUE"}) {
  CUstream stream = nullptr;
  BUG(cuStreamCreate(&stream, fixed ? CU_STREAM_NON_BLOCKING : 0x40));
}

MISTAKE(NoCurrentContext, .note = "api-error", .says = {"INVALID_CONTEXT"}) {
  CUcontext context = nullptr;
  CUdeviceptr memory = 0;
  OK(cuCtxGetCurrent(&context));
  if (!fixed) OK(cuCtxSetCurrent(nullptr));
  BUG(cuMemAlloc(&memory, 64));
  OK(cuCtxSetCurrent(context));
}

MISTAKE(NegativeAllocationSize, .error = "size-overflow", .says = {"negative", "-64"}) {
  const int bytes = fixed ? 64 : -64;
  void* memory = nullptr;
  BUG(cudaMalloc(&memory, bytes));
}

}  // namespace cuvet::scenarios
