#ifndef CUVET_CORE_PTX_LAUNCH_BOUNDS_H_
#define CUVET_CORE_PTX_LAUNCH_BOUNDS_H_

// The host's work at each launch of a checked kernel.

#include <cstdint>
#include <optional>
#include <span>

#include "absl/functional/function_ref.h"
#include "core/base/processor.h"
#include "core/ptx/checked_kernel.h"

namespace cuvet::ptx {

struct Extent {
  Address begin = 0;
  Address end = 0;

  bool Contains(Address address) const { return address >= begin && address < end; }
  bool operator==(const Extent&) const = default;
};

struct RootBounds {
  static constexpr Extent kEverything = {0, INT64_MAX};

  // The bounds of a pointer into an array. For a module's variable, the pointer is its address.
  static RootBounds Of(Address pointer, const Extent& array) {
    return {.array = array, .allowed = array, .pointer = pointer};
  }

  Extent array = kEverything;
  // What the kernel may access. It exceeds the array if the pointer evidently leads further.
  Extent allowed = kEverything;
  // The pointer may be meant for this neighbour instead. A bad access in it is no certain error.
  Extent doubtful;
  // The argument that is the pointer, and its value.
  ArgumentWord word;
  Address pointer = 0;

  bool is_checked() const { return allowed != kEverything; }
  // Takes the offset of a bad access.
  Address AddressAt(int64_t offset) const { return allowed.begin + offset; }
  // Allows the doubtful extent too, and all between. A copy that skips accesses needs this.
  void AllowDoubtful();
};

// Chooses the bounds of a root of kind kArgument. `find` returns the live tensor or allocation that
// contains an address. A pointer into none is not checked, unless it is just outside one.
RootBounds ChooseBounds(const Root& root, absl::FunctionRef<uint64_t(ArgumentWord)> value_of,
                        absl::FunctionRef<std::optional<Extent>(Address)> find);

// Fills in the copy's last argument. `bounds` has an entry for each root, and `words` one for each
// added word. `record` is the address that the GPU has for a Record.
void FillAddedWords(const CheckedKernel& kernel, std::span<const RootBounds> bounds, Address record,
                    std::span<uint64_t> words);

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_LAUNCH_BOUNDS_H_
