#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/checks/common/launch_details.h"
#include "core/checks/rules/rules.h"

namespace cuvet {
namespace {

constexpr uint64_t kPortableClusterBlocks = 8;
constexpr uint64_t kLargestClusterBlocks = 16;

std::array<unsigned, 3> Axes(const Dim& dim) { return {dim.x, dim.y, dim.z}; }

std::string NegativeHint(uint64_t value) {
  if (static_cast<int32_t>(value) >= 0) return "";
  return absl::StrCat("as an int that is negative, ", static_cast<int32_t>(value));
}

// Compares a launch with the limits of its device and kernel. They are queried each time, since the
// program can change a kernel's attributes.
class Limits {
 public:
  Limits(const Launch& launch, const Call& call, const State& state)
      : launch_(launch), device_(std::max(call.context.device, 0)), driver_(state.driver()) {}

  MaybeFinding CheckGrid() const {
    MaybeFinding found = CheckAxes(Rule::kLaunchInvalidGrid, "grid", launch_.grid,
                                   CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
    if (found && launch_.grid.Volume() == 0) {
      found->hint = "skip the launch when there is no work, and round the division up";
    } else if (found && found->hint.empty()) {
      found->hint = "put the long axis in x, or loop over it in the kernel";
    }
    return found;
  }

  MaybeFinding CheckBlock() const {
    const uint64_t threads = launch_.block.Volume();
    const auto too_many = [&](std::string_view whose, int limit, std::string hint) {
      return Finding{
          .rule = Rule::kLaunchInvalidBlock,
          .message = absl::StrCat("a block of ", DescribeDim(launch_.block), ", too large"),
          .detail = absl::StrCat("that is ", Counted(threads, "thread"), "; ", whose, " limit is ",
                                 Grouped(limit), " threads a block"),
          .hint = std::move(hint)};
    };
    if (const auto limit = OfDevice(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
        Exceeds(threads, limit)) {
      return too_many(
          "the device's", *limit,
          "use smaller blocks and more of them; a launch takes the grid first, and then the block");
    }
    if (MaybeFinding found = CheckAxes(Rule::kLaunchInvalidBlock, "block", launch_.block,
                                       CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)) {
      return found;
    }
    const auto limit = OfKernel(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    if (!Exceeds(threads, limit)) return std::nullopt;
    const int registers = OfKernel(CU_FUNC_ATTRIBUTE_NUM_REGS).value_or(0);
    return too_many(
        "the kernel's", *limit,
        Exceeds(threads * registers, OfDevice(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK))
            ? absl::StrCat("it uses ", registers,
                           " registers a thread; __launch_bounds__ lowers that")
            : "its __launch_bounds__, or its registers, set that limit");
  }

  MaybeFinding CheckSharedMemory() const {
    const uint64_t dynamic = launch_.shared_bytes;
    const int fixed = OfKernel(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES).value_or(0);
    const auto device_limit = OfDevice(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    const auto kernel_limit = OfKernel(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    Finding finding{.rule = Rule::kLaunchSharedMemory,
                    .message = absl::StrCat(Bytes(dynamic), " of dynamic shared memory, too much")};
    if (Exceeds(dynamic, device_limit) || Exceeds(dynamic + fixed, device_limit)) {
      finding.detail = absl::StrCat("the device's limit is ", Bytes(*device_limit), " a block");
      finding.hint = NegativeHint(dynamic);
    } else if (Exceeds(dynamic, kernel_limit)) {
      finding.detail = absl::StrCat("the kernel's limit is ", Bytes(*kernel_limit));
      finding.hint =
          "opt in to more with cudaFuncSetAttribute(kernel, "
          "cudaFuncAttributeMaxDynamicSharedMemorySize, bytes)";
    } else {
      return std::nullopt;
    }
    if (fixed != 0) absl::StrAppend(&finding.detail, "; the kernel has ", Bytes(fixed), " static");
    return finding;
  }

  MaybeFinding CheckCluster() const {
    const std::optional<Dim> required = RequiredCluster();
    const std::optional<Dim> cluster = launch_.cluster ? launch_.cluster : required;
    if (!cluster) {
      if (OfKernel(CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET).value_or(0) == 0)
        return std::nullopt;
      return Finding{.rule = Rule::kLaunchInvalidCluster,
                     .message = "no cluster size, but the kernel needs one"};
    }
    std::string problem = ClusterProblem(*cluster, required);
    if (problem.empty()) return std::nullopt;
    return Finding{.rule = Rule::kLaunchInvalidCluster,
                   .message = absl::StrCat("an invalid cluster of ", DescribeDim(*cluster)),
                   .detail = std::move(problem)};
  }

  Finding CooperativeTooLarge() const {
    Finding finding{.rule = Rule::kLaunchInvalidGrid,
                    .message = absl::StrCat("a cooperative grid of ",
                                            Counted(launch_.grid.Volume(), "block"), ", too large"),
                    .detail = "all of its blocks must be resident at once",
                    .hint = "size it with cudaOccupancyMaxActiveBlocksPerMultiprocessor"};
    const auto processors = OfDevice(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    const auto blocks =
        launch_.function == nullptr
            ? std::nullopt
            : driver_.ResidentBlocks(launch_.function, static_cast<int>(launch_.block.Volume()),
                                     launch_.shared_bytes);
    if (processors && blocks) {
      absl::StrAppend(&finding.detail, ", and the limit is ", Grouped(*processors * *blocks));
    }
    return finding;
  }

 private:
  static bool Exceeds(uint64_t value, std::optional<int> limit) {
    return limit && *limit >= 0 && value > static_cast<uint64_t>(*limit);
  }

  std::optional<int> OfDevice(int attribute) const {
    return driver_.DeviceAttribute(static_cast<CUdevice_attribute>(attribute), device_);
  }

  std::optional<int> OfKernel(int attribute) const {
    if (launch_.function == nullptr) return std::nullopt;
    return driver_.KernelAttribute(static_cast<CUfunction_attribute>(attribute), launch_.function);
  }

  // The attributes for y and z follow that for x.
  MaybeFinding CheckAxes(Rule rule, std::string_view name, const Dim& dim, int limit_of_x) const {
    for (int axis = 0; axis < 3; ++axis) {
      const unsigned size = Axes(dim)[axis];
      const std::optional<int> limit = OfDevice(limit_of_x + axis);
      if (size != 0 && !Exceeds(size, limit)) continue;
      const std::string label = absl::StrCat(name, ".", std::string_view("xyz").substr(axis, 1));
      return Finding{.rule = rule,
                     .message = absl::StrCat("a ", name, " of ", DescribeDim(dim),
                                             size == 0 ? ", empty" : ", too large"),
                     .detail = size == 0
                                   ? absl::StrCat(label, " is zero, and must be at least 1")
                                   : absl::StrCat(label, " is ", Grouped(size),
                                                  "; the device's limit is ", Grouped(*limit)),
                     .hint = NegativeHint(size)};
    }
    return std::nullopt;
  }

  std::optional<Dim> RequiredCluster() const {
    const auto axis = [&](int index) {
      return static_cast<unsigned>(
          OfKernel(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + index).value_or(0));
    };
    const Dim required = {axis(0), axis(1), axis(2)};
    return required.Volume() != 0 ? std::optional(required) : std::nullopt;
  }

  std::string ClusterProblem(const Dim& cluster, const std::optional<Dim>& required) const {
    if (OfDevice(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) == 0) return "the device has no clusters";
    if (required && cluster != *required) {
      return absl::StrCat("the kernel was compiled for ", DescribeDim(*required));
    }
    for (int axis = 0; axis < 3; ++axis) {
      if (Axes(cluster)[axis] == 0 || Axes(launch_.grid)[axis] % Axes(cluster)[axis] != 0) {
        return absl::StrCat("the grid, ", DescribeDim(launch_.grid), ", is not a multiple of it");
      }
    }
    const bool opted_in =
        OfKernel(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED).value_or(0) != 0;
    const uint64_t limit = opted_in ? kLargestClusterBlocks : kPortableClusterBlocks;
    if (cluster.Volume() <= limit) return "";
    return absl::StrCat("that is ", cluster.Volume(), " blocks; the limit is ", limit,
                        opted_in ? "" : " without cudaFuncAttributeNonPortableClusterSizeAllowed");
  }

  const Launch& launch_;
  int device_;
  Driver& driver_;
};

}  // namespace

void CheckLimits(const Launch& launch, const Call& call, const State& state, Findings& all) {
  const Limits limits(launch, call, state);
  for (const auto check : {&Limits::CheckGrid, &Limits::CheckBlock, &Limits::CheckSharedMemory,
                           &Limits::CheckCluster}) {
    Append((limits.*check)(), all);
  }
  if (call.status == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE)
    Append(limits.CooperativeTooLarge(), all);
  const size_t parameters = call.kernel->parameters.size();
  if (parameters != 0 && launch.arguments == nullptr && launch.packed_arguments == nullptr) {
    all.push_back({.rule = Rule::kNullPointer,
                   .message = absl::StrCat("a null argument list, but it takes ",
                                           Counted(parameters, "argument"))});
  }
}

}  // namespace cuvet
