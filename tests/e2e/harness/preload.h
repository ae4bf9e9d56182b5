// Runs programs with and without the real libcuvet.so.
#ifndef CUVET_TESTS_E2E_HARNESS_PRELOAD_H_
#define CUVET_TESTS_E2E_HARNESS_PRELOAD_H_

#include <string>

#include "tests/e2e/harness/log.h"
#include "tests/e2e/harness/process.h"

namespace cuvet::e2e {

// Whether the test is part of the GPU suite. Otherwise Bazel runs it, on the fake CUDA.
bool OnRealGpu();

std::string LibraryPath();
std::string FakeCudaFolder();
// With this in FAKE_CUDA_HOST_KERNELS, the fake runs cuvet's own kernels on the CPU.
std::string HostKernelsPath();
// Makes the fake really run the kernels of a command, and keeps its cached kernels in `cache`.
void RunKernelsOf(Command& command, const std::string& cache);
// A program or plug-in of tests/e2e/programs.
std::string Program(const std::string& name);

// Without cuvet. Both this and Preloaded() use the fake CUDA unless OnRealGpu(), or the command
// has a library path of its own.
Exit Bare(Command command);

// With cuvet, and `options` as all of CUVET_OPTIONS.
Exit Preloaded(Command command, const std::string& options = "");

struct Vetted : Exit {
  Log log;
};

// With cuvet and a JSON log.
Vetted Vet(const Command& command, const std::string& options = "");

}  // namespace cuvet::e2e

#endif  // CUVET_TESTS_E2E_HARNESS_PRELOAD_H_
