#ifndef CUVET_CORE_PTX_SOURCE_LINE_H_
#define CUVET_CORE_PTX_SOURCE_LINE_H_

#include <cstdint>
#include <string>
#include <vector>

namespace cuvet::ptx {

struct SourceLine {
  std::string file;
  int64_t line = 0;

  bool operator==(const SourceLine&) const = default;
};

// A line, and then the calls that it was inlined into, innermost first. Empty if it is not known.
using SourceLines = std::vector<SourceLine>;

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_SOURCE_LINE_H_
