#ifndef CUVET_CORE_OPERATIONS_STATUS_H_
#define CUVET_CORE_OPERATIONS_STATUS_H_

#include <cuda.h>

#include <algorithm>
#include <string_view>

namespace cuvet {

// A CUresult or a cudaError_t. They agree on every code that both have.
using Status = int;

// A kind of kernel fault, after which the context is unusable.
struct Fault {
  CUresult status;
  std::string_view what;
  bool from_an_address;  // Whether a bad pointer can cause it.
};

inline constexpr Fault kFaults[] = {
    {CUDA_ERROR_ILLEGAL_ADDRESS, "an illegal memory access", true},
    {CUDA_ERROR_MISALIGNED_ADDRESS, "a misaligned access", true},
    {CUDA_ERROR_INVALID_ADDRESS_SPACE, "an access to the wrong address space", true},
    {CUDA_ERROR_LAUNCH_FAILED, "a launch failure or trap", true},
    {CUDA_ERROR_INVALID_PC, "a jump to an invalid address", true},
    {CUDA_ERROR_ILLEGAL_INSTRUCTION, "an illegal instruction", false},
    {CUDA_ERROR_HARDWARE_STACK_ERROR, "a stack overflow", false},
    {CUDA_ERROR_ASSERT, "a failed device assertion", false},
    {CUDA_ERROR_LAUNCH_TIMEOUT, "a watchdog timeout", false},
    {CUDA_ERROR_TENSOR_MEMORY_LEAK, "a tensor memory leak", false},
};

// Null if the status is not a kernel fault.
inline const Fault* FaultOf(Status status) {
  const Fault* fault = std::ranges::find(kFaults, static_cast<CUresult>(status), &Fault::status);
  return fault != std::end(kFaults) ? fault : nullptr;
}

inline bool IsHardwareError(Status status) {
  return status == CUDA_ERROR_ECC_UNCORRECTABLE || status == CUDA_ERROR_NVLINK_UNCORRECTABLE ||
         status == CUDA_ERROR_CONTAINED;
}

// Whether a kernel or the hardware has killed the context, so that every later call fails.
inline bool IsSticky(Status status) {
  return FaultOf(status) != nullptr || IsHardwareError(status);
}

}  // namespace cuvet

#endif  // CUVET_CORE_OPERATIONS_STATUS_H_
