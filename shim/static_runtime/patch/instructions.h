// Decodes and encodes the few instructions needed to patch a function. Only instructions.cc depends
// on the CPU architecture.
#ifndef CUVET_SHIM_STATIC_RUNTIME_PATCH_INSTRUCTIONS_H_
#define CUVET_SHIM_STATIC_RUNTIME_PATCH_INSTRUCTIONS_H_

#include <optional>
#include <string>
#include <string_view>

#include "core/base/processor.h"

namespace cuvet {

// The length of the instructions at the start of `function` that a jump would overwrite. Returns
// nullopt unless all of them are known to be position-independent.
std::optional<size_t> DisplacedBytes(std::string_view function);

bool JumpReaches(Address from, Address to);
std::string EncodeJump(Address from, Address to);
// The target of the EncodeJump-style jump that starts `code`, if any. `code` must not be a copy.
std::optional<Address> JumpTarget(std::string_view code);

// Code that stores `value` in the calling thread's `variable`, an initial-exec thread_local, and
// jumps to `target` with the arguments and the return address unchanged.
std::string EncodeStub(const void* variable, const void* value, Address target);

}  // namespace cuvet

#endif  // CUVET_SHIM_STATIC_RUNTIME_PATCH_INSTRUCTIONS_H_
