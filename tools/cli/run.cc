#include "tools/cli/run.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/base/settings.h"
#include "core/options/options.h"
#include "core/options/run_status.h"
#include "shim/heap/library.h"
#include "tools/cli/supervise.h"
#include "tools/cli/uncached.h"

namespace cuvet {
namespace {

namespace fs = std::filesystem;

// As env and timeout use it.
constexpr int kCuvetFailed = 125;

void Prepend(const char* variable, std::string_view item) {
  const std::string rest = Environment(variable);
  setenv(variable, absl::StrCat(item, rest.empty() ? "" : ":", rest).c_str(), 1);
}

fs::path InstallPrefix() {
  std::error_code error;
  return fs::read_symlink("/proc/self/exe", error).parent_path().parent_path();
}

absl::Status SetUpPreload(bool guard) {
  std::error_code error;
  fs::path library = Environment("CUVET_LIBRARY");
  if (library.empty()) library = InstallPrefix() / "lib/libcuvet.so";
  library = fs::absolute(library, error).lexically_normal();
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
    Prepend("LD_LIBRARY_PATH", library.parent_path().string());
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
  // Last, so that a preloaded allocator is called directly. If it is missing, the summary says so.
  const std::string heap_entry = fs::path(entry).replace_filename(kHeapLibrary);
  if (guard && access(library.replace_filename(kHeapLibrary).c_str(), R_OK) == 0 &&
      std::ranges::count(preloads, heap_entry) == 0) {
    preloads.push_back(heap_entry);
  }
  setenv("LD_PRELOAD", absl::StrJoin(preloads, ":").c_str(), 1);
  Prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
  return absl::OkStatus();
}

// Empty if no folder will take it.
std::string CreateStatusFile() {
  for (const std::string& folder :
       {Environment("TMPDIR"), std::string("/tmp"), std::string("/dev/shm")}) {
    std::string path = folder + "/cuvet-XXXXXX";
    if (const int descriptor = folder.starts_with('/') ? mkstemp(path.data()) : -1;
        descriptor >= 0) {
      close(descriptor);
      return path;
    }
  }
  return "";
}

}  // namespace

int Run(const std::vector<std::string>& command, const std::string& settings,
        const Options& options, bool uncached) {
  if (const absl::Status status = SetUpPreload(options.guard); !status.ok()) {
    std::cerr << "cuvet: " << status.message() << "\n";
    return kCuvetFailed;
  }
  if (uncached) SwitchCachesOff(InstallPrefix());
  const std::string status_file = CreateStatusFile();
  if (status_file.empty()) {
    std::cerr << "cuvet: no temporary file could be made, so a run without CUDA calls, or an error "
                 "in a child process, will not show in the result\n";
  }
  const std::string outer_status_file = Environment(kRunStatusVariable);
  setenv(kOptionsVariable, settings.c_str(), 1);
  setenv(kRunStatusVariable, status_file.c_str(), 1);
  const std::optional<int> status = Supervise(command, [&] { unlink(status_file.c_str()); });
  if (!status) std::cerr << "cuvet: cannot start a process: " << std::strerror(errno) << "\n";

  std::string marks;
  std::ifstream file(status_file);
  std::getline(file, marks);
  unlink(status_file.c_str());
  if (!status) return kCuvetFailed;
  if (!outer_status_file.empty())
    std::ofstream(outer_status_file, std::ios::in | std::ios::ate) << marks;
  if (file.is_open() && !absl::StrContains(marks, kSawCudaCall)) {
    std::cerr
        << "cuvet: saw no CUDA call, so nothing was checked. If the program does use CUDA, it "
           "may clear LD_PRELOAD, be setuid, or load CUDA with RTLD_DEEPBIND.\n";
  }
  if (WIFSIGNALED(*status)) {
    DieOf(WTERMSIG(*status));
    return 128 + WTERMSIG(*status);
  }
  const int code = WEXITSTATUS(*status);
  return code == 0 && absl::StrContains(marks, kFoundError) ? options.error_exitcode : code;
}

}  // namespace cuvet
