#include "core/fault/explain.h"

#include <algorithm>
#include <span>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/text.h"
#include "core/fault/launch_details.h"
#include "core/fault/suspects.h"
#include "core/rules/launch.h"
#include "core/rules/pointer.h"

namespace cuvet {
namespace {

constexpr size_t kMostSuspectsShown = 8;
constexpr size_t kMostEvidenceShown = 3;

struct Fault {
  CUresult status;
  std::string_view what;
  bool from_an_address;  // Whether a bad pointer can cause it.
};

constexpr Fault kFaults[] = {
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
constexpr Fault kUnknownFault = {CUDA_SUCCESS, "a fault", true};

const Fault* FaultOf(Status status) {
  const Fault* fault = std::ranges::find(kFaults, static_cast<CUresult>(status), &Fault::status);
  return fault != std::end(kFaults) ? fault : nullptr;
}

std::string_view DescribeFault(const Fault& fault, const CoreDump* dump) {
  if (dump == nullptr) return fault.what;
  if (dump->exception == dump::Exception::kOutOfRangeAddress) {
    return "an illegal access to shared or local memory";
  }
  return dump->is_trap ? "a trap" : fault.what;
}

bool HasLine(const SourceFrame& frame) { return !frame.file.empty(); }

// To a stack without lines, which also lacks the functions that were inlined.
void AddFrame(const FailedAssertion& assertion, std::vector<SourceFrame>& stack) {
  if (stack.empty() || !HaveSameBareName(assertion.place.function, stack.front().function)) {
    stack.insert(stack.begin(), assertion.place);
  }
  stack.front().file = assertion.place.file;
  stack.front().line = assertion.place.line;
}

// Writes a fault's finding, a clause at a time.
class FaultAccount {
 public:
  FaultAccount(const Scene& scene, const CoreDump* dump, const DriverRemarks& remarks,
               const std::optional<Trace>& noticed)
      : scene_(scene),
        state_(scene.state),
        dump_(dump),
        remarks_(remarks),
        noticed_(noticed),
        fault_(scene.status != CUDA_SUCCESS ? *FaultOf(scene.status) : kUnknownFault),
        what_(DescribeFault(fault_, dump)),
        status_(state_.driver().StatusName(scene.status)) {}

  Finding Tell() && {
    const bool is_on_chip =
        dump_ != nullptr &&
        (dump_->is_trap || dump_->exception == dump::Exception::kOutOfRangeAddress);
    const Lineup lineup =
        FindSuspects(scene_, dump_, remarks_, fault_.from_an_address && !is_on_chip);
    if (dump_ == nullptr || !dump_->is_in_drivers_kernel) AddPlace(lineup.kernel);
    if (lineup.verdict == Lineup::Verdict::kOpen) {
      BlameNone(lineup.suspects);
    } else {
      Blame(lineup);
    }
    if (!finding_.device_stack.empty() && std::ranges::none_of(finding_.device_stack, HasLine)) {
      hints_.emplace_back("build the kernel with -lineinfo to see its line");
    }
    finding_.detail = absl::StrJoin(details_, "; ");
    std::erase(hints_, "");
    finding_.hint = absl::StrJoin(hints_, "; ");
    return std::move(finding_);
  }

 private:
  bool knows_kernel() const { return dumped_.has_value(); }

  // The kernel, the line and the thread.
  void AddPlace(const std::string& kernel) {
    if (!kernel.empty()) finding_.kernel = dumped_.emplace(KernelDescription{kernel}).name;
    std::vector<SourceFrame>& stack = finding_.device_stack;
    std::optional<CoreDump::Thread> thread;
    if (dump_ != nullptr) std::tie(stack, thread) = std::tie(dump_->stack, dump_->thread);
    const bool has_assertion = remarks_.assertion && scene_.status == CUDA_ERROR_ASSERT;
    if (has_assertion && std::ranges::none_of(stack, HasLine)) {
      AddFrame(*remarks_.assertion, stack);
      if (!thread) thread = remarks_.assertion->thread;
    }
    const auto line = std::ranges::find_if(stack, HasLine);
    std::string where;
    if (line != stack.end()) where = absl::StrCat("at ", LocationOf(*line));
    if (thread) {
      absl::StrAppend(&where, where.empty() ? "" : ", ", "in thread ", DescribeDim(thread->thread),
                      " of block ", DescribeDim(thread->block));
    }
    if (!where.empty()) details_.push_back(std::move(where));
    if (has_assertion) {
      details_.push_back(absl::StrCat("the assertion is `", remarks_.assertion->condition, "`"));
    }
  }

  void Blame(const Lineup& lineup) {
    const Suspect& culprit = lineup.suspects.front();
    const PastLaunch& launch = culprit.launch;
    const bool is_only = lineup.verdict == Lineup::Verdict::kOnly;
    const std::string verb = culprit.replayed_at != TraceId::kNone ? "gave a graph " : "launched ";
    const std::string work = launch.kernel == nullptr && dumped_
                                 ? absl::StrCat("a graph with ", ShortName(*dumped_))
                                 : WorkOf(launch);
    finding_.message = absl::StrCat(
        verb, work, knows_kernel() && is_only ? ", which ended in " : ", the likely cause of ",
        what_);
    if (launch.kernel != nullptr) finding_.kernel = launch.kernel->name;
    finding_.trace = state_.traces().Find(launch.trace);
    AddEvidence(culprit);
    if (!is_only) {
      details_.push_back(absl::StrCat(knows_kernel() ? "launches of it from " : "work from ",
                                      Counted(lineup.suspects.size() - 1, "other place"),
                                      " cannot be ruled out"));
    } else if (!knows_kernel()) {
      details_.emplace_back(remarks_.assertion ? "no other unfinished launch fits the assertion"
                                               : "all other launches that cuvet saw had finished");
    }
    if (!culprit.are_alike && culprit.weight() < Evidence::kWeak) {
      details_.push_back(absl::StrCat("it is one of ", Grouped(culprit.count),
                                      " launches from this line, whose arguments differ"));
    } else if (launch.kernel != nullptr) {
      DescribeLaunch(launch, launch.stream, state_, finding_);
    }
    if (launch.kernel != nullptr) AddHints(culprit);
    if (culprit.replayed_at != TraceId::kNone) {
      finding_.related.push_back(
          {"the graph was last replayed", state_.traces().Find(culprit.replayed_at)});
    }
    if (noticed_)
      finding_.related.push_back({absl::StrCat(status_, " was first returned"), *noticed_});
    AddCandidates(std::span(lineup.suspects).subspan(1));
  }

  void BlameNone(const std::vector<Suspect>& suspects) {
    const bool is_in_driver = dump_ != nullptr && dump_->is_in_drivers_kernel;
    finding_.trace = noticed_.value_or(Trace{.api = "cuvet"});
    finding_.message =
        absl::StrCat(noticed_ ? absl::StrCat("returned ", status_, ": ") : "found that ",
                     dumped_        ? ShortName(*dumped_)
                     : is_in_driver ? "a copy or fill"
                                    : "earlier work",
                     " ended in ", what_);
    if (noticed_) details_.emplace_back("this call is not the cause");
    if (suspects.empty()) {
      if (is_in_driver) return;
      details_.emplace_back(knows_kernel() ? "its launch is not among those that cuvet remembers"
                                           : "no launch that cuvet saw was unfinished, but a copy "
                                             "or fill may have been");
      return;
    }
    details_.push_back(absl::StrCat("the launch cannot be proved: the candidates come from ",
                                    Counted(suspects.size(), "place")));
    if (const Suspect& first = suspects.front(); first.weight() >= Evidence::kWeak) {
      details_.push_back(
          absl::StrCat("in the first, ", WorkOf(first.launch), ", ", first.evidence[0].what));
    } else if (knows_kernel() && first.launch.kernel != nullptr) {
      AddHints(first);
    }
    hints_.emplace_back(
        "with CUDA_LAUNCH_BLOCKING=1 the launch that faults returns the error itself");
    AddCandidates(suspects);
  }

  void AddEvidence(const Suspect& culprit) {
    const std::span all = culprit.evidence;
    for (const Evidence& evidence : all.first(std::min(all.size(), kMostEvidenceShown))) {
      if (evidence.weight >= Evidence::kWeak) {
        details_.push_back(evidence.what);
      } else if (culprit.weight() == Evidence::kFaint) {
        hints_.push_back(absl::StrCat(evidence.what, ", though the kernel may not use it"));
      } else {
        break;
      }
      if (evidence.subject) finding_.subjects.push_back(*evidence.subject);
    }
    if (culprit.weight() >= Evidence::kWeak && all.front().on_host != 0) {
      hints_.push_back(HintForHostAddress(all.front().on_host, "", state_));
    }
  }

  void AddHints(const Suspect& suspect) {
    if (dump_ != nullptr && dump_->exception == dump::Exception::kOutOfRangeAddress) {
      hints_.push_back(absl::StrCat("the launch has ", Bytes(suspect.launch.shared_bytes),
                                    " for extern __shared__ arrays"));
    } else if (scene_.status == CUDA_ERROR_ILLEGAL_ADDRESS && suspect.weight() < Evidence::kFair) {
      hints_.push_back(HintAtOverrun(suspect.launch, state_));
      hints_.push_back(HintAtOverflow(suspect.launch, state_));
    }
  }

  void AddCandidates(std::span<const Suspect> suspects) {
    for (const Suspect& suspect : suspects.first(std::min(suspects.size(), kMostSuspectsShown))) {
      const std::string evidence = suspect.weight() >= Evidence::kWeak
                                       ? absl::StrCat(", whose ", suspect.evidence[0].what)
                                       : "";
      finding_.related.push_back(
          {absl::StrCat("candidate: ", WorkOf(suspect.launch), evidence,
                        suspect.replayed_at != TraceId::kNone ? ", put in a graph" : ", launched"),
           state_.traces().Find(suspect.launch.trace), KernelOf(suspect.launch)});
    }
  }

  const Scene& scene_;
  const State& state_;
  const CoreDump* dump_;
  const DriverRemarks& remarks_;
  const std::optional<Trace>& noticed_;
  const Fault& fault_;
  const std::string_view what_;
  const std::string status_;
  std::optional<Kernel> dumped_;
  Finding finding_{.rule = Rule::kKernelFault};
  std::vector<std::string> details_;
  std::vector<std::string> hints_;
};

}  // namespace

bool IsHardwareError(Status status) {
  return status == CUDA_ERROR_ECC_UNCORRECTABLE || status == CUDA_ERROR_NVLINK_UNCORRECTABLE ||
         status == CUDA_ERROR_CONTAINED;
}

bool IsSticky(Status status) { return FaultOf(status) != nullptr || IsHardwareError(status); }

Status StatusWithoutDumps(const CoreDump* dump, const DriverRemarks& remarks, Status status) {
  if (IsHardwareError(status)) return status;
  if (dump == nullptr) return remarks.has_failed_assertion ? CUDA_ERROR_ASSERT : status;
  if (dump->exception == dump::Exception::kAssert) return CUDA_ERROR_ASSERT;
  return dump->is_trap ? CUDA_ERROR_LAUNCH_FAILED : status;
}

Finding ExplainFault(const Scene& scene, const CoreDump* dump, const DriverRemarks& remarks,
                     const std::optional<Trace>& noticed) {
  return FaultAccount(scene, dump, remarks, noticed).Tell();
}

Finding ExplainHardwareError(const Scene& scene, std::string_view gpu) {
  const std::string_view what = scene.status == CUDA_ERROR_ECC_UNCORRECTABLE
                                    ? "an uncorrectable ECC error"
                                : scene.status == CUDA_ERROR_NVLINK_UNCORRECTABLE
                                    ? "an uncorrectable NVLink error"
                                    : "a contained error of its memory or NVLink";
  return {.rule = Rule::kHardwareError,
          .message = absl::StrCat("returned ", scene.state.driver().StatusName(scene.status),
                                  ": the GPU had ", what),
          .detail = absl::StrCat(
              "the hardware is the likely cause, not this call or a kernel; it is ", gpu),
          .hint = "look for its Xid in the kernel's log, and at its counters in nvidia-smi -q"};
}

}  // namespace cuvet
