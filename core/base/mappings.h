#ifndef CUVET_CORE_BASE_MAPPINGS_H_
#define CUVET_CORE_BASE_MAPPINGS_H_

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "absl/cleanup/cleanup.h"

namespace cuvet {

// Calls visit(begin, end, line) for each line of /proc/self/maps, lowest address first. It uses
// stdio rather than iostreams, since it may run before the library's constructors.
template <typename Visit>
void ForEachMapping(Visit visit) {
  FILE* maps = fopen("/proc/self/maps", "re");
  if (maps == nullptr) return;
  char* line = nullptr;
  const absl::Cleanup release = [&] {
    free(line);
    fclose(maps);
  };
  size_t capacity = 0;
  for (ssize_t length = 0; (length = getline(&line, &capacity, maps)) > 0;) {
    char* dash = nullptr;
    const uint64_t begin = strtoull(line, &dash, 16);
    visit(begin, uint64_t{strtoull(dash + 1, nullptr, 16)}, std::string_view(line, length - 1));
  }
}

}  // namespace cuvet

#endif  // CUVET_CORE_BASE_MAPPINGS_H_
