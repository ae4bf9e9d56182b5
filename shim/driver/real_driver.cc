#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "shim/driver/driver_functions.h"
#include "shim/driver/real_drivers.h"

namespace cuvet {
namespace {

// The runtime's own codes, for which the driver has no name.
constexpr std::pair<Status, std::string_view> kRuntimeStatuses[] = {
    {cudaErrorInvalidConfiguration, "cudaErrorInvalidConfiguration"},
    {cudaErrorInvalidPitchValue, "cudaErrorInvalidPitchValue"},
    {cudaErrorInvalidSymbol, "cudaErrorInvalidSymbol"},
    {cudaErrorInvalidChannelDescriptor, "cudaErrorInvalidChannelDescriptor"},
    {cudaErrorInvalidMemcpyDirection, "cudaErrorInvalidMemcpyDirection"},
    {cudaErrorInsufficientDriver, "cudaErrorInsufficientDriver"},
    {cudaErrorInvalidDeviceFunction, "cudaErrorInvalidDeviceFunction"},
};

// The lines that lead up to the log's last "Returning ..." line, without their bracketed prefixes.
std::string LastFailureIn(std::string_view log) {
  std::vector<std::string_view> reasons;
  std::string last;
  for (std::string_view line : absl::StrSplit(log, '\n', absl::SkipWhitespace())) {
    while (line.starts_with('[') && absl::StrContains(line, ']'))
      line.remove_prefix(line.find(']') + 1);
    line = absl::StripAsciiWhitespace(line);
    if (line.starts_with("Returning ")) {
      last = absl::StrJoin(std::exchange(reasons, {}), "; ");
    } else {
      reasons.push_back(line);
    }
  }
  return reasons.empty() ? last : std::string(reasons.back());
}

// Answers the core's queries by calling libcuda.
class RealDriver : public Driver, private DriverCaller {
 public:
  explicit RealDriver(std::function<void(std::string)> on_unavailable)
      : on_unavailable_(std::move(on_unavailable)) {}

  [[gnu::hot]] bool GetCurrentContext(CUcontext& context) override {
    return Succeeds(&F::cuCtxGetCurrent, &context);
  }

  std::optional<int> DeviceOf(CUcontext context) override {
    if (CurrentContext() == context) return Ask<CUdevice>(&F::cuCtxGetDevice);
    int device = 0;
    const CUresult result = InContext(context, [&] { return Call(&F::cuCtxGetDevice, &device); });
    return result == CUDA_SUCCESS ? std::optional(device) : std::nullopt;
  }

  std::optional<unsigned> CurrentContextFlags() override {
    return Ask<unsigned>(&F::cuCtxGetFlags);
  }

  std::optional<bool> IsPrimaryContextActive(int device) override {
    unsigned flags = 0;
    int active = 0;
    if (!Succeeds(&F::cuDevicePrimaryCtxGetState, device, &flags, &active)) return std::nullopt;
    return active != 0;
  }

  std::optional<int> DeviceCount() override { return Ask<int>(&F::cuDeviceGetCount); }

  std::optional<int> CudaVersion() override { return Ask<int>(&F::cuDriverGetVersion); }

  std::optional<int> DeviceAttribute(CUdevice_attribute attribute, int device) override {
    return Ask<int>(&F::cuDeviceGetAttribute, attribute, device);
  }

  std::optional<MemoryInfo> CurrentMemoryInfo() override {
    MemoryInfo info;
    if (!Succeeds(&F::cuMemGetInfo_v2, &info.free, &info.total)) return std::nullopt;
    return info;
  }

  std::optional<Allocation> DescribePointer(Address address) override {
    unsigned type = 0;
    unsigned is_managed = 0;
    unsigned is_mapped = 0;
    int device = 0;
    Allocation allocation;
    CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_MAPPED,           CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE};
    void* results[] = {&type,           &is_managed,      &is_mapped,
                       &device,         &allocation.base, &allocation.size,
                       &allocation.pool};
    // Unlike cuPointerGetAttribute, this call succeeds for an address that CUDA does not know.
    if (!Succeeds(&F::cuPointerGetAttributes, std::size(attributes), attributes, results,
                  address)) {
      return std::nullopt;
    }
    if (type == 0 || is_mapped == 0) return Allocation{};
    if (!allocation.Contains(address)) {
      allocation = {
          .base = address, .size = 1, .pool = allocation.pool, .has_unknown_extent = true};
    }
    const bool on_host = type == CU_MEMORYTYPE_HOST && is_managed == 0;
    allocation.device = static_cast<int16_t>(on_host ? kOnHost : device);
    allocation.kind = is_managed != 0              ? MemoryKind::kManaged
                      : allocation.pool != nullptr ? MemoryKind::kPool
                      : on_host                    ? MemoryKind::kPinned
                                                   : MemoryKind::kDevice;
    return allocation;
  }

  bool HasSyncMemops(Address address) override {
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_SYNC_MEMOPS;
    unsigned is_set = 0;
    void* result = &is_set;
    return Succeeds(&F::cuPointerGetAttributes, 1, &attribute, &result, address) && is_set != 0;
  }

  std::optional<bool> CanAccessPool(CUmemoryPool pool, int device) override {
    CUmemLocation location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
    return Grants(Ask<CUmemAccess_flags>(&F::cuMemPoolGetAccess, pool, &location));
  }

  std::optional<bool> CanAccessMapping(Address address, int device) override {
    const CUmemLocation location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
    return Grants(Ask<unsigned long long>(&F::cuMemGetAccess, &location, address));
  }

  CUstreamCaptureStatus CaptureStatus(CUstream stream) override {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    Succeeds(&F::cuStreamIsCapturing, stream, &status);
    return status;
  }

  // Here and in DescribeGraph, the newer call comes first since the older one refuses edges that
  // carry data. A driver that lacks the newer call has no such edges.
  CapturePoint DescribeCapture(CUstream stream) override {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    CapturePoint point;
    const CUgraphNode* nodes = nullptr;
    const CUgraphEdgeData* edges = nullptr;
    size_t count = 0;
    if (!Succeeds(&F::cuStreamGetCaptureInfo_v3, stream, &status, nullptr, &point.graph, &nodes,
                  &edges, &count)) {
      Succeeds(&F::cuStreamGetCaptureInfo_v2, stream, &status, nullptr, &point.graph, &nodes,
               &count);
    }
    if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return {};
    if (count == 1 && Succeeds(&F::cuGraphNodeGetType, nodes[0], &point.last_type)) {
      point.last = nodes[0];
    }
    return point;
  }

  GraphShape DescribeGraph(CUgraph graph) override {
    GraphShape shape;
    size_t count = 0;
    if (!Succeeds(&F::cuGraphGetNodes, graph, nullptr, &count) || count == 0) return {};
    shape.nodes.resize(count);
    if (!Succeeds(&F::cuGraphGetNodes, graph, shape.nodes.data(), &count)) return {};
    const auto get_edges = [&](CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* data) {
      return Succeeds(&F::cuGraphGetEdges_v2, graph, from, to, data, &count) ||
             Succeeds(&F::cuGraphGetEdges, graph, from, to, &count);
    };
    if (!get_edges(nullptr, nullptr, nullptr) || count == 0) return shape;
    shape.from.resize(count);
    shape.to.resize(count);
    std::vector<CUgraphEdgeData> data(count);
    get_edges(shape.from.data(), shape.to.data(), data.data());
    return shape;
  }

  std::optional<CUgraph> ChildOf(CUgraphNode node) override {
    CUgraph child = nullptr;
    if (!Succeeds(&F::cuGraphChildGraphNodeGetGraph, node, &child)) return std::nullopt;
    return child;
  }

  KernelDescription DescribeKernel(CUfunction function) override {
    const F* all = Get();
    if (all == nullptr) return {};
    if (all->cuFuncGetParamInfo == nullptr) {
      on_unavailable_("kernel arguments, which need a driver for CUDA 12.4 or later");
    }
    const auto kernel = reinterpret_cast<CUkernel>(function);
    auto described = Describe(kernel, &F::cuKernelGetName, &F::cuKernelGetParamInfo);
    if (!described) described = Describe(function, &F::cuFuncGetName, &F::cuFuncGetParamInfo);
    return described.value_or(KernelDescription{});
  }

  std::optional<int> KernelAttribute(CUfunction_attribute attribute, CUfunction function) override {
    return Ask<int>(&F::cuFuncGetAttribute, attribute, InCurrentContext(function));
  }

  std::optional<int> ResidentBlocks(CUfunction function, int threads, size_t shared) override {
    return Ask<int>(&F::cuOccupancyMaxActiveBlocksPerMultiprocessor, InCurrentContext(function),
                    threads, shared);
  }

  std::string StatusName(Status status) override {
    for (const auto& [code, name] : kRuntimeStatuses) {
      if (code == status) return std::string(name);
    }
    const char* name = nullptr;
    Succeeds(&F::cuGetErrorName, static_cast<CUresult>(status), &name);
    return name != nullptr ? name : absl::StrCat("error ", status);
  }

  std::string LastFailureLog() override {
    constexpr size_t kDriverLogBytes = 25600;
    std::string log(kDriverLogBytes, '\0');
    size_t size = log.size();
    if (!Succeeds(&F::cuLogsDumpToMemory, nullptr, log.data(), &size, 0)) return "";
    return LastFailureIn(log.c_str());
  }

 private:
  template <typename Flags>
  static std::optional<bool> Grants(std::optional<Flags> flags) {
    return flags ? std::optional(*flags != CU_MEM_ACCESS_FLAGS_PROT_NONE) : std::nullopt;
  }

  std::optional<KernelDescription> Describe(auto handle, auto get_name, auto get_parameter) {
    const std::optional<const char*> name = Ask<const char*>(get_name, handle);
    if (!name || *name == nullptr) return std::nullopt;
    KernelDescription description{.symbol = *name};
    for (KernelDescription::Parameter parameter;
         Succeeds(get_parameter, handle, description.parameters.size(), &parameter.offset,
                  &parameter.size);) {
      description.parameters.push_back(parameter);
    }
    return description;
  }

  std::function<void(std::string)> on_unavailable_;
};

}  // namespace

std::unique_ptr<Driver> MakeRealDriver(std::function<void(std::string)> on_unavailable) {
  return std::make_unique<RealDriver>(std::move(on_unavailable));
}

}  // namespace cuvet
