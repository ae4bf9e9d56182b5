// Decodes and encodes the few instructions needed to patch a function. Only instructions.cc depends
// on the CPU architecture.
#ifndef CUVET_SHIM_STATIC_RUNTIME_PATCH_INSTRUCTIONS_H_
#define CUVET_SHIM_STATIC_RUNTIME_PATCH_INSTRUCTIONS_H_

#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "core/base/processor.h"

namespace cuvet {

// As much of a function as patching reads, for one whose size is unknown.
inline constexpr size_t kPrologueBytes = 32;

// Where a jump can be written into the start of a function.
struct JumpPlace {
  // A uprobe runs its own copy of the first instruction and goes on behind it, which must not be in
  // the middle of the jump. So the first instruction stays where it is, if it can be undone.
  size_t offset = 0;
  int stack_bytes = 0;  // What that instruction has taken.
  // Of the instructions that must be moved. If a jump comes next, that may be overwritten too.
  size_t end = 0;

  bool operator==(const JumpPlace&) const = default;
};

// Returns nullopt unless the instructions up to its end are known to be position-independent.
std::optional<JumpPlace> PlaceForJump(std::string_view function);

bool JumpReaches(Address from, Address to);
std::string EncodeJump(Address from, Address to);
// Longer, but it reaches any address.
std::string EncodeFarJump(Address to);
// The target of the EncodeJump-style jump that starts `code`, if any. `code` must not be a copy.
std::optional<Address> JumpTarget(std::string_view code);

// The same for a jump where PlaceForJump would have put it.
std::optional<Address> PlacedJumpTarget(std::string_view function);

// Visits each instruction in `code`, which lies at `base`, that may load a fixed address or the
// pointer that is stored at one. Since it decodes nothing else, it also takes some other bytes for
// one.
void ForEachAddressLoad(std::string_view code, Address base,
                        absl::FunctionRef<void(Address at, Address operand)> visit);

// Code that gives `stack_bytes` back, stores `value` in the calling thread's `variable`, an
// initial-exec thread_local, and jumps to `target` with the arguments and the return address
// unchanged.
std::string EncodeStub(int stack_bytes, const void* variable, const void* value, Address target);

}  // namespace cuvet

#endif  // CUVET_SHIM_STATIC_RUNTIME_PATCH_INSTRUCTIONS_H_
