#include "tools/cli/launch/launch.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iostream>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/base/settings.h"
#include "core/options/options.h"
#include "core/options/run_status.h"
#include "core/report/output.h"
#include "tools/cli/launch/preload.h"
#include "tools/cli/launch/supervise.h"

namespace cuvet {
namespace {

// The status with which env and timeout report a failure of their own.
constexpr int kCuvetFailed = 125;
constexpr size_t kMostHeldNotes = 4;

void OverrideVariable(const char* variable, const char* value) {
  if (const std::string old = Environment(variable); !old.empty() && old != value) {
    std::cerr << "cuvet: --uncached replaces " << variable << "=" << old << " with " << value
              << "\n";
  }
  setenv(variable, value, 1);
}

void UncachePyTorch() {
  OverrideVariable("PYTORCH_NO_CUDA_MEMORY_CACHING", "1");
  for (const char* variable : {"PYTORCH_ALLOC_CONF", "PYTORCH_CUDA_ALLOC_CONF"}) {
    if (Environment(variable).find("cudaMallocAsync") == std::string::npos) continue;
    std::cerr << "cuvet: " << variable << " chooses cudaMallocAsync, so PyTorch may keep its pool "
              << "in spite of --uncached\n";
  }
}

// CuPy has no such environment variable, so a start-up script switches its pool off.
void UncacheCupy() {
  const std::string folder = InstallPrefix() / "share/cuvet/uncached";
  const std::string script = folder + "/sitecustomize.py";
  if (access(script.c_str(), R_OK) != 0 || folder.find(':') != std::string::npos) {
    std::cerr << "cuvet: CuPy keeps its pool, since Python cannot load " << script << "\n";
    return;
  }
  PrependToVariable("PYTHONPATH", folder);
}

// Sets the variables that switch the frameworks' caching allocators off, and says so on stderr.
void SwitchCachesOff() {
  std::cerr << "cuvet: --uncached switches the caching allocators of PyTorch, CuPy and JAX off. "
               "Allocating is slower and each free waits for the GPU, which can hide races. Graph "
               "capture that allocates fails, PyTorch cannot share CUDA tensors between processes, "
               "and the pools' statistics and limits no longer apply.\n";
  setenv(kUncachedVariable, "1", 1);
  UncachePyTorch();
  UncacheCupy();
  OverrideVariable("XLA_PYTHON_CLIENT_ALLOCATOR", "platform");
}

// The file through which the watched processes report to cuvet run. Empty if none can be made.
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

struct RunStatus {
  bool saw_cuda_call = false;
  bool found_error = false;
  std::vector<std::pair<std::string, std::string>> held_notes;  // Process id, and text.
};

// A held note is printed only if the program fails. A line without text withdraws a process's
// notes.
void TakeHeldNote(std::string_view line, RunStatus& status) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(line, absl::MaxSplits(' ', 1));
  if (std::string text; !parts.second.empty() && absl::CUnescape(parts.second, &text)) {
    status.held_notes.emplace_back(parts.first, std::move(text));
  } else {
    std::erase_if(status.held_notes, [&](const auto& note) { return note.first == parts.first; });
  }
}

// Prints the records that could not reach stderr, and passes the rest on to any outer `cuvet run`.
RunStatus RelayStatus(std::istream& lines, const std::string& outer_status_file) {
  RunStatus status;
  for (std::string line; std::getline(lines, line);) {
    status.saw_cuda_call |= line == kSawCudaCall;
    status.found_error |= line == kFoundError;
    if (line.starts_with(kCarriedLine)) std::cerr << line.substr(kCarriedLine.size()) + "\n";
    if (line.starts_with(kHeldNote)) TakeHeldNote(line.substr(kHeldNote.size()), status);
  }
  for (const auto& [is_set, mark] : {std::pair(status.saw_cuda_call, kSawCudaCall),
                                     std::pair(status.found_error, kFoundError)}) {
    if (is_set && !outer_status_file.empty()) {
      AppendToFile(outer_status_file, absl::StrCat(mark, "\n"), /*create=*/false);
    }
  }
  return status;
}

}  // namespace

int LaunchProgram(const std::vector<std::string>& command, const std::string& settings,
                  const Options& options, bool uncached) {
  if (const absl::Status status = SetUpPreload(LibraryPath(), options.guard); !status.ok()) {
    std::cerr << "cuvet: " << status.message() << "\n";
    return kCuvetFailed;
  }
  if (uncached) SwitchCachesOff();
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

  std::ifstream file(status_file);
  unlink(status_file.c_str());
  const RunStatus seen = RelayStatus(file, outer_status_file);
  if (!status) return kCuvetFailed;
  if (*status != 0) {
    const std::span notes(seen.held_notes);
    for (const auto& [process, text] : notes.last(std::min(notes.size(), kMostHeldNotes))) {
      std::cerr << text;
    }
  }
  if (file.is_open() && !seen.saw_cuda_call) {
    std::cerr
        << "cuvet: saw no CUDA call, so nothing was checked. If the program does use CUDA, it "
           "may clear LD_PRELOAD, be setuid, or load CUDA with RTLD_DEEPBIND.\n";
  }
  if (WIFSIGNALED(*status)) {
    DieOf(WTERMSIG(*status));
    return 128 + WTERMSIG(*status);
  }
  const int code = WEXITSTATUS(*status);
  return code == 0 && seen.found_error ? options.error_exitcode : code;
}

}  // namespace cuvet
