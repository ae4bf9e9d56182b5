#ifndef CUVET_CORE_OPERATIONS_LIBRARY_CALL_H_
#define CUVET_CORE_OPERATIONS_LIBRARY_CALL_H_

// A call of cuBLAS, cuFFT or NCCL, as what it reads and writes.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "core/operations/operations.h"
#include "core/operations/span.h"

namespace cuvet {

// An array in device memory: `batch` matrices of `lines` lines of `length` elements each. A vector
// has lines of one element. All counts are as the program gave them, in elements.
struct LibraryOperand {
  enum class Use : uint8_t {
    kReads,
    kWrites,
    kPartly,  // It reaches both ends, but not everything between, as in a triangle.
    kMayUse,  // A workspace.
    kNone,    // Only its shape matters.
  };

  bool IsUsed() const {
    return use != Use::kNone && element_bits > 0 && length > 0 && lines > 0 && batch > 0;
  }
  // The bytes that it covers. Empty if it is not used, or its sizes overflow.
  std::optional<Span> ToSpan() const;

  const char* name = "";
  Address address = 0;
  int element_bits = 0;  // Zero for a type that cuvet does not know.
  Use use = Use::kReads;
  bool is_matrix = false;           // If so, the library refuses a `step` below `length`.
  std::optional<int8_t> scaled_by;  // The index of a scalar. If that is zero, this is not read.
  int64_t length = 0;
  int64_t lines = 1;
  int64_t step = 0;  // From one line to the next: the leading dimension, or the increment.
  int64_t batch = 1;
  int64_t stride = 0;
  // The parameter that gives `step`, such as "lda", and the one that gives `length`. May be null.
  const char* step_name = nullptr;
  const char* length_name = nullptr;
  int64_t length_factor = 1;  // `length` is that parameter times this number of ranks.
};

// A number that cuBLAS takes by a pointer, which its pointer mode says to be the host's or the
// device's.
struct LibraryScalar {
  const char* name = "";
  Address address = 0;
  int bytes = 0;
  bool is_result = false;
};

// A short list without a destructor.
template <typename Item, size_t kCapacity>
class FixedList {
 public:
  FixedList() {}  // NOLINT(modernize-use-equals-default): leaves the items uninitialised.

  Item& Add(const Item& item) { return *std::construct_at(items_ + size_++, item); }
  Item* begin() { return items_; }
  Item* end() { return items_ + size_; }
  const Item* begin() const { return items_; }
  const Item* end() const { return items_ + size_; }

 private:
  size_t size_ = 0;
  union {
    Item items_[kCapacity];
  };
};

struct LibraryCall : Operation {
  // NCCL enqueues the calls of a group only when the group ends.
  enum class Group : uint8_t { kNone, kMayJoin, kStarts, kEnds };

  FixedList<LibraryOperand, 6> operands;
  FixedList<LibraryScalar, 2> scalars;  // alpha comes first.
  bool are_scalars_on_device = false;
  Group group = Group::kNone;
  int status = 0;  // The library's own, once it has failed.
};

}  // namespace cuvet

#endif  // CUVET_CORE_OPERATIONS_LIBRARY_CALL_H_
