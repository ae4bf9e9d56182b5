#include "tests/e2e/harness/preload.h"

#include <cstdlib>
#include <utility>

#include "tests/e2e/harness/files.h"

namespace cuvet::e2e {

bool OnRealGpu() { return getenv("CUVET_TEST_REAL_GPU") != nullptr; }

std::string LibraryPath() { return Absolute(OnRealGpu() ? "lib/libcuvet.so" : "shim/libcuvet.so"); }

std::string FakeCudaFolder() { return Absolute("tests/fake_cuda"); }

std::string HostKernelsPath() { return FakeCudaFolder() + "/libhost_kernels.so"; }

void RunKernelsOf(Command& command, const std::string& cache) {
  if (!OnRealGpu())
    command.environment["FAKE_CUDA_INTERPRETER"] = FakeCudaFolder() + "/libinterpreter.so";
  command.environment["XDG_CACHE_HOME"] = cache;
}

std::string Program(const std::string& name) { return Absolute("tests/e2e/programs/" + name); }

Exit Bare(Command command) {
  if (!OnRealGpu()) command.environment.try_emplace("LD_LIBRARY_PATH", FakeCudaFolder());
  return Execute(command);
}

Exit Preloaded(Command command, const std::string& options) {
  command.environment.try_emplace("LD_PRELOAD", LibraryPath());
  command.environment["CUVET_OPTIONS"] = options;
  return Bare(std::move(command));
}

Vetted Vet(const Command& command, const std::string& options) {
  const TemporaryFolder folder;
  Exit exit = Preloaded(command, "log_format=json:log_file=" + folder / "log" + ":" + options);
  return {std::move(exit), ParseLog(ReadFile(folder / "log"))};
}

}  // namespace cuvet::e2e
