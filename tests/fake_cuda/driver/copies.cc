// Every form of copy, reduced to one between two three-dimensional regions.

#include <cstdint>
#include <cstring>
#include <vector>

#include "tests/fake_cuda/common/array_format.h"
#include "tests/fake_cuda/driver/api.h"
#include "tests/fake_cuda/driver/arrays.h"
#include "tests/fake_cuda/driver/graphs.h"
#include "tests/fake_cuda/driver/region.h"
#include "tests/fake_cuda/driver/streams.h"

namespace fake_cuda::driver {
namespace {

struct Copy {
  CUresult Check() const {
    Region to, from;
    return LocateBoth(to, from);
  }

  // A graph may replay the copy after its memory is gone, so the regions are found afresh.
  CUresult operator()(CUcontext) const {
    Region to, from;
    if (LocateBoth(to, from) != CUDA_SUCCESS) return CUDA_ERROR_ILLEGAL_ADDRESS;
    if (extent.empty()) return CUDA_SUCCESS;
    for (size_t z = 0; z < extent.depth; ++z) {
      for (size_t y = 0; y < extent.height; ++y) {
        std::memmove(to.Row(y, z), from.Row(y, z), extent.width);
      }
    }
    return CUDA_SUCCESS;
  }

  CUresult LocateBoth(Region& to, Region& from) const {
    if (extent.empty()) return CUDA_SUCCESS;
    if (CUresult error = Locate(dst, extent, to)) return error;
    return Locate(src, extent, from);
  }

  Operand dst;
  Operand src;
  Extent extent;
};

CUresult Async(const Copy& copy, CUstream stream) {
  if (CUresult error = copy.Check()) return error;
  return Submit(stream, CU_GRAPH_NODE_TYPE_MEMCPY, copy);
}

CUresult Sync(const Copy& copy) {
  if (CUresult error = copy.Check()) return error;
  Queue queue;
  if (CUresult error = OpenQueue(nullptr, queue)) return error;
  Submit(queue, CU_GRAPH_NODE_TYPE_MEMCPY, copy);
  return WaitFor(queue.context);
}

Operand Host(const void* pointer) {
  return {CU_MEMORYTYPE_HOST, reinterpret_cast<CUdeviceptr>(pointer)};
}
Operand Device(CUdeviceptr address) { return {CU_MEMORYTYPE_DEVICE, address}; }
Operand Unified(CUdeviceptr address) { return {CU_MEMORYTYPE_UNIFIED, address}; }
Operand Array(CUarray array, size_t offset) { return {CU_MEMORYTYPE_ARRAY, 0, array, offset}; }

CUdeviceptr Address(CUmemorytype type, const void* host, CUdeviceptr device) {
  return type == CU_MEMORYTYPE_HOST ? reinterpret_cast<CUdeviceptr>(host) : device;
}

// The 2-D, 3-D and peer descriptions name their fields alike. A null one gives an invalid copy.
template <typename Description>
Copy Described(const Description* p) {
  if (p == nullptr) return {Device(0), Device(0), {1}};
  Copy copy = {
      .dst = {p->dstMemoryType, Address(p->dstMemoryType, p->dstHost, p->dstDevice), p->dstArray,
              p->dstXInBytes, p->dstY, 0, p->dstPitch},
      .src = {p->srcMemoryType, Address(p->srcMemoryType, p->srcHost, p->srcDevice), p->srcArray,
              p->srcXInBytes, p->srcY, 0, p->srcPitch},
      .extent = {p->WidthInBytes, p->Height},
  };
  if constexpr (requires { p->Depth; }) {
    copy.dst.z = p->dstZ;
    copy.dst.rows_per_layer = p->dstHeight;
    copy.src.z = p->srcZ;
    copy.src.rows_per_layer = p->srcHeight;
    copy.extent.depth = p->Depth;
  }
  return copy;
}

// A batched 3-D copy counts in the elements of its array, or in bytes if it has none.
size_t BatchElementBytes(const CUDA_MEMCPY3D_BATCH_OP& operation) {
  for (const CUmemcpy3DOperand* side : {&operation.src, &operation.dst}) {
    if (side->type == CU_MEMCPY_OPERAND_TYPE_ARRAY && IsArray(side->op.array.array)) {
      return ElementBytes(side->op.array.array->descriptor);
    }
  }
  return 1;
}

Operand BatchOperand(const CUmemcpy3DOperand& side, const CUextent3D& extent, size_t element) {
  if (side.type == CU_MEMCPY_OPERAND_TYPE_ARRAY) {
    const auto& [array, offset] = side.op.array;
    return {CU_MEMORYTYPE_ARRAY, 0, array, offset.x * element, offset.y, offset.z};
  }
  if (side.type != CU_MEMCPY_OPERAND_TYPE_POINTER) return Device(0);
  const auto& linear = side.op.ptr;
  return {.type = CU_MEMORYTYPE_UNIFIED,
          .address = linear.ptr,
          .pitch = (linear.rowLength != 0 ? linear.rowLength : extent.width) * element,
          .rows_per_layer = linear.layerHeight != 0 ? linear.layerHeight : extent.height};
}

bool IsAccessOrder(CUmemcpySrcAccessOrder order) {
  return order >= CU_MEMCPY_SRC_ACCESS_ORDER_STREAM && order <= CU_MEMCPY_SRC_ACCESS_ORDER_ANY;
}

Work AllOf(std::vector<Copy> copies) {
  return [copies = std::move(copies)](CUcontext context) {
    for (const Copy& copy : copies) {
      if (CUresult fault = copy(context)) return fault;
    }
    return CUDA_SUCCESS;
  };
}

// Nothing is copied unless the whole batch is valid.
CUresult SubmitBatch(const std::vector<Copy>& copies, size_t* failed_index, CUstream stream) {
  Queue queue;
  if (CUresult error = OpenQueue(stream, queue)) return error;
  if (queue.stream == nullptr || copies.empty()) return CUDA_ERROR_INVALID_VALUE;
  for (size_t i = 0; i < copies.size(); ++i) {
    if (CUresult error = copies[i].Check()) {
      if (failed_index != nullptr) *failed_index = i;
      return error;
    }
  }
  Submit(queue, CU_GRAPH_NODE_TYPE_MEMCPY_BATCH, AllOf(copies));
  return CUDA_SUCCESS;
}

}  // namespace

CUresult CopyWork(const CUDA_MEMCPY3D& parameters, Work& work) {
  const Copy copy = Described(&parameters);
  work = copy;
  return copy.Check();
}

CUresult CopyWork(const CUDA_MEMCPY_BATCH_NODE_PARAMS_V1& batch, Work& work) {
  std::vector<Copy> copies;
  for (size_t i = 0; i < batch.count; ++i) {
    copies.push_back({Unified(batch.dsts[i]), Unified(batch.srcs[i]), {batch.sizes[i]}});
    if (CUresult error = copies.back().Check()) return error;
  }
  work = AllOf(std::move(copies));
  return CUDA_SUCCESS;
}

CUresult Memcpy(CUdeviceptr dst, CUdeviceptr src, size_t size) {
  return Sync({Unified(dst), Unified(src), {size}});
}

CUresult MemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t size, CUstream stream) {
  return Async({Unified(dst), Unified(src), {size}}, stream);
}

CUresult MemcpyHtoD(CUdeviceptr dst, const void* src, size_t size) {
  return Sync({Device(dst), Host(src), {size}});
}

CUresult MemcpyHtoDAsync(CUdeviceptr dst, const void* src, size_t size, CUstream stream) {
  return Async({Device(dst), Host(src), {size}}, stream);
}

CUresult MemcpyDtoH(void* dst, CUdeviceptr src, size_t size) {
  return Sync({Host(dst), Device(src), {size}});
}

CUresult MemcpyDtoHAsync(void* dst, CUdeviceptr src, size_t size, CUstream stream) {
  return Async({Host(dst), Device(src), {size}}, stream);
}

CUresult MemcpyDtoD(CUdeviceptr dst, CUdeviceptr src, size_t size) {
  return Sync({Device(dst), Device(src), {size}});
}

CUresult MemcpyDtoDAsync(CUdeviceptr dst, CUdeviceptr src, size_t size, CUstream stream) {
  return Async({Device(dst), Device(src), {size}}, stream);
}

CUresult MemcpyPeer(CUdeviceptr dst, CUcontext, CUdeviceptr src, CUcontext, size_t size) {
  return Sync({Device(dst), Device(src), {size}});
}

CUresult MemcpyPeerAsync(CUdeviceptr dst, CUcontext, CUdeviceptr src, CUcontext, size_t size,
                         CUstream stream) {
  return Async({Device(dst), Device(src), {size}}, stream);
}

CUresult MemcpyHtoA(CUarray dst, size_t offset, const void* src, size_t size) {
  return Sync({Array(dst, offset), Host(src), {size}});
}

CUresult MemcpyHtoAAsync(CUarray dst, size_t offset, const void* src, size_t size,
                         CUstream stream) {
  return Async({Array(dst, offset), Host(src), {size}}, stream);
}

CUresult MemcpyAtoH(void* dst, CUarray src, size_t offset, size_t size) {
  return Sync({Host(dst), Array(src, offset), {size}});
}

CUresult MemcpyAtoHAsync(void* dst, CUarray src, size_t offset, size_t size, CUstream stream) {
  return Async({Host(dst), Array(src, offset), {size}}, stream);
}

CUresult MemcpyDtoA(CUarray dst, size_t offset, CUdeviceptr src, size_t size) {
  return Sync({Array(dst, offset), Device(src), {size}});
}

CUresult MemcpyAtoD(CUdeviceptr dst, CUarray src, size_t offset, size_t size) {
  return Sync({Device(dst), Array(src, offset), {size}});
}

CUresult MemcpyAtoA(CUarray dst, size_t dst_offset, CUarray src, size_t src_offset, size_t size) {
  return Sync({Array(dst, dst_offset), Array(src, src_offset), {size}});
}

CUresult Memcpy2D(const CUDA_MEMCPY2D* copy) { return Sync(Described(copy)); }

CUresult Memcpy2DAsync(const CUDA_MEMCPY2D* copy, CUstream stream) {
  return Async(Described(copy), stream);
}

CUresult Memcpy3D(const CUDA_MEMCPY3D* copy) { return Sync(Described(copy)); }

CUresult Memcpy3DAsync(const CUDA_MEMCPY3D* copy, CUstream stream) {
  return Async(Described(copy), stream);
}

CUresult Memcpy3DPeer(const CUDA_MEMCPY3D_PEER* copy) { return Sync(Described(copy)); }

CUresult Memcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER* copy, CUstream stream) {
  return Async(Described(copy), stream);
}

CUresult MemcpyBatchAsyncV1(CUdeviceptr* dsts, CUdeviceptr* srcs, size_t* sizes, size_t count,
                            CUmemcpyAttributes* attributes, size_t* first_indices,
                            size_t attribute_count, size_t* failed_index, CUstream stream) {
  if (failed_index != nullptr) *failed_index = SIZE_MAX;
  if (dsts == nullptr || srcs == nullptr || sizes == nullptr || attributes == nullptr ||
      first_indices == nullptr || attribute_count == 0 || attribute_count > count ||
      first_indices[0] != 0) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  for (size_t i = 0; i < attribute_count; ++i) {
    if (!IsAccessOrder(attributes[i].srcAccessOrder)) return CUDA_ERROR_INVALID_VALUE;
  }
  std::vector<Copy> copies(count);
  for (size_t i = 0; i < count; ++i) copies[i] = {Unified(dsts[i]), Unified(srcs[i]), {sizes[i]}};
  return SubmitBatch(copies, failed_index, stream);
}

CUresult MemcpyBatchAsync(CUdeviceptr* dsts, CUdeviceptr* srcs, size_t* sizes, size_t count,
                          CUmemcpyAttributes* attributes, size_t* first_indices,
                          size_t attribute_count, CUstream stream) {
  return MemcpyBatchAsyncV1(dsts, srcs, sizes, count, attributes, first_indices, attribute_count,
                            nullptr, stream);
}

CUresult Memcpy3DBatchAsyncV1(size_t count, CUDA_MEMCPY3D_BATCH_OP* operations,
                              size_t* failed_index, unsigned long long flags, CUstream stream) {
  if (failed_index != nullptr) *failed_index = SIZE_MAX;
  if (operations == nullptr || flags != 0) return CUDA_ERROR_INVALID_VALUE;
  std::vector<Copy> copies(count);
  for (size_t i = 0; i < count; ++i) {
    const CUDA_MEMCPY3D_BATCH_OP& operation = operations[i];
    if (!IsAccessOrder(operation.srcAccessOrder)) return CUDA_ERROR_INVALID_VALUE;
    const CUextent3D& extent = operation.extent;
    const size_t element = BatchElementBytes(operation);
    copies[i] = {BatchOperand(operation.dst, extent, element),
                 BatchOperand(operation.src, extent, element),
                 {extent.width * element, extent.height, extent.depth}};
  }
  return SubmitBatch(copies, failed_index, stream);
}

CUresult Memcpy3DBatchAsync(size_t count, CUDA_MEMCPY3D_BATCH_OP* operations,
                            unsigned long long flags, CUstream stream) {
  return Memcpy3DBatchAsyncV1(count, operations, nullptr, flags, stream);
}

CUresult MemcpyWithAttributesAsync(CUdeviceptr dst, CUdeviceptr src, size_t size,
                                   CUmemcpyAttributes* attributes, CUstream stream) {
  size_t first = 0;
  return MemcpyBatchAsync(&dst, &src, &size, 1, attributes, &first, 1, stream);
}

CUresult Memcpy3DWithAttributesAsync(CUDA_MEMCPY3D_BATCH_OP* operation, unsigned long long flags,
                                     CUstream stream) {
  return Memcpy3DBatchAsync(1, operation, flags, stream);
}

}  // namespace fake_cuda::driver
