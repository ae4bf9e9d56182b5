#include "tools/cli/launch/uncached.h"

#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <string>

#include "core/base/settings.h"
#include "core/options/run_status.h"

namespace cuvet {
namespace {

void Override(const char* variable, const char* value) {
  if (const std::string old = Environment(variable); !old.empty() && old != value) {
    std::cerr << "cuvet: --uncached replaces " << variable << "=" << old << " with " << value
              << "\n";
  }
  setenv(variable, value, 1);
}

void UncachePyTorch() {
  Override("PYTORCH_NO_CUDA_MEMORY_CACHING", "1");
  for (const char* variable : {"PYTORCH_ALLOC_CONF", "PYTORCH_CUDA_ALLOC_CONF"}) {
    if (Environment(variable).find("cudaMallocAsync") == std::string::npos) continue;
    std::cerr << "cuvet: " << variable << " chooses cudaMallocAsync, so PyTorch may keep its pool "
              << "in spite of --uncached\n";
  }
}

// CuPy has no such environment variable, so a start-up script switches its pool off.
void UncacheCupy(const std::filesystem::path& prefix) {
  const std::string folder = prefix / "share/cuvet/uncached";
  const std::string script = folder + "/sitecustomize.py";
  if (access(script.c_str(), R_OK) != 0 || folder.find(':') != std::string::npos) {
    std::cerr << "cuvet: CuPy keeps its pool, since Python cannot load " << script << "\n";
    return;
  }
  const std::string rest = Environment("PYTHONPATH");
  setenv("PYTHONPATH", (rest.empty() ? folder : folder + ":" + rest).c_str(), 1);
}

}  // namespace

void SwitchCachesOff(const std::filesystem::path& prefix) {
  std::cerr << "cuvet: --uncached switches the caching allocators of PyTorch, CuPy and JAX off. "
               "Allocating is slower and each free waits for the GPU, which can hide races. Graph "
               "capture that allocates fails, PyTorch cannot share CUDA tensors between processes, "
               "and the pools' statistics and limits no longer apply.\n";
  setenv(kUncachedVariable, "1", 1);
  UncachePyTorch();
  UncacheCupy(prefix);
  Override("XLA_PYTHON_CLIENT_ALLOCATOR", "platform");
}

}  // namespace cuvet
