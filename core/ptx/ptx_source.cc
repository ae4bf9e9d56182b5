#include "core/ptx/ptx_source.h"

#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/ptx/syntax/program.h"

namespace cuvet::ptx {

AssemblerOptions AssemblerOptions::Parse(std::string_view command_line) {
  const std::vector<std::string_view> words =
      absl::StrSplit(command_line, absl::ByAnyChar(" ="), absl::SkipEmpty());
  AssemblerOptions options;
  for (size_t i = 0; i < words.size(); ++i) {
    std::string_view name = words[i];
    std::string_view value = i + 1 < words.size() ? words[i + 1] : "";
    if (name.starts_with("--")) name.remove_prefix(1);
    if (name.starts_with("-O") && name.size() == 3) value = name.substr(2);
    int level = 0;
    if (name == "-fmad") {
      options.may_fuse_multiply_and_add = !IsOneOf(value, {"false", "0"});
    } else if (IsOneOf(name, {"-g", "-device-debug"})) {
      options.optimization_level = 0;
    } else if ((name.starts_with("-O") || name == "-opt-level") &&
               absl::SimpleAtoi(value, &level)) {
      options.optimization_level = level;
    } else if (IsOneOf(name, {"-dlcm", "-def-load-cache", "-flcm", "-force-load-cache"})) {
      options.load_cache = value;
    }
  }
  if (options.optimization_level == 0) options.may_fuse_multiply_and_add = false;
  return options;
}

}  // namespace cuvet::ptx
