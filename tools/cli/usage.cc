#include "tools/cli/usage.h"

#include <unistd.h>

#include <iostream>

#include "core/base/terminal.h"

namespace cuvet {

int Refuse(const std::vector<std::string>& problems) {
  const std::string prefix = Painter::For(STDERR_FILENO)(Colour::kRed, "cuvet:");
  for (const std::string& problem : problems) {
    std::cerr << prefix << " " << Printable(problem) << "\n";
  }
  return kUsageError;
}

}  // namespace cuvet
