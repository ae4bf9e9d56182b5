#ifndef CUVET_SHIM_TRANSLATE_PREFETCH_H_
#define CUVET_SHIM_TRANSLATE_PREFETCH_H_

#include "shim/translate/common.h"

namespace cuvet::translate {

inline Prefetch::Location ToLocation(int device) {
  if (device == CU_DEVICE_CPU) return {CU_MEM_LOCATION_TYPE_HOST};
  return {CU_MEM_LOCATION_TYPE_DEVICE, device};
}
inline Prefetch::Location ToLocation(CUmemLocation at) { return {at.type, at.id}; }
inline Prefetch::Location ToLocation(cudaMemLocation at) { return {at.type, at.id}; }

inline constexpr auto PrefetchToLocation = [](auto pointer, size_t bytes, auto location,
                                              uint64_t flags) {
  return Prefetch{.address = ToAddress(pointer),
                  .bytes = bytes,
                  .location = ToLocation(location),
                  .flags = flags};
};

inline constexpr auto PrefetchToDevice = [](auto pointer, size_t bytes, int device) {
  return PrefetchToLocation(pointer, bytes, device, 0);
};

inline constexpr auto Advise = [](auto pointer, size_t bytes, int advice, auto location) {
  Prefetch prefetch = PrefetchToLocation(pointer, bytes, location, 0);
  prefetch.advice = advice;
  return prefetch;
};

// A size of zero attaches the whole allocation.
inline Prefetch Attach(CUstream stream, CUdeviceptr pointer, size_t bytes, unsigned) {
  return {{.stream = stream}, pointer, std::max<size_t>(bytes, 1)};
}

inline constexpr auto DiscardBatch = [](const auto* pointers, const size_t* sizes, size_t count,
                                        uint64_t flags) {
  Batch<Prefetch> batch;
  if (pointers == nullptr || sizes == nullptr) return batch;
  for (size_t i = 0; i < PlausibleCount(count); ++i) {
    batch.items.push_back({.address = ToAddress(pointers[i]), .bytes = sizes[i], .flags = flags});
  }
  return batch;
};

// locations[i] applies to the ranges from firsts[i] up to firsts[i + 1].
inline constexpr auto PrefetchBatch = [](const auto* pointers, const size_t* sizes, size_t count,
                                         const auto* locations, const size_t* firsts,
                                         size_t location_count, uint64_t flags) {
  Batch<Prefetch> batch = DiscardBatch(pointers, sizes, count, flags);
  if (locations == nullptr || firsts == nullptr || location_count == 0) return batch;
  for (size_t i = 0, at = 0; i < batch.items.size(); ++i) {
    if (at + 1 < location_count && firsts[at + 1] <= i) ++at;
    batch.items[i].location = ToLocation(locations[at]);
  }
  return batch;
};

}  // namespace cuvet::translate

#endif  // CUVET_SHIM_TRANSLATE_PREFETCH_H_
