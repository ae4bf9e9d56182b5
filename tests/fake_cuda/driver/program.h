// What the fake learns from a module's PTX.

#ifndef TESTS_FAKE_CUDA_DRIVER_PROGRAM_H_
#define TESTS_FAKE_CUDA_DRIVER_PROGRAM_H_

#include <cuda.h>

#include <array>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tests/fake_cuda/driver/host_kernels.h"

namespace fake_cuda::driver {

using Dimensions = std::array<unsigned, 3>;

constexpr size_t Volume(const Dimensions& d) { return size_t{d[0]} * d[1] * d[2]; }

struct KernelCode {
  struct Parameter {
    size_t offset;
    size_t size;
  };
  // A word of the arguments that the kernel uses as the base of a global memory access.
  struct Dereference {
    size_t offset;
    size_t alignment;
  };

  size_t argument_bytes() const {
    return parameters.empty() ? 0 : parameters.back().offset + parameters.back().size;
  }

  std::string name;
  std::vector<Parameter> parameters;
  std::vector<Dereference> dereferences;
  size_t static_shared_bytes = 0;
  // Whatever leads to them, these instructions are taken to run.
  CUresult ends_with = CUDA_SUCCESS;  // By an assertion or a trap.
  bool sleeps = false;
  // All zero where the kernel does not say.
  Dimensions max_block = {};
  Dimensions required_block = {};
  Dimensions required_cluster = {};
  const HostKernel* on_host = nullptr;
  std::shared_ptr<const std::string> ptx;  // Of its whole module.
};

struct Variable {
  std::string name;
  size_t size = 0;
  bool managed = false;
  std::vector<std::byte> initial_bytes;  // The rest are zero.
};

struct Program {
  std::vector<KernelCode> kernels;
  std::vector<Variable> variables;
};

Program ParsePtx(std::string_view ptx);

// Reads PTX text, or the PTX in an uncompressed fat binary.
CUresult ReadImage(const void* image, Program& program);

}  // namespace fake_cuda::driver

#endif  // TESTS_FAKE_CUDA_DRIVER_PROGRAM_H_
