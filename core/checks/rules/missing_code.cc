// Explains "no kernel image is available", and PTX that is too new for the driver.

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/loaded_objects.h"
#include "core/base/text.h"
#include "core/checks/rules/rules.h"

namespace cuvet {
namespace {

// The device code that the call may have needed and that cannot run.
struct UnusableCode {
  std::string holder;  // "libops.so"
  std::set<CodeTarget> targets;
};

// The newest PTX that a driver reads, where its version of CUDA says: 9.0 for 13.0, 8.4 for 12.4.
int NewestPtxOf(int cuda_version) {
  const int ptx = (cuda_version / 1000 - 4) * 10 + cuda_version % 1000 / 10;
  return cuda_version >= 12060 && cuda_version < 13000 ? ptx - 1 : ptx;
}

UnusableCode FindUnusableCode(const LoadCode& load, const CallSite& site, int gpu, int newest_ptx,
                              const State& state) {
  UnusableCode code{.holder = load.path != nullptr ? std::string(BaseName(load.path)) : "the code"};
  const auto add = [&](const std::vector<CodeImage>& images) {
    const auto can_run = [&](const CodeTarget& target) {
      return target.Suits(gpu) && target.ptx_version <= newest_ptx;
    };
    for (const CodeImage& image : images) {
      if (std::ranges::none_of(image, can_run)) code.targets.insert(image.begin(), image.end());
    }
    return !code.targets.empty();
  };
  const Address image =
      load.image != nullptr ? reinterpret_cast<Address>(load.image) : state.ImageOf(load.library);
  if (add(load.path != nullptr ? state.host().CodeIn(load.path) : state.host().CodeAt(image))) {
    const std::optional<LoadedObject> object = ObjectAt(image);
    if (object) code.holder = object->path.empty() ? "the program" : BaseName(object->path);
    return code;
  }
  if (load.image != nullptr || load.path != nullptr || site.stack.empty()) return code;
  // The runtime may load code without a call that cuvet sees. It belongs to the runtime's caller.
  if (add(state.host().CodeIn(site.stack[0].library)))
    code.holder = BaseName(site.stack[0].library);
  return code;
}

std::string Dotted(int tenths) { return absl::StrCat(tenths / 10, ".", tenths % 10); }

// "machine code for sm_75, sm_86 and no PTX"
std::string DescribeTargets(const std::set<CodeTarget>& targets) {
  std::vector<std::string> machine;
  std::vector<std::string> ptx;
  for (const CodeTarget& target : targets) {
    if (target.is_ptx()) {
      ptx.push_back(absl::StrCat("PTX ", Dotted(target.ptx_version), " for ", target.Name()));
    } else {
      machine.push_back(target.Name());
    }
  }
  return absl::StrCat(
      machine.empty() ? "no machine code" : "machine code for " + absl::StrJoin(machine, ", "),
      " and ", ptx.empty() ? "no PTX" : absl::StrJoin(ptx, ", "));
}

std::string HowToBuild(int gpu, const SourceFrame* caller) {
  if (caller != nullptr && !caller->framework.empty() && !RunsUsersKernels(caller->framework)) {
    return absl::StrCat("install a build of ", caller->framework, " that supports sm_", gpu);
  }
  return absl::StrCat("build with -gencode arch=compute_", gpu, ",code=sm_", gpu,
                      "; in CMake set CMAKE_CUDA_ARCHITECTURES=", gpu,
                      ", and for a PyTorch extension TORCH_CUDA_ARCH_LIST=", Dotted(gpu));
}

// NCCL asks about all of its kernels, those for other GPUs included.
bool OnlyAsks(const CallSite& site) { return site.api.ends_with("GetAttributes"); }

// A program may try an image, and then fall back on another.
Severity SeverityOfMissingCode(const LoadCode& load, const CallSite& site) {
  if (OnlyAsks(site)) return Severity::kWarning;
  const bool is_runtimes_own_load =
      site.api.starts_with("cuda") && !site.api.starts_with("cudaLibrary");
  const bool may_be_trying =
      (load.image != nullptr || load.path != nullptr) && !is_runtimes_own_load;
  if (!site.IsMadeByLibrary()) return may_be_trying ? Severity::kWarning : Severity::kError;
  return may_be_trying || IsNvidiaLibrary(site.Caller()->framework) ? Severity::kNote
                                                                    : Severity::kError;
}

}  // namespace

MaybeFinding ExplainMissingCode(const LoadCode& load, const Call& call, const State& state) {
  const bool is_too_new = call.status == CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
  if (!is_too_new && call.status != CUDA_ERROR_NO_BINARY_FOR_GPU &&
      call.status != CUDA_ERROR_INVALID_PTX)
    return std::nullopt;
  // Under eager loading the runtime loads all code, and fails only a call that lacks some.
  if (load.image != nullptr && call.outer != nullptr && !call.api.starts_with("cudaLibrary"))
    return std::nullopt;
  Driver& driver = state.driver();
  const int device = std::max(call.context.device, 0);
  const int gpu = driver.ArchitectureOf(device);
  const int version = driver.CudaVersion().value_or(0);
  if (gpu == 0 || version == 0) return std::nullopt;
  const CallSite site = state.SiteOf(call);
  const UnusableCode code =
      FindUnusableCode(load, site, gpu, is_too_new ? NewestPtxOf(version) : INT32_MAX, state);
  // PTX may be invalid for many reasons besides its target.
  if (call.status == CUDA_ERROR_INVALID_PTX && code.targets.empty()) return std::nullopt;

  Finding finding{
      .rule = Rule::kNoKernelImage,
      .message = is_too_new
                     ? "found PTX that is too new for the driver"
                     : absl::StrCat("found no kernel image for this GPU's architecture, sm_", gpu),
      .detail = code.targets.empty()
                    ? ""
                    : absl::StrCat(code.holder, " has ", DescribeTargets(code.targets), "; "),
      .hint = HowToBuild(gpu, site.Caller()),
      .kernel = load.kernel != nullptr ? std::string(FunctionName(Demangle(load.kernel))) : "",
      .severity = SeverityOfMissingCode(load, site)};
  finding.spares_libraries = OnlyAsks(site);
  absl::StrAppend(&finding.detail, "device ", device, " has compute capability ", Dotted(gpu));
  if (is_too_new) {
    absl::StrAppend(&finding.detail, ", and the driver is for CUDA ", version / 1000, ".",
                    version % 1000 / 10, ", which reads PTX up to ", Dotted(NewestPtxOf(version)));
    finding.hint = "update the driver, or " + finding.hint;
  }
  return finding;
}

}  // namespace cuvet
