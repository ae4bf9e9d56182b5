#include "tools/cli/launch/launch.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iostream>
#include <string>

#include "absl/status/status.h"
#include "core/base/settings.h"
#include "core/options/options.h"
#include "core/options/run_status.h"
#include "tools/cli/launch/conclude.h"
#include "tools/cli/launch/preload.h"
#include "tools/cli/launch/supervise.h"

namespace cuvet {
namespace {

// The status with which env and timeout report a failure of their own.
constexpr int kCuvetFailed = 125;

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
  const bool found_error =
      file.is_open() && ConcludeRun(file, outer_status_file, options, status.value_or(0));
  if (!status) return kCuvetFailed;
  if (WIFSIGNALED(*status)) {
    DieOf(WTERMSIG(*status));
    return 128 + WTERMSIG(*status);
  }
  const int code = WEXITSTATUS(*status);
  return code == 0 && found_error ? options.error_exitcode : code;
}

}  // namespace cuvet
