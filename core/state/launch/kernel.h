#ifndef CUVET_CORE_STATE_LAUNCH_KERNEL_H_
#define CUVET_CORE_STATE_LAUNCH_KERNEL_H_

#include <atomic>
#include <cstdint>
#include <cstring>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "core/operations/operations.h"
#include "core/state/driver.h"
#include "core/state/launch/triton_parameters.h"

namespace cuvet {

// The location in a kernel's arguments of a word (8 bytes that may hold an address) or a scalar.
struct ArgumentWord {
  enum class Role : uint8_t {
    kPointer,        // The kernel's mangled name says it is a pointer.
    kUntyped,        // A whole argument of a kernel whose name has no types.
    kInSmallStruct,  // Part of a struct too small for stale bytes, such as a descriptor.
    kOther,          // An integer, or part of a larger struct.
    // An operand of one of PyTorch's elementwise kernels or reductions, which are sure to touch its
    // first byte. Only PointerArguments gives these.
    kTorchInput,
    kTorchOutput,
  };

  uint16_t parameter = 0;
  uint16_t offset = 0;         // Within the parameter.
  uint16_t packed_offset = 0;  // Within the packed argument buffer.
  Role role = Role::kOther;
  uint8_t alignment = 1;  // For a pointer, its pointee's alignment. For a scalar, its size.

  // Zero if the launch does not supply this word.
  Address ReadFrom(const Launch& launch, size_t bytes = sizeof(Address)) const {
    Address value = 0;
    if (launch.arguments != nullptr) [[likely]] {
      const auto* argument = static_cast<const char*>(launch.arguments[parameter]);
      if (argument != nullptr) [[likely]] {
        std::memcpy(&value, argument + offset, bytes);
      }
    } else if (packed_offset + bytes <= launch.packed_bytes) {
      std::memcpy(&value, launch.packed_arguments + packed_offset, bytes);
    }
    return value;
  }

  // Branches on the size so that each memcpy has a constant size and is inlined.
  uint64_t ReadScalarFrom(const Launch& launch) const {
    return __builtin_expect(alignment == 4, true) ? ReadFrom(launch, 4)
           : alignment == 8                       ? ReadFrom(launch, 8)
           : alignment == 2                       ? ReadFrom(launch, 2)
                                                  : ReadFrom(launch, 1);
  }
};

// Identifies a Kernel, and is never reused. kNone is a kernel of which nothing is known.
enum class KernelId : uint32_t { kNone };

// A kernel's name and parameter layout, with the argument words that may hold addresses. To keep a
// Kernel beyond the call that launched it, hold a SharedKernel.
struct alignas(kCacheLineBytes) Kernel : std::enable_shared_from_this<Kernel> {
  static constexpr size_t kMaxWords = 32;
  static constexpr size_t kMaxScalars = 12;
  static constexpr size_t kSmallStructBytes = 64;
  static constexpr int kNoDefect = -1;
  static constexpr int kNotLookedUp = -2;

  explicit Kernel(const KernelDescription& description, KernelId id = KernelId::kNone);

  // "argument 2 (float4*)", "argument 1 (x_ptr)" for Triton, or "argument 1 (Params) at byte 8".
  std::string Describe(const ArgumentWord& word) const;

  // The one of `words` that starts there, or null.
  const ArgumentWord* FindWord(size_t parameter, size_t offset) const;

  // The parameter's type as C++ spells it, or empty.
  std::string_view TypeOf(size_t parameter) const;
  // Whether the word is one that Triton adds after the kernel's own parameters.
  bool IsAddedByTriton(const ArgumentWord& word, uint64_t value) const;

  bool PointsToConst(const ArgumentWord& word) const;

  // Up to eight bytes of an argument, or zero if the launch does not supply them.
  uint64_t Read(const Launch& launch, size_t parameter, size_t offset, size_t bytes) const;

  const KernelId id;
  // Caches the kernel's index in the table of known defects.
  mutable std::atomic<int> defect = kNotLookedUp;
  // The first kMaxScalars arguments that cannot hold an address, by their size or type.
  absl::InlinedVector<ArgumentWord, 4> scalars;
  // The words that may hold addresses, sorted by role. Inline, to spare a launch a cache miss.
  absl::InlinedVector<ArgumentWord, kMaxWords> words;
  std::string symbol;
  std::string name;  // Demangled, without parameters. Empty if the driver cannot say.
  std::vector<KernelDescription::Parameter> parameters;
  std::vector<std::string> types;  // One for each parameter, or none.
  // The words that PointerArguments chooses from, which it works out once.
  mutable std::once_flag candidates_lookup;
  mutable std::vector<ArgumentWord> candidates;

 private:
  // These are looked up for the first finding that needs them.
  const std::optional<std::vector<TritonParameter>>& TritonParameters() const;
  mutable std::once_flag triton_lookup_;
  mutable std::optional<std::vector<TritonParameter>> triton_parameters_;  // Absent without Triton.
};

using SharedKernel = std::shared_ptr<const Kernel>;

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_LAUNCH_KERNEL_H_
