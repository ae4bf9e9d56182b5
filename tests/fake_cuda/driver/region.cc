#include "tests/fake_cuda/driver/region.h"

#include "tests/fake_cuda/driver/address_space.h"
#include "tests/fake_cuda/driver/arrays.h"
#include "tests/fake_cuda/driver/log.h"
#include "tests/fake_cuda/driver/machine.h"
#include "tests/fake_cuda/driver/memory.h"

namespace fake_cuda::driver {
namespace {

constexpr size_t kAddressLimit = size_t{1} << 47;

bool Fits(size_t offset, size_t size, size_t capacity) {
  return offset <= capacity && size <= capacity - offset;
}

// a * b + c, saturating at a value that no range can hold.
size_t MultiplyAdd(size_t a, size_t b, size_t c) {
  size_t result = 0;
  const bool overflow =
      __builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result);
  return overflow || result > kAddressLimit ? kAddressLimit : result;
}

size_t OffsetOf(const Operand& operand, size_t x, size_t y, size_t z) {
  return MultiplyAdd(MultiplyAdd(z, operand.rows_per_layer, y), operand.pitch, x);
}

// A range may run on from one accessible mapping into the next, but not across allocations.
bool Holds(const Allocation* allocation, CUdeviceptr end) {
  if (allocation->kind != Kind::kMapping) return end <= allocation->end();
  while (allocation != nullptr && allocation->kind == Kind::kMapping &&
         allocation->grants->read != 0) {
    if (end <= allocation->end()) return true;
    allocation = FindAllocation(allocation->end());
  }
  return false;
}

CUresult LocateRange(CUmemorytype type, CUdeviceptr address, size_t size, std::byte*& bytes) {
  if (address == 0 || !Fits(address, size, kAddressLimit)) return CUDA_ERROR_INVALID_VALUE;
  // What the driver knows about an address overrides the caller's label.
  if (const Allocation* allocation = FindAllocation(address)) {
    if (!Holds(allocation, address + size)) {
      return Fail(CUDA_ERROR_INVALID_VALUE, "The range is not within one accessible allocation");
    }
    bytes = allocation->bytes + (address - allocation->start);
    return CUDA_SUCCESS;
  }
  const bool usable = type == CU_MEMORYTYPE_DEVICE
                          ? GetMachine().pageable_access && IsPageable(address, size)
                          : !InAddressSpace(address);
  if (!usable) return Fail(CUDA_ERROR_INVALID_VALUE, "The address is not in any allocation");
  bytes = reinterpret_cast<std::byte*>(address);
  return CUDA_SUCCESS;
}

CUresult LocateLinear(const Operand& operand, const Extent& extent, Region& region) {
  const bool pitched = operand.pitch != 0 || extent.height > 1 || extent.depth > 1;
  if (pitched && !Fits(operand.x, extent.width, operand.pitch)) {
    return Fail(CUDA_ERROR_INVALID_VALUE, "A row ends beyond the pitch");
  }
  if (extent.depth > 1 && extent.height > operand.rows_per_layer) return CUDA_ERROR_INVALID_VALUE;
  const size_t offset = OffsetOf(operand, operand.x, operand.y, operand.z);
  const size_t span = OffsetOf(operand, extent.width, extent.height - 1, extent.depth - 1);
  region = {nullptr, operand.pitch, operand.rows_per_layer};
  return LocateRange(operand.type, MultiplyAdd(1, operand.address, offset), span, region.start);
}

CUresult LocateInArray(const Operand& operand, const Extent& extent, Region& region) {
  if (!IsArray(operand.array)) return CUDA_ERROR_INVALID_HANDLE;
  const CUarray_st& array = *operand.array;
  if (!Fits(operand.x, extent.width, array.row_bytes) ||
      !Fits(operand.y, extent.height, array.rows) || !Fits(operand.z, extent.depth, array.layers)) {
    return Fail(CUDA_ERROR_INVALID_VALUE, "The region is not within the array");
  }
  region = {array.bytes.get(), array.row_bytes, array.rows};
  region.start = region.Row(operand.y, operand.z) + operand.x;
  return CUDA_SUCCESS;
}

}  // namespace

CUresult Locate(const Operand& operand, const Extent& extent, Region& region) {
  switch (operand.type) {
    case CU_MEMORYTYPE_HOST:
    case CU_MEMORYTYPE_DEVICE:
    case CU_MEMORYTYPE_UNIFIED:
      return LocateLinear(operand, extent, region);
    case CU_MEMORYTYPE_ARRAY:
      return LocateInArray(operand, extent, region);
  }
  return CUDA_ERROR_INVALID_VALUE;
}

}  // namespace fake_cuda::driver
