#ifndef CUVET_CORE_CHECKS_COMMON_TORCH_INDICES_H_
#define CUVET_CORE_CHECKS_COMMON_TORCH_INDICES_H_

// The kernels of PyTorch that assert on their indices, and where their arguments have those.

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/state/launch/kernel.h"

namespace cuvet {

// One tensor of indices. Each must be `ignored`, or from `lowest` up to but not including `limit`.
struct TorchIndices {
  enum class Of : uint8_t { kClasses, kRows, kElements };
  enum class Type : uint8_t { kUint8, kInt32, kInt64 };

  int64_t element_bytes() const { return type == Type::kUint8 ? 1 : type == Type::kInt32 ? 4 : 8; }

  Of of = Of::kRows;
  Type type = Type::kInt64;
  Address address = 0;
  int64_t count = 0;   // Zero if they are not evenly spaced, or their layout is not known.
  int64_t stride = 1;  // In elements.
  int64_t lowest = 0;
  int64_t limit = 0;
  int64_t ignored = 0;
};

// Reads up to eight bytes of an argument. Zero if they are not known.
using ReadArgument = absl::FunctionRef<uint64_t(size_t parameter, size_t offset, size_t bytes)>;

struct IndexingKernel;

// Null unless both the kernel's name and its parameters' types are those of a known kernel.
const IndexingKernel* FindIndexingKernel(const Kernel& kernel);

// `known` is what FindIndexingKernel gives for `kernel`, and may be null.
std::vector<TorchIndices> ReadTorchIndices(const IndexingKernel* known, const Kernel& kernel,
                                           Dim grid, ReadArgument read);

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_COMMON_TORCH_INDICES_H_
