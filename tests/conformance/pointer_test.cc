// What the driver and the runtime say about each kind of address.

#include <iterator>

#include "tests/conformance/fixture.h"
#include "tests/conformance/kernels.h"

namespace conformance {
namespace {

using PointerTest = CudaTest;

constexpr size_t kAllocated = 4000;
constexpr size_t kOffset = 4;  // Queries use an interior pointer.

struct Facts {
  CUcontext context = nullptr;
  unsigned type = 0;
  unsigned managed = 0;
  int device = 0;
  CUdeviceptr start = 0;
  size_t size = 0;
  unsigned mapped = 1;
  CUmemoryPool pool = nullptr;
  CUdeviceptr device_pointer = 0;
  CUdeviceptr host_pointer = 0;
};

Facts Query(const void* pointer) {
  Facts facts = {.mapped = 0};
  CUpointer_attribute names[] = {
      CU_POINTER_ATTRIBUTE_CONTEXT,          CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
      CU_POINTER_ATTRIBUTE_IS_MANAGED,       CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
      CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
      CU_POINTER_ATTRIBUTE_MAPPED,           CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE,
      CU_POINTER_ATTRIBUTE_DEVICE_POINTER,   CU_POINTER_ATTRIBUTE_HOST_POINTER};
  void* values[] = {&facts.context,        &facts.type,        &facts.managed, &facts.device,
                    &facts.start,          &facts.size,        &facts.mapped,  &facts.pool,
                    &facts.device_pointer, &facts.host_pointer};
  EXPECT_OK(cuPointerGetAttributes(std::size(names), names, values, Address(pointer)));
  return facts;
}

void ExpectFacts(const void* pointer, const Facts& expected, cudaMemoryType runtime_type) {
  const Facts facts = Query(pointer);
  EXPECT_EQ(facts.context, expected.context);
  EXPECT_EQ(facts.type, expected.type);
  EXPECT_EQ(facts.managed, expected.managed);
  EXPECT_EQ(facts.device, expected.device);
  EXPECT_EQ(facts.start, expected.start);
  EXPECT_EQ(facts.size, expected.size);
  EXPECT_EQ(facts.mapped, expected.mapped);
  EXPECT_EQ(facts.pool, expected.pool);
  EXPECT_EQ(facts.device_pointer, expected.device_pointer);
  EXPECT_EQ(facts.host_pointer, expected.host_pointer);

  cudaPointerAttributes attributes = {};
  EXPECT_OK(cudaPointerGetAttributes(&attributes, pointer));
  EXPECT_EQ(attributes.type, runtime_type);
  EXPECT_EQ(attributes.device, expected.device);
  EXPECT_EQ(Address(attributes.devicePointer), expected.device_pointer);
  EXPECT_EQ(Address(attributes.hostPointer), expected.host_pointer);
}

Facts OnDevice(const char* start) {
  return {.context = CurrentContext(),
          .type = CU_MEMORYTYPE_DEVICE,
          .start = Address(start),
          .size = kAllocated,
          .device_pointer = Address(start + kOffset)};
}

Facts OnHost(const char* start) {
  Facts facts = OnDevice(start);
  facts.type = CU_MEMORYTYPE_HOST;
  facts.host_pointer = facts.device_pointer;
  return facts;
}

void ExpectRange(const char* start, size_t size) {
  CUdeviceptr found_start = 0;
  size_t found_size = 0;
  EXPECT_OK(cuMemGetAddressRange(&found_start, &found_size, Address(start + kOffset)));
  EXPECT_EQ(found_start, Address(start));
  EXPECT_EQ(found_size, size);
}

void ExpectUnknown(const void* pointer, CUdeviceptr reservation = 0, size_t reserved_bytes = 0) {
  const Facts facts = {.device = CU_DEVICE_INVALID,
                       .start = reservation,
                       .size = reserved_bytes,
                       .mapped = 0,
                       .host_pointer = Address(pointer)};
  ExpectFacts(pointer, facts, cudaMemoryTypeUnregistered);
  unsigned type = 0;
  size_t size = 0;
  EXPECT_EQ(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, Address(pointer)),
            CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemGetAddressRange(nullptr, &size, Address(pointer)), CUDA_ERROR_NOT_FOUND);
}

TEST_F(PointerTest, Device) {
  char* start = DeviceMemory(kAllocated);
  ExpectFacts(start + kOffset, OnDevice(start), cudaMemoryTypeDevice);
  ExpectRange(start, kAllocated);
  void* host = nullptr;
  EXPECT_EQ(cuPointerGetAttribute(&host, CU_POINTER_ATTRIBUTE_HOST_POINTER, Address(start)),
            CUDA_ERROR_INVALID_VALUE);
}

TEST_F(PointerTest, Managed) {
  char* start = ManagedMemory(kAllocated);
  Facts facts = OnHost(start);
  facts.type = CU_MEMORYTYPE_DEVICE;
  facts.managed = 1;
  ExpectFacts(start + kOffset, facts, cudaMemoryTypeManaged);
  ExpectRange(start, kAllocated);
}

TEST_F(PointerTest, Pinned) {
  char* start = PinnedMemory(kAllocated);
  ExpectFacts(start + kOffset, OnHost(start), cudaMemoryTypeHost);
  ExpectRange(start, kAllocated);
}

TEST_F(PointerTest, Registered) {
  char* start = PageableMemory() + 64;
  void* device = nullptr;
  EXPECT_EQ(cudaHostGetDevicePointer(&device, start, 0), cudaErrorInvalidValue);
  EXPECT_OK(cudaHostRegister(start, kAllocated, 0));
  ExpectFacts(start + kOffset, OnHost(start), cudaMemoryTypeHost);
  ExpectRange(start, kAllocated);
  EXPECT_OK(cudaHostGetDevicePointer(&device, start, 0));
  EXPECT_EQ(Address(device), Address(start));
}

TEST_F(PointerTest, Pool) {
  char* start = PoolMemory(kAllocated);
  Facts facts = OnDevice(start);
  facts.context = nullptr;
  EXPECT_OK(cuDeviceGetDefaultMemPool(&facts.pool, 0));
  ExpectFacts(start + kOffset, facts, cudaMemoryTypeDevice);
  ExpectRange(start, kAllocated);
}

TEST_F(PointerTest, Mapping) {
  const TwoMappings memory;
  char* second = memory.pointer() + kChunk;
  Facts facts = OnDevice(second);
  facts.context = nullptr;
  facts.start = memory.address();
  facts.size = 3 * kChunk;
  ExpectFacts(second + kOffset, facts, cudaMemoryTypeDevice);
  ExpectRange(second, kChunk);
}

TEST_F(PointerTest, Variable) {
  void* address = nullptr;
  EXPECT_OK(cudaGetSymbolAddress(&address, TableSymbol()));
  char* start = static_cast<char*>(address);
  Facts facts = OnDevice(start);
  facts.size = kTableLength * sizeof(int);
  ExpectFacts(start + kOffset, facts, cudaMemoryTypeDevice);
  ExpectRange(start, facts.size);
}

TEST_F(PointerTest, Null) { ExpectUnknown(nullptr); }

TEST_F(PointerTest, Pageable) { ExpectUnknown(PageableMemory()); }

TEST_F(PointerTest, Freed) { ExpectUnknown(FreedMemory(2 * kChunk)); }

TEST_F(PointerTest, FreedBesideALiveAllocation) {
  DeviceMemory(kAllocated);
  ExpectUnknown(FreedMemory(kAllocated));
}

TEST_F(PointerTest, FreedInStreamOrder) {
  char* start = PoolMemory(kAllocated);
  EXPECT_OK(cudaFreeAsync(start, nullptr));
  ExpectUnknown(start);
}

TEST_F(PointerTest, OnePastTheEnd) { ExpectUnknown(DeviceMemory(kAllocated) + kAllocated); }

TEST_F(PointerTest, ReservedButNotMapped) {
  const TwoMappings memory;
  ExpectUnknown(memory.pointer() + 2 * kChunk, memory.address(), 3 * kChunk);
}

TEST_F(PointerTest, QueriesNeedNoCurrentContext) {
  char* start = DeviceMemory(kAllocated);
  CUcontext context = CurrentContext();
  EXPECT_OK(cuCtxSetCurrent(nullptr));
  EXPECT_EQ(Query(start).context, context);
  size_t size = 0;
  EXPECT_EQ(cuMemGetAddressRange(nullptr, &size, Address(start)), CUDA_ERROR_INVALID_CONTEXT);
  EXPECT_OK(cuCtxSetCurrent(context));
}

TEST_F(PointerTest, NullOutPointer) {
  char* start = DeviceMemory(kAllocated);
  EXPECT_IN_CHILD(EXPECT_EQ(cudaPointerGetAttributes(nullptr, start), cudaErrorInvalidValue));
  EXPECT_IN_CHILD(
      EXPECT_EQ(cuPointerGetAttribute(nullptr, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, Address(start)),
                CUDA_ERROR_INVALID_VALUE));
}

}  // namespace
}  // namespace conformance
