// What happens around every entry point: lazy initialisation, CUPTI callbacks and the last error.

#ifndef TESTS_FAKE_CUDA_RUNTIME_CALL_H_
#define TESTS_FAKE_CUDA_RUNTIME_CALL_H_

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "tests/fake_cuda/common/private_table.h"
#include "tests/fake_cuda/runtime/api.h"

namespace fake_cuda::runtime {

enum class Needs { kNothing, kDriver, kContext };

// The arguments laid out as the members of a struct, which is how CUPTI presents them.
class PackedArguments {
 public:
  template <typename... Arguments>
  explicit PackedArguments(const Arguments&... arguments) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): handles are pointers.
    (Append(&arguments, sizeof(Arguments), alignof(Arguments)), ...);
  }

  const void* data() const { return bytes_; }

 private:
  void Append(const void* argument, size_t size, size_t alignment) {
    size_ = (size_ + alignment - 1) / alignment * alignment;
    std::memcpy(bytes_ + size_, argument, size);
    size_ += size;
  }

  alignas(8) std::byte bytes_[80];
  size_t size_ = 0;
};

class Call {
 public:
  // A callback id of zero means that the call is not reported to CUPTI.
  Call(Needs needs, bool per_thread_stream, const TracedCall& trace = {});

  // Whether to run the implementation. If not, the call's result is status().
  bool admitted() const { return status_ == cudaSuccess; }
  cudaError_t status() const { return status_; }

  cudaError_t Finish(cudaError_t result);

 private:
  TracedCall trace_;
  cudaError_t status_ = cudaSuccess;
  bool traced_ = false;
};

}  // namespace fake_cuda::runtime

#endif  // TESTS_FAKE_CUDA_RUNTIME_CALL_H_
