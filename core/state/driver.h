#ifndef CUVET_CORE_STATE_DRIVER_H_
#define CUVET_CORE_STATE_DRIVER_H_

#include <cuda.h>

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "core/operations/status.h"
#include "core/state/memory/allocation.h"

namespace cuvet {

struct KernelDescription {
  struct Parameter {
    size_t offset = 0;
    size_t size = 0;
  };

  std::string symbol;                 // Empty before CUDA 12.3.
  std::vector<Parameter> parameters;  // Empty before CUDA 12.4.
};

struct MemoryInfo {
  size_t free = 0;
  size_t total = 0;
};

struct CapturePoint {
  CUgraph graph = nullptr;
  // The node on which the stream's next node will depend, if there is exactly one.
  CUgraphNode last = nullptr;
  CUgraphNodeType last_type = CU_GRAPH_NODE_TYPE_EMPTY;
};

struct GraphShape {
  std::vector<CUgraphNode> nodes;  // In the order in which they were added.
  std::vector<CUgraphNode> from;   // The two ends of each edge.
  std::vector<CUgraphNode> to;
};

// Queries to the real driver, bypassing cuvet's hooks. None synchronises or disturbs a capture. An
// empty answer means that the driver cannot say, and must never lead to a finding.
class Driver {
 public:
  virtual ~Driver() = default;

  // Null if no context is current. Empty before cuInit and after the driver has shut down.
  [[gnu::always_inline]] std::optional<CUcontext> CurrentContext() {
    CUcontext context = nullptr;
    return GetCurrentContext(context) ? std::optional(context) : std::nullopt;
  }
  // The same. Each launch asks, and an optional that is returned from a call stalls the processor.
  virtual bool GetCurrentContext(CUcontext& context) = 0;
  virtual std::optional<int> DeviceOf(CUcontext context) = 0;
  virtual std::optional<unsigned> CurrentContextFlags() = 0;
  virtual std::optional<bool> IsPrimaryContextActive(int device) = 0;
  virtual std::optional<int> DeviceCount() = 0;
  virtual std::optional<int> CudaVersion() = 0;  // 13000 for CUDA 13.0.
  virtual std::optional<int> DeviceAttribute(CUdevice_attribute attribute, int device) = 0;
  virtual std::optional<MemoryInfo> CurrentMemoryInfo() = 0;

  // 90 for sm_90, or zero.
  int ArchitectureOf(int device) {
    return DeviceAttribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device).value_or(0) * 10 +
           DeviceAttribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device).value_or(0);
  }

  // An allocation of size zero means that the address is not CUDA's.
  virtual std::optional<Allocation> DescribePointer(Address address) = 0;
  virtual bool HasSyncMemops(Address address) = 0;
  virtual std::optional<bool> CanAccessPool(CUmemoryPool pool, int device) = 0;
  virtual std::optional<bool> CanAccessMapping(Address address, int device) = 0;

  virtual CUstreamCaptureStatus CaptureStatus(CUstream stream) = 0;
  virtual CapturePoint DescribeCapture(CUstream stream) = 0;
  virtual GraphShape DescribeGraph(CUgraph graph) = 0;
  virtual std::optional<CUgraph> ChildOf(CUgraphNode node) = 0;

  // These take a CUkernel too.
  virtual KernelDescription DescribeKernel(CUfunction function) = 0;
  virtual std::optional<int> KernelAttribute(CUfunction_attribute attribute, CUfunction f) = 0;
  virtual std::optional<int> ResidentBlocks(CUfunction function, int threads, size_t shared) = 0;

  virtual std::string StatusName(Status status) = 0;
  // What the driver logged about this thread's last failed call. Empty before CUDA 12.9.
  virtual std::string LastFailureLog() = 0;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_DRIVER_H_
