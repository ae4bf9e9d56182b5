#include "tools/cli/launch/preload.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/base/settings.h"
#include "shim/heap/library.h"

namespace cuvet {

namespace fs = std::filesystem;

void PrependToVariable(const char* variable, std::string_view item) {
  const std::string rest = Environment(variable);
  setenv(variable, absl::StrCat(item, rest.empty() ? "" : ":", rest).c_str(), 1);
}

fs::path InstallPrefix() {
  std::error_code error;
  return fs::read_symlink("/proc/self/exe", error).parent_path().parent_path();
}

fs::path LibraryPath() {
  std::error_code error;
  fs::path library = Environment("CUVET_LIBRARY");
  if (library.empty()) library = InstallPrefix() / "lib/libcuvet.so";
  return fs::absolute(library, error).lexically_normal();
}

absl::Status SetUpPreload(fs::path library, bool guard) {
  if (access(library.c_str(), R_OK) != 0) {
    return absl::NotFoundError(
        absl::StrCat("cannot read ", library.string(), ": ", std::strerror(errno)));
  }
  std::string entry = library.string();
  if (absl::StrContains(entry, ':')) {
    return absl::InvalidArgumentError(
        absl::StrCat("the loader cannot preload a path with a colon: ", entry));
  }
  // LD_PRELOAD is split at spaces too, and the search path is not.
  if (absl::StrContains(entry, ' ')) {
    PrependToVariable("LD_LIBRARY_PATH", library.parent_path().string());
    entry = library.filename().string();
  }

  // AddressSanitizer exits unless it comes first. Where a program links it, it cannot; the order
  // matters only to the functions that it replaces, and libcuvet.so replaces none of those.
  std::vector<std::string> preloads =
      absl::StrSplit(Environment("LD_PRELOAD"), absl::ByAnyChar(": "), absl::SkipEmpty());
  const bool asan_is_first =
      !preloads.empty() && absl::StrContains(fs::path(preloads[0]).filename().string(), "asan");
  if (std::ranges::count(preloads, entry) == 0)
    preloads.insert(preloads.begin() + (asan_is_first ? 1 : 0), entry);
  // The heap hooks go last, behind any preloaded allocator. The summary says if they are missing.
  const std::string heap_entry = fs::path(entry).replace_filename(kHeapLibrary);
  if (guard && access(library.replace_filename(kHeapLibrary).c_str(), R_OK) == 0 &&
      std::ranges::count(preloads, heap_entry) == 0) {
    preloads.push_back(heap_entry);
  }
  setenv("LD_PRELOAD", absl::StrJoin(preloads, ":").c_str(), 1);
  PrependToVariable("ASAN_OPTIONS", "verify_asan_link_order=0");
  return absl::OkStatus();
}

}  // namespace cuvet
