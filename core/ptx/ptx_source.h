#ifndef CUVET_CORE_PTX_PTX_SOURCE_H_
#define CUVET_CORE_PTX_PTX_SOURCE_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cuvet::ptx {

struct SourceLine {
  std::string file;
  int64_t line = 0;

  bool operator==(const SourceLine&) const = default;
};

// A line, and then the calls that it was inlined into, innermost first. Empty if it is not known.
using SourceLines = std::vector<SourceLine>;

// The options of ptxas that change what the code does.
struct AssemblerOptions {
  // Takes a command line such as "-O3 --fmad false -dlcm=cg". Ignores other options.
  static AssemblerOptions Parse(std::string_view command_line);

  // The checked copy's PTX takes care of this one.
  bool may_fuse_multiply_and_add = true;
  // Whoever compiles the copy must pass these on. A debug build has level 0.
  std::optional<int> optimization_level;
  std::string load_cache;  // "ca", "cg" and so on, or empty.

  bool operator==(const AssemblerOptions&) const = default;
};

// The PTX of one translation unit.
struct PtxSource {
  std::string text;
  AssemblerOptions options;
  // By line of `text`. Only for PTX from a cubin, which lacks its .loc directives.
  std::map<int, SourceLines> source_lines;
};

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_PTX_SOURCE_H_
