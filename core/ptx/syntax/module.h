#ifndef CUVET_CORE_PTX_SYNTAX_MODULE_H_
#define CUVET_CORE_PTX_SYNTAX_MODULE_H_

// The top level of a PTX module. Declarations are only found here, and parsed when a kernel needs
// them, so that one which cuvet cannot read affects no other kernel.

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"

namespace cuvet::ptx {

// Refers to the text that it was parsed from.
struct Module {
  struct Declaration {
    enum Kind { kKernel, kFunction, kVariable };

    Kind kind = kVariable;
    std::string_view text;
    int line = 0;
    bool has_body = false;
  };

  int version = 0;                        // 87 for PTX 8.7.
  std::vector<std::string_view> targets;  // "sm_90a", "debug"
  std::vector<std::string_view> pragmas;
  // The paths of .file directives, as string literals.
  absl::flat_hash_map<int64_t, std::string_view> files;
  // By name. A definition takes the place of a forward declaration.
  absl::flat_hash_map<std::string_view, Declaration> declarations;
};

// The text ends at its first NUL, if it has one. As everywhere in this library, an error's message
// completes the sentence "The kernel runs unchanged, because ...".
absl::StatusOr<Module> ParseModule(std::string_view text);

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_SYNTAX_MODULE_H_
