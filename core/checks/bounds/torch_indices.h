#ifndef CUVET_CORE_CHECKS_BOUNDS_TORCH_INDICES_H_
#define CUVET_CORE_CHECKS_BOUNDS_TORCH_INDICES_H_

// The kernels of PyTorch that assert on their indices, and where their arguments have those.

#include <cstdint>
#include <optional>

#include "core/state/launch/kernel.h"

namespace cuvet {

// The indices of one launch. Each must be `ignored`, or from `lowest` up to but not including
// `limit`.
struct TorchIndices {
  enum class Type : uint8_t { kUint8, kInt32, kInt64 };

  bool are_labels = false;
  size_t parameter = 0;
  Type type = Type::kInt64;
  Address address = 0;
  int64_t count = 0;
  int64_t stride = 1;  // In elements.
  int64_t lowest = 0;
  int64_t limit = 0;
  int64_t ignored = 0;
};

// Empty unless both the kernel's name and its parameters' types are those of a known kernel.
std::optional<TorchIndices> FindTorchIndices(const Launch& launch, const Kernel& kernel);

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_BOUNDS_TORCH_INDICES_H_
