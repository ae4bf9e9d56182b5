#ifndef CUVET_TOOLS_CLI_SANITIZER_FLAGS_H_
#define CUVET_TOOLS_CLI_SANITIZER_FLAGS_H_

#include <optional>
#include <string>
#include <string_view>

namespace cuvet {

// What docs/compute-sanitizer.md says to do in place of a flag that only that tool has.
std::optional<std::string> AdviceOnSanitizerFlag(std::string_view flag);

}  // namespace cuvet

#endif  // CUVET_TOOLS_CLI_SANITIZER_FLAGS_H_
