// Reads and writes the few instructions that a redirection needs. Only instructions.cc knows the
// processor.
#ifndef CUVET_SHIM_STATIC_RUNTIME_PATCH_INSTRUCTIONS_H_
#define CUVET_SHIM_STATIC_RUNTIME_PATCH_INSTRUCTIONS_H_

#include <optional>
#include <string>
#include <string_view>

#include "core/base/processor.h"

namespace cuvet {

// The length of the instructions at the start of `function` that a jump would overwrite. Empty
// unless each is known to do the same at any other address.
std::optional<size_t> DisplacedBytes(std::string_view function);

bool JumpReaches(Address from, Address to);
std::string EncodeJump(Address from, Address to);
// Empty if `code`, where it lies, does not start with a jump such as EncodeJump's.
std::optional<Address> JumpTarget(std::string_view code);

// Code that sets the calling thread's copy of `variable`, an initial-exec thread_local, and goes
// on to `target` with the arguments and the return address as they were.
std::string EncodeStub(const void* variable, const void* value, Address target);

}  // namespace cuvet

#endif  // CUVET_SHIM_STATIC_RUNTIME_PATCH_INSTRUCTIONS_H_
