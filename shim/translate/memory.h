// Translators for allocation, deallocation and pointer queries.
#ifndef CUVET_SHIM_TRANSLATE_MEMORY_H_
#define CUVET_SHIM_TRANSLATE_MEMORY_H_

#include "core/operations/memory_query.h"
#include "shim/translate/common.h"

namespace cuvet::translate {

template <MemoryKind kKind>
inline constexpr auto Alloc = [](const void* result, size_t bytes, auto...) {
  Allocate allocate{.kind = kKind, .bytes = bytes, .result = result};
  allocate.null_argument = IfNull(result, "the place for the new pointer");
  return allocate;
};

inline Allocate AllocFromPool(const void* result, size_t bytes, CUmemoryPool pool) {
  Allocate allocate = Alloc<MemoryKind::kPool>(result, bytes);
  allocate.pool = pool;
  return allocate;
}

template <MemoryKind kKind>
inline constexpr auto Import = [](const void* result, auto...) { return Alloc<kKind>(result, 0); };

inline constexpr auto AllocPitched = [](const void* result, const size_t* pitch, size_t width,
                                        size_t rows, auto... element_bytes) {
  Allocate allocate = Alloc<MemoryKind::kDevice>(result, width);
  allocate.rows = rows;
  allocate.pitch = pitch;
  allocate.element_bytes = Last(0U, element_bytes...);
  if (pitch == nullptr) allocate.null_argument = "the place for the pitch";
  return allocate;
};

inline Allocate Alloc3D(const cudaPitchedPtr* result, cudaExtent extent) {
  Allocate allocate =
      Alloc<MemoryKind::kDevice>(result, extent.width * extent.height * extent.depth);
  if (extent.depth > 1) allocate.slice_rows = extent.height;
  return allocate;
}

inline Allocate AllocPinned(const void* result, size_t bytes, unsigned flags) {
  Allocate allocate = Alloc<MemoryKind::kPinned>(result, bytes);
  allocate.is_device_mapped = (flags & CU_MEMHOSTALLOC_DEVICEMAP) != 0;
  return allocate;
}

inline Allocate Register(const void* host, size_t bytes, unsigned flags) {
  return {.kind = MemoryKind::kRegistered,
          .bytes = bytes,
          .address = ToAddress(host),
          .is_device_mapped =
              (flags & (CU_MEMHOSTREGISTER_DEVICEMAP | CU_MEMHOSTREGISTER_IOMEMORY)) != 0};
}

inline Allocate Map(CUdeviceptr address, size_t bytes, size_t,
                    CUmemGenericAllocationHandle physical, unsigned long long) {
  return {.kind = MemoryKind::kMapping, .bytes = bytes, .address = address, .physical = physical};
}

inline ReserveAddresses ReserveRange(const CUdeviceptr* result, size_t bytes, size_t,
                                     CUdeviceptr wanted, unsigned long long) {
  return {Output<"ptr">(result), result, bytes, wanted};
}

inline FreeAddresses FreeRange(CUdeviceptr start, size_t) { return {.start = start}; }

inline CreatePhysical NewPhysical(const CUmemGenericAllocationHandle* result, size_t bytes,
                                  const CUmemAllocationProp* properties, unsigned long long) {
  CreatePhysical create{.result = result, .bytes = bytes};
  create.null_argument = result == nullptr ? "handle" : IfNull(properties, "prop");
  if (properties == nullptr) return create;
  const CUmemLocation& location = properties->location;
  if (location.type == CU_MEM_LOCATION_TYPE_DEVICE) create.device = location.id;
  if (location.type == CU_MEM_LOCATION_TYPE_DEVICE_LOCALITY_DOMAIN) {
    create.device = location.localized.deviceId;
  }
  return create;
}

inline ReleasePhysical DropPhysical(CUmemGenericAllocationHandle handle) {
  return {.handle = handle};
}

template <Free::Way kWay>
inline constexpr auto FreeBy =
    [](auto pointer) { return Free{.way = kWay, .address = ToAddress(pointer)}; };

inline Free Unmap(CUdeviceptr address, size_t bytes) {
  return {.way = Free::Way::kUnmap, .address = address, .bytes = bytes};
}

inline constexpr auto Query = [](const void* result, auto pointer) {
  PointerQuery query{.address = ToAddress(pointer)};
  query.is_probe = true;
  query.null_argument = IfNull(result, "the place for the answer");
  return query;
};

template <MemoryQuery::Asks kAsks>
inline constexpr auto AskFor =
    [](const void* result, auto pointer) { return MemoryQuery{Query(result, pointer), kAsks}; };

inline MemoryQuery QueryAttribute(void* result, CUpointer_attribute attribute,
                                  CUdeviceptr pointer) {
  MemoryQuery query = AskFor<MemoryQuery::Asks::kAttribute>(result, pointer);
  query.attribute = attribute;
  query.answer = result;
  query.maps_to_device = attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER;
  return query;
}

inline MemoryQuery QueryAttributes(unsigned count, const CUpointer_attribute* attributes,
                                   void* const* results, CUdeviceptr pointer) {
  MemoryQuery query = AskFor<MemoryQuery::Asks::kAttributes>(results, pointer);
  query.attributes = {attributes, attributes != nullptr ? count : 0};
  query.answers = results;
  query.maps_to_device =
      std::ranges::count(query.attributes, CU_POINTER_ATTRIBUTE_DEVICE_POINTER) != 0;
  return query;
}

inline MemoryQuery SetAttribute(const void* value, CUpointer_attribute attribute,
                                CUdeviceptr pointer) {
  MemoryQuery query = AskFor<MemoryQuery::Asks::kToSet>(value, pointer);
  if (value != nullptr && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS) {
    // Read only the first byte, since programs pass a bool as often as the documented unsigned.
    query.sets_sync_memops = *static_cast<const unsigned char*>(value) != 0;
  }
  return query;
}

// `start` and `size` may both be null, so neither is checked as the result pointer.
inline MemoryQuery QueryRange(CUdeviceptr* start, size_t* size, CUdeviceptr pointer) {
  MemoryQuery query = AskFor<MemoryQuery::Asks::kRange>(&pointer, pointer);
  query.range_start = start;
  query.range_size = size;
  return query;
}

inline PointerQuery QueryManagedRange(const void* result, size_t, CUmem_range_attribute,
                                      CUdeviceptr pointer, size_t) {
  return Query(result, pointer);
}

inline PointerQuery QueryManagedRanges(const void* results, const size_t*,
                                       const CUmem_range_attribute*, size_t, CUdeviceptr pointer,
                                       size_t) {
  return Query(results, pointer);
}

inline PointerQuery QueryDevicePointer(const void* result, const void* host, unsigned) {
  PointerQuery query = Query(result, host);
  query.maps_to_device = true;
  return query;
}

inline PointerQuery QuerySymbol(const void* result, const void* symbol) {
  PointerQuery query = Query(result, symbol);
  query.is_symbol = true;
  return query;
}

}  // namespace cuvet::translate

#endif  // CUVET_SHIM_TRANSLATE_MEMORY_H_
