#ifndef CUVET_TESTS_SILENT_DRIVER_H_
#define CUVET_TESTS_SILENT_DRIVER_H_

#include "core/state/driver.h"

namespace cuvet {

// For tests: a driver that has no answer to any question. A test overrides those that it needs.
class SilentDriver : public Driver {
 public:
  bool GetCurrentContext(CUcontext&) override { return false; }
  std::optional<int> DeviceOf(CUcontext) override { return std::nullopt; }
  std::optional<unsigned> CurrentContextFlags() override { return std::nullopt; }
  std::optional<bool> IsPrimaryContextActive(int) override { return std::nullopt; }
  std::optional<int> DeviceCount() override { return std::nullopt; }
  std::optional<int> CudaVersion() override { return std::nullopt; }
  std::optional<int> DeviceAttribute(CUdevice_attribute, int) override { return std::nullopt; }
  std::optional<MemoryInfo> CurrentMemoryInfo() override { return std::nullopt; }
  std::optional<Allocation> DescribePointer(Address) override { return std::nullopt; }
  bool HasSyncMemops(Address) override { return false; }
  std::optional<bool> CanAccessPool(CUmemoryPool, int) override { return std::nullopt; }
  std::optional<bool> CanAccessMapping(Address, int) override { return std::nullopt; }
  CUstreamCaptureStatus CaptureStatus(CUstream) override { return CU_STREAM_CAPTURE_STATUS_NONE; }
  CapturePoint DescribeCapture(CUstream) override { return {}; }
  GraphShape DescribeGraph(CUgraph) override { return {}; }
  std::optional<CUgraph> ChildOf(CUgraphNode) override { return std::nullopt; }
  KernelDescription DescribeKernel(CUfunction) override { return {}; }
  std::optional<int> KernelAttribute(CUfunction_attribute, CUfunction) override {
    return std::nullopt;
  }
  std::optional<int> ResidentBlocks(CUfunction, int, size_t) override { return std::nullopt; }
  std::string StatusName(Status status) override { return std::to_string(status); }
  std::string LastFailureLog() override { return ""; }
};

}  // namespace cuvet

#endif  // CUVET_TESTS_SILENT_DRIVER_H_
