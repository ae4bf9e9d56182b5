// Allocating, freeing and registering memory, and prefetching it.

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>

#include "tests/conformance/fixture.h"
#include "tests/conformance/kernels.h"

namespace conformance {
namespace {

using AllocationTest = CudaTest;
using ManagedTest = CudaTest;

constexpr cudaMemLocation kGpu = {cudaMemLocationTypeDevice, 0};
constexpr cudaMemLocation kAbsentGpu = {cudaMemLocationTypeDevice, kAbsentDevice};
constexpr cudaMemLocation kHost = {cudaMemLocationTypeHost, 0};
constexpr cudaMemLocation kNowhere = {cudaMemLocationTypeInvalid, 0};

// The kernel reads the signal set before it rejects the invalid action.
bool HostCanRead(const void* pointer) {
  return syscall(SYS_rt_sigprocmask, ~0, pointer, nullptr, sizeof(uint64_t)) == 0 ||
         errno != EFAULT;
}

void ExpectBlockToGoWithItsLastAllocation(char* (*allocate)(size_t), cudaError_t (*free)(void*)) {
  char* first = allocate(1000);
  char* second = allocate(1000);
  EXPECT_OK(free(first));
  EXPECT_TRUE(HostCanRead(first));
  EXPECT_OK(free(second));
  EXPECT_FALSE(HostCanRead(first));
}

TEST_F(AllocationTest, Layout) {
  char* first = DeviceMemory(1);
  char* second = DeviceMemory(1);
  EXPECT_GT(Address(first), UINT32_MAX);
  EXPECT_EQ(second - first, 512);
  EXPECT_OK(cudaFree(first));
  EXPECT_EQ(Address(DeviceMemory(1)), Address(first));
  const CUdeviceptr freed = Address(FreedMemory(2 * kChunk));
  EXPECT_EQ(Address(DeviceMemory(2 * kChunk)), freed);

  void* image = nullptr;
  size_t pitch = 0;
  size_t size = 0;
  EXPECT_OK(cudaMallocPitch(&image, &pitch, 513, 3));
  EXPECT_EQ(pitch, 1024u);
  EXPECT_OK(cuMemGetAddressRange(nullptr, &size, Address(image)));
  EXPECT_EQ(size, 3 * pitch);
}

TEST_F(AllocationTest, PinnedBlockGoesWithItsLastAllocation) {
  ExpectBlockToGoWithItsLastAllocation(PinnedMemory, cudaFreeHost);
}

TEST_F(AllocationTest, ManagedBlockGoesWithItsLastAllocation) {
  ExpectBlockToGoWithItsLastAllocation(ManagedMemory, cudaFree);
}

TEST_F(AllocationTest, PinnedMemoryIsMapped) {
  unsigned flags = 0;
  EXPECT_OK(cudaHostGetFlags(&flags, PinnedMemory(1000)));
  EXPECT_EQ(flags, unsigned{cudaHostAllocMapped});
}

TEST_F(AllocationTest, OutOfMemoryIsNotSticky) {
  void* pointer = nullptr;
  EXPECT_EQ(cudaMalloc(&pointer, size_t{1} << 40), cudaErrorMemoryAllocation);
  EXPECT_EQ(cudaMalloc(&pointer, SIZE_MAX - 4095), cudaErrorMemoryAllocation);
  EXPECT_OK(cudaMalloc(&pointer, 4));
}

TEST_F(AllocationTest, ZeroSizes) {
  EXPECT_EQ(Address(DeviceMemory(0)), 0u);
  EXPECT_EQ(Address(PinnedMemory(0)), 0u);
  EXPECT_EQ(Address(ManagedMemory(0)), 0u);
  EXPECT_EQ(Address(PoolMemory(0)), 0u);
  CUdeviceptr address = 0;
  EXPECT_EQ(cuMemAlloc(&address, 0), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemAllocManaged(&address, 0, CU_MEM_ATTACH_GLOBAL), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cudaHostRegister(PageableMemory(), 0, 0), cudaErrorInvalidValue);
}

TEST_F(AllocationTest, NullPointers) {
  EXPECT_EQ(cudaMalloc(nullptr, 4), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMallocHost(nullptr, 4), cudaErrorInvalidValue);
  EXPECT_EQ(cuMemAlloc(nullptr, 4), CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(cudaFreeHost(nullptr));
  EXPECT_OK(cudaFreeAsync(nullptr, nullptr));
  EXPECT_OK(cuMemFree(0));
  EXPECT_OK(cuMemFreeHost(nullptr));
  EXPECT_EQ(cudaHostUnregister(nullptr), cudaErrorInvalidValue);
}

TEST_F(AllocationTest, BadFrees) {
  EXPECT_EQ(cudaFree(FreedMemory(kPage)), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFree(DeviceMemory(kPage) + 512), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFree(PageableMemory()), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFreeHost(PinnedMemory(kPage) + 512), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFreeHost(PageableMemory()), cudaErrorInvalidValue);
  void* variable = nullptr;
  EXPECT_OK(cudaGetSymbolAddress(&variable, TableSymbol()));
  EXPECT_IN_CHILD(EXPECT_EQ(cudaFree(variable), cudaErrorInvalidValue));
}

TEST_F(AllocationTest, WrongDeallocators) {
  EXPECT_EQ(cudaFree(PinnedMemory(kPage)), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFreeHost(DeviceMemory(kPage)), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFreeHost(ManagedMemory(kPage)), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFreeAsync(PinnedMemory(kPage), nullptr), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFreeAsync(ManagedMemory(kPage), nullptr), cudaErrorNotSupported);
  EXPECT_EQ(cudaHostUnregister(PinnedMemory(kPage)), cudaErrorInvalidValue);
  EXPECT_OK(cudaHostRegister(PageableMemory(), kPage, 0));
  EXPECT_EQ(cudaFreeHost(PageableMemory()), cudaErrorInvalidValue);
  const TwoMappings memory;
  EXPECT_IN_CHILD(EXPECT_EQ(cudaFree(memory.pointer()), cudaErrorInvalidValue));
}

TEST_F(AllocationTest, InterchangeableDeallocators) {
  EXPECT_OK(cudaFree(PoolMemory(kPage)));
  EXPECT_OK(cudaFreeAsync(DeviceMemory(kPage), nullptr));
}

TEST_F(AllocationTest, OverlappingRegistration) {
  char* host = PageableMemory();
  EXPECT_OK(cudaHostRegister(host + kPage, 2 * kPage, 0));
  EXPECT_EQ(cudaHostRegister(host + kPage, 2 * kPage, 0), cudaErrorHostMemoryAlreadyRegistered);
  EXPECT_EQ(cudaHostRegister(host, 2 * kPage, 0), cudaErrorHostMemoryAlreadyRegistered);
  EXPECT_EQ(cudaHostRegister(host + 2 * kPage, 2 * kPage, 0), cudaErrorHostMemoryAlreadyRegistered);
  EXPECT_EQ(cudaHostUnregister(host + 2 * kPage), cudaErrorInvalidValue);
  EXPECT_OK(cudaHostUnregister(host + kPage));
  EXPECT_EQ(cudaHostUnregister(host + kPage), cudaErrorHostMemoryNotRegistered);
  EXPECT_EQ(cudaHostRegister(PinnedMemory(kPage), kPage, 0), cudaErrorInvalidValue);
  EXPECT_EQ(cudaHostRegister(DeviceMemory(kPage), kPage, 0), cudaErrorInvalidValue);
}

TEST_F(AllocationTest, RegistrationsMayShareAPage) {
  char* host = PageableMemory();
  EXPECT_OK(cudaHostRegister(host, 100, 0));
  EXPECT_OK(cudaHostRegister(host + 100, 100, 0));
  EXPECT_EQ(cudaHostRegister(host + 199, 100, 0), cudaErrorHostMemoryAlreadyRegistered);
}

TEST_F(AllocationTest, Pools) {
  cudaMemPool_t pool = nullptr;
  EXPECT_OK(cudaDeviceGetDefaultMemPool(&pool, 0));
  cudaMemLocation location = kGpu;
  cudaMemAccessFlags access = cudaMemAccessFlagsProtNone;
  EXPECT_OK(cudaMemPoolGetAccess(&access, pool, &location));
  EXPECT_EQ(access, cudaMemAccessFlagsProtReadWrite);
  EXPECT_EQ(cudaMemPoolDestroy(pool), cudaErrorInvalidValue);

  const cudaMemPoolProps properties = {.allocType = cudaMemAllocationTypePinned, .location = kGpu};
  void* pointer = nullptr;
  EXPECT_OK(cudaMemPoolCreate(&pool, &properties));
  EXPECT_OK(cudaMallocFromPoolAsync(&pointer, kPage, pool, nullptr));
  EXPECT_OK(cudaMemPoolDestroy(pool));
  EXPECT_OK(cudaMemset(pointer, 0, kPage));
  EXPECT_OK(cudaFreeAsync(pointer, nullptr));
}

TEST_F(AllocationTest, VirtualMemory) {
  const TwoMappings memory;
  const CUdeviceptr start = memory.address();
  const CUmemLocation location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  unsigned long long access = 0;
  EXPECT_OK(cuMemGetAccess(&access, &location, start));
  EXPECT_EQ(access, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);

  CUmemGenericAllocationHandle handle = 0;
  EXPECT_OK(cuMemRetainAllocationHandle(&handle, memory.pointer()));
  EXPECT_EQ(cuMemMap(start + kChunk, kChunk, 0, handle, 0), CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(cuMemMap(start + 2 * kChunk, kChunk, 0, handle, 0));
  const CUmemAccessDesc grant = {location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  EXPECT_OK(cuMemSetAccess(start + 2 * kChunk, kChunk, &grant, 1));
  EXPECT_OK(cudaMemset(memory.pointer(), 3, 1));
  EXPECT_EQ(ReadByte(memory.pointer() + 2 * kChunk), 3);
  EXPECT_EQ(cuMemUnmap(start + 2 * kChunk, kPage), CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(cuMemUnmap(start + 2 * kChunk, kChunk));
  EXPECT_OK(cuMemRelease(handle));
  EXPECT_EQ(cuMemAddressFree(start, 3 * kChunk), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(AllocationTest, OnlyPlainDeviceMemoryHasIpcHandles) {
  const TwoMappings memory;
  cudaIpcMemHandle_t handle;
  EXPECT_OK(cudaIpcGetMemHandle(&handle, DeviceMemory(kChunk)));
  EXPECT_EQ(cudaIpcGetMemHandle(&handle, memory.pointer()), cudaErrorInvalidValue);
  EXPECT_EQ(cudaIpcGetMemHandle(&handle, ManagedMemory(kPage)), cudaErrorInvalidValue);
  EXPECT_EQ(cudaIpcCloseMemHandle(PageableMemory()), cudaErrorInvalidValue);
}

TEST_F(ManagedTest, PrefetchRanges) {
  char* managed = ManagedMemory(4000);
  EXPECT_OK(cudaMemPrefetchAsync(managed + 1, 3999, kGpu, 0));
  EXPECT_EQ(cudaMemPrefetchAsync(managed, 4001, kGpu, 0), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemPrefetchAsync(managed, 2 * kChunk, kGpu, 0), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemPrefetchAsync(managed, 0, kGpu, 0), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemPrefetchAsync(nullptr, 0, kGpu, 0), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemPrefetchAsync(DeviceMemory(4), 4, kGpu, 0), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemPrefetchAsync(PinnedMemory(4), 4, kGpu, 0), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemPrefetchAsync(PageableMemory(), 4, kGpu, 0), cudaErrorInvalidValue);
  EXPECT_OK(cudaFree(managed));
  EXPECT_EQ(cudaMemPrefetchAsync(managed, 4, kGpu, 0), cudaErrorInvalidValue);
}

TEST_F(ManagedTest, PrefetchLocations) {
  char* managed = ManagedMemory(kPage);
  EXPECT_OK(cudaMemPrefetchAsync(managed, kPage, kHost, 0));
  EXPECT_OK(cudaMemPrefetchAsync(managed, kPage, {cudaMemLocationTypeHost, 99}, 0));
  EXPECT_EQ(cudaMemPrefetchAsync(managed, kPage, kNowhere, 0), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemPrefetchAsync(managed, kPage, {static_cast<cudaMemLocationType>(7), 0}, 0),
            cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemPrefetchAsync(managed, kPage, kAbsentGpu, 0), cudaErrorInvalidDevice);
  EXPECT_EQ(cudaMemPrefetchAsync(managed, kPage, {cudaMemLocationTypeDevice, cudaCpuDeviceId}, 0),
            cudaErrorInvalidDevice);
  EXPECT_EQ(cudaMemPrefetchAsync(managed, kPage, kGpu, 1), cudaErrorInvalidValue);
}

TEST_F(ManagedTest, PrefetchBatch) {
  void* managed = ManagedMemory(kPage);
  size_t size = kPage;
  size_t first = 0;
  cudaMemLocation location = kGpu;
  const auto prefetch = [&](cudaStream_t on) {
    return cudaMemPrefetchBatchAsync(&managed, &size, 1, &location, &first, 1, 0, on);
  };
  EXPECT_OK(prefetch(NewStream()));
  EXPECT_EQ(prefetch(nullptr), cudaErrorInvalidValue);
  size = 2 * kChunk;
  EXPECT_EQ(prefetch(NewStream()), cudaErrorInvalidValue);
}

TEST_F(ManagedTest, Advice) {
  char* managed = ManagedMemory(kPage);
  const auto advise = [=](cudaMemoryAdvise advice, cudaMemLocation location) {
    return cudaMemAdvise(managed, kPage, advice, location);
  };
  EXPECT_OK(advise(cudaMemAdviseSetAccessedBy, kGpu));
  EXPECT_OK(advise(cudaMemAdviseSetPreferredLocation, kHost));
  EXPECT_EQ(advise(cudaMemAdviseSetAccessedBy, kAbsentGpu), cudaErrorInvalidValue);
  EXPECT_EQ(advise(cudaMemAdviseSetPreferredLocation, kAbsentGpu), cudaErrorInvalidValue);
  EXPECT_EQ(advise(cudaMemAdviseSetPreferredLocation, kNowhere), cudaErrorInvalidValue);
  EXPECT_EQ(advise(cudaMemAdviseSetAccessedBy, {cudaMemLocationTypeHostNuma, 0}),
            cudaErrorInvalidValue);
  EXPECT_OK(advise(cudaMemAdviseSetReadMostly, kAbsentGpu));
  EXPECT_EQ(advise(cudaMemAdviseSetReadMostly, kNowhere), cudaErrorInvalidValue);
  EXPECT_EQ(advise(cudaMemAdviseUnsetPreferredLocation, kNowhere), cudaErrorInvalidValue);
  EXPECT_EQ(advise(static_cast<cudaMemoryAdvise>(7), kGpu), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemAdvise(managed, kPage + 1, cudaMemAdviseSetReadMostly, kGpu),
            cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemAdvise(managed, 0, cudaMemAdviseSetReadMostly, kGpu), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemAdvise(DeviceMemory(4), 4, cudaMemAdviseSetReadMostly, kGpu),
            cudaErrorInvalidValue);
}

}  // namespace
}  // namespace conformance
