#include "tests/conformance/fixture.h"

#include <unistd.h>

#include <iostream>

void PrintTo(CUresult result, std::ostream* out) {
  const char* name = nullptr;
  cuGetErrorName(result, &name);
  *out << (name != nullptr ? name : "unknown") << " (" << static_cast<int>(result) << ")";
}

void PrintTo(cudaError_t error, std::ostream* out) {
  *out << cudaGetErrorName(error) << " (" << static_cast<int>(error) << ")";
}

namespace conformance {
namespace {

template <typename Allocator>
char* Allocate(Allocator allocator) {
  void* pointer = nullptr;
  EXPECT_OK(allocator(&pointer));
  return static_cast<char*>(pointer);
}

}  // namespace

void CudaTest::SetUp() {
  // A forked child cannot use the real driver, so children start afresh.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  ASSERT_EQ(cudaSetDevice(0), cudaSuccess);
  ASSERT_EQ(cudaFree(nullptr), cudaSuccess);
}

void CudaTest::TearDown() {
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT_OK(cudaDeviceReset());
  cudaGetLastError();
}

// GoogleTest prints nothing in a child, but shows its stderr if it fails.
void ExitWithFailures() {
  const testing::TestResult& result =
      *testing::UnitTest::GetInstance()->current_test_info()->result();
  for (int i = 0; i < result.total_part_count(); ++i) std::cerr << result.GetTestPartResult(i);
  _exit(result.Failed() ? 1 : 0);
}

CUcontext CurrentContext() {
  CUcontext context = nullptr;
  EXPECT_OK(cuCtxGetCurrent(&context));
  return context;
}

cudaStream_t NewStream(unsigned flags) {
  cudaStream_t stream = nullptr;
  EXPECT_OK(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}

char* DeviceMemory(size_t size) {
  return Allocate([=](void** out) { return cudaMalloc(out, size); });
}

char* ManagedMemory(size_t size) {
  return Allocate([=](void** out) { return cudaMallocManaged(out, size); });
}

char* PinnedMemory(size_t size) {
  return Allocate([=](void** out) { return cudaMallocHost(out, size); });
}

char* PoolMemory(size_t size) {
  return Allocate([=](void** out) { return cudaMallocAsync(out, size, nullptr); });
}

char* FreedMemory(size_t size) {
  char* pointer = DeviceMemory(size);
  EXPECT_OK(cudaFree(pointer));
  return pointer;
}

char* PageableMemory() {
  alignas(kPage) static char pages[16 * kPage];
  return pages;
}

char ReadByte(const void* device) {
  char value = -1;
  EXPECT_OK(cudaMemcpy(&value, device, 1, cudaMemcpyDeviceToHost));
  return value;
}

TwoMappings::TwoMappings(bool grant_access) {
  const CUmemLocation device = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  const CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                          .location = device};
  EXPECT_OK(cuMemAddressReserve(&address_, 3 * kChunk, 0, 0, 0));
  for (size_t offset : {size_t{0}, kChunk}) {
    CUmemGenericAllocationHandle handle = 0;
    EXPECT_OK(cuMemCreate(&handle, kChunk, &properties, 0));
    EXPECT_OK(cuMemMap(address_ + offset, kChunk, 0, handle, 0));
    EXPECT_OK(cuMemRelease(handle));
  }
  if (!grant_access) return;
  const CUmemAccessDesc access = {device, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  EXPECT_OK(cuMemSetAccess(address_, 2 * kChunk, &access, 1));
}

TwoMappings::~TwoMappings() {
  cudaDeviceSynchronize();
  EXPECT_OK(cuMemUnmap(address_, 2 * kChunk));
  EXPECT_OK(cuMemAddressFree(address_, 3 * kChunk));
}

}  // namespace conformance
