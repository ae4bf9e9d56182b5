#include "core/checks/fault/explain.h"

#include <algorithm>
#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/text.h"
#include "core/checks/common/launch_details.h"
#include "core/checks/common/pointer.h"
#include "core/checks/fault/suspects.h"
#include "core/checks/fault/torch_faults.h"

namespace cuvet {
namespace {

constexpr size_t kMostSuspectsShown = 8;
constexpr size_t kMostEvidenceShown = 3;

std::string_view Describe(SuspectList::Doubt doubt) {
  switch (doubt) {
    case SuspectList::Doubt::kNone:
    case SuspectList::Doubt::kNoPosition:
      break;
    case SuspectList::Doubt::kUntestedCounters:
      return "this goes by the driver's counters, which were not tried on this GPU and driver";
    case SuspectList::Doubt::kOtherWork:
      return "a copy, a fill or work that cuvet does not see may have been running instead";
    case SuspectList::Doubt::kForgottenLaunch:
      return "an older launch, which cuvet no longer remembers, may have been running too";
    case SuspectList::Doubt::kCoreDumps:
      return "GPU core dumps are on, so work may have run on after the fault";
  }
  return "";
}

// Builds the finding for a fault: whom to blame, the evidence and the hints.
class FaultFindingBuilder {
 public:
  FaultFindingBuilder(const FaultInfo& info, const std::optional<Trace>& noticed)
      : info_(info),
        state_(info.state),
        noticed_(noticed),
        fault_(*FaultOf(info.status)),
        status_(state_.driver().StatusName(info.status)),
        list_(FindSuspects(info, fault_.from_an_address)) {}

  Finding Build() && {
    const bool is_replay_to_blame =
        list_.replay && list_.doubt <= SuspectList::Doubt::kUntestedCounters;
    if (list_.certainty != SuspectList::Certainty::kUnknown) {
      BlameLaunch(list_.suspects.front());
    } else if (is_replay_to_blame) {
      BlameReplay(*list_.replay);
    } else {
      BlameNone();
    }
    details_.emplace_back(Describe(list_.doubt));
    if (info_.assertions.empty()) AddWayToKernelsLine();
    // The verdict may have room only for the first details.
    std::vector<std::string> first = DescribeAssertions();
    first.insert(first.begin() + (first.empty() ? 0 : 1), DescribeBackward());
    details_.insert(details_.begin(), first.begin(), first.end());
    std::erase(details_, "");
    finding_.detail = absl::StrJoin(details_, "; ");
    std::erase(hints_, "");
    finding_.hint = absl::StrJoin(hints_, "; ");
    return std::move(finding_);
  }

 private:
  // For each, what it means to the user, and then its text. The meaning may be empty.
  std::vector<std::string> DescribeAssertions() {
    std::vector<std::string> parts;
    const bool has_arguments =
        culprit_ != nullptr && culprit_->are_alike && culprit_->launch.kernel != nullptr;
    for (const FailedAssertion& assertion : info_.assertions) {
      const SourceFrame& place = assertion.place;
      parts.push_back(MeaningOf(assertion, has_arguments ? &culprit_->launch : nullptr, site_));
      parts.push_back(absl::StrCat(
          &assertion == info_.assertions.data() ? "the" : "another", " assertion is `",
          assertion.condition, "`",
          place.file.empty() ? "" : absl::StrCat(", at ", LocationOf(place)), ", in thread ",
          DescribeDim(assertion.thread), " of block ", DescribeDim(assertion.block)));
      const bool is_first_of_users = place.framework.empty() && !finding_.device_stack.empty() &&
                                     !finding_.device_stack[0].framework.empty();
      if (finding_.device_stack.empty() || is_first_of_users) finding_.device_stack = {place};
    }
    return parts;
  }

  std::string DescribeBackward() {
    const std::string_view node = BackwardNodeIn(site_.stack);
    if (node.empty()) return "";
    std::string text = absl::StrCat("it is in the backward node ", node);
    const std::optional<Trace> forward =
        FindForwardOf(node, culprit_->context, culprit_->launch.time, state_);
    if (!forward) return text;
    finding_.related.insert(finding_.related.begin(),
                            {"its likely forward operation was launched", *forward});
    const CallSite site = state_.host().SiteOf(*forward, {});
    return absl::StrCat(text, ", whose forward operation is likely at ",
                        LocationOf(*site.KeyFrames().front()));
  }

  std::string Outcome(bool is_certain) const {
    return absl::StrCat(is_certain ? ", which ended in " : ", the likely cause of ", fault_.what);
  }

  void BlameLaunch(const Suspect& culprit) {
    const PastLaunch& launch = culprit.launch;
    const bool is_node = culprit.replayed_at != TraceId::kNone;
    finding_.message = absl::StrCat(is_node ? "gave a graph " : "launched ", WorkOf(launch),
                                    Outcome(list_.certainty == SuspectList::Certainty::kCertain));
    finding_.kernel = KernelOf(launch);
    finding_.trace = state_.traces().Find(launch.trace);
    culprit_ = &culprit;
    site_ = state_.host().SiteOf(*finding_.trace, finding_.kernel);
    const std::vector<const ArgumentWord*> suspect_words = AddEvidence(culprit);
    if (list_.suspects.size() > 1) {
      details_.push_back(absl::StrCat(
          "work from ", Counted(list_.suspects.size() - 1, "other place"), " cannot be ruled out"));
    } else if (list_.doubt == SuspectList::Doubt::kNoPosition) {
      details_.emplace_back("no other launch that cuvet saw can have caused it");
    }
    if (!culprit.are_alike && culprit.weight() < Evidence::kWeak) {
      details_.push_back(absl::StrCat("it is one of ", Grouped(culprit.count),
                                      " launches from this line, whose arguments differ"));
    } else if (launch.kernel != nullptr) {
      DescribeLaunch(launch, launch.stream, launch.time, state_, suspect_words, finding_);
    }
    if (launch.kernel != nullptr && info_.status == CUDA_ERROR_ILLEGAL_ADDRESS &&
        culprit.weight() < Evidence::kFair && !site_.LaunchesLibraryKernel()) {
      hints_.push_back(HintAtOverflow(launch, state_));
      if (suspect_words.empty() && culprit.are_alike) {
        details_.emplace_back(
            "no argument is a null, freed or host pointer, which leaves an index out of range or a "
            "bad pointer that is stored in memory");
      }
    }
    if (is_node) {
      finding_.related.push_back(
          {"the graph was replayed", state_.traces().Find(culprit.replayed_at)});
    }
    AddCallsAround();
    AddCandidates(std::span(list_.suspects).subspan(1));
  }

  void BlameReplay(const PastLaunch& replay) {
    finding_.message =
        absl::StrCat("replayed a graph", Outcome(list_.doubt == SuspectList::Doubt::kNone));
    finding_.trace = state_.traces().Find(replay.trace);
    details_.push_back(absl::StrCat("the node cannot be proved: its kernels come from ",
                                    Counted(list_.suspects.size(), "place")));
    AddFirstCandidatesEvidence();
    AddCallsAround();
    AddCandidates(list_.suspects);
  }

  void BlameNone() {
    finding_.trace = noticed_.value_or(Trace{.api = "cuvet"});
    finding_.message =
        absl::StrCat(noticed_ ? absl::StrCat("returned ", status_, ": ") : "found that ",
                     "earlier work ended in ", fault_.what);
    if (noticed_) details_.emplace_back("this call is not the cause");
    if (list_.suspects.empty()) {
      details_.emplace_back(
          "no launch that cuvet saw was running, but a copy or fill may have been");
      return;
    }
    details_.push_back(absl::StrCat("the launch cannot be proved: the candidates come from ",
                                    Counted(list_.suspects.size(), "place")));
    AddFirstCandidatesEvidence();
    hints_.emplace_back(
        "with CUDA_LAUNCH_BLOCKING=1 the launch that faults returns the error itself");
    AddCandidates(list_.suspects);
  }

  void AddFirstCandidatesEvidence() {
    const Suspect& first = list_.suspects.front();
    if (first.weight() < Evidence::kWeak) return;
    details_.push_back(
        absl::StrCat("in the first, ", WorkOf(first.launch), ", ", first.evidence[0].what));
  }

  void AddCallsAround() {
    if (noticed_) {
      finding_.related.push_back({absl::StrCat(status_, " was first returned"), *noticed_});
    }
    const auto add = [&](std::string_view when, const std::optional<PastLaunch>& neighbour) {
      if (!neighbour) return;
      finding_.related.push_back(
          {absl::StrCat("just ", when, " it on its stream: ", WorkOf(*neighbour), ", launched"),
           state_.traces().Find(neighbour->trace), KernelOf(*neighbour)});
    };
    add("before", list_.previous);
    add("after", list_.next);
  }

  void AddWayToKernelsLine() {
    if (list_.suspects.empty() || site_.LaunchesLibraryKernel()) return;
    const std::string_view name = BareName(finding_.kernel);
    hints_.push_back(absl::StrCat("for the line inside the kernel, run under compute-sanitizer",
                                  name.empty() ? "" : " --kernel-name kns=", name));
  }

  // Returns the words that it mentions.
  std::vector<const ArgumentWord*> AddEvidence(const Suspect& culprit) {
    std::vector<const ArgumentWord*> words;
    const std::span all = culprit.evidence;
    // Libraries' kernels are often given stale bytes and null pointers that they do not use.
    const bool is_users = !site_.LaunchesLibraryKernel();
    for (const Evidence& evidence : all.first(std::min(all.size(), kMostEvidenceShown))) {
      if (!is_users && evidence.may_be_optional) continue;
      if (evidence.weight >= Evidence::kWeak) {
        details_.push_back(evidence.what);
      } else if (is_users && culprit.weight() == Evidence::kFaint) {
        details_.push_back(absl::StrCat(evidence.what, ", though the kernel may not use it"));
      } else {
        break;
      }
      words.push_back(evidence.word);
      if (evidence.subject) finding_.subjects.push_back(*evidence.subject);
    }
    if (culprit.weight() >= Evidence::kWeak && all.front().on_host != 0) {
      hints_.push_back(HintForHostAddress(all.front().on_host, "", state_));
    }
    return words;
  }

  void AddCandidates(std::span<const Suspect> suspects) {
    for (const Suspect& suspect : suspects.first(std::min(suspects.size(), kMostSuspectsShown))) {
      const std::string evidence = suspect.weight() >= Evidence::kWeak
                                       ? absl::StrCat(", whose ", suspect.evidence[0].what)
                                       : "";
      finding_.related.push_back(
          AsCandidate(suspect.launch, evidence, suspect.replayed_at != TraceId::kNone, state_));
    }
  }

  const FaultInfo& info_;
  const State& state_;
  const std::optional<Trace>& noticed_;
  const Fault& fault_;
  const std::string status_;
  const SuspectList list_;
  const Suspect* culprit_ = nullptr;  // Null unless one launch is blamed.
  CallSite site_;                     // The culprit's.
  Finding finding_{.rule = Rule::kKernelFault};
  std::vector<std::string> details_;
  std::vector<std::string> hints_;
};

}  // namespace

Finding ExplainFault(const FaultInfo& info, const std::optional<Trace>& noticed) {
  return FaultFindingBuilder(info, noticed).Build();
}

Finding ExplainHardwareError(const FaultInfo& info, std::string_view gpu) {
  const std::string_view what = info.status == CUDA_ERROR_ECC_UNCORRECTABLE
                                    ? "an uncorrectable ECC error"
                                : info.status == CUDA_ERROR_NVLINK_UNCORRECTABLE
                                    ? "an uncorrectable NVLink error"
                                    : "a contained error of its memory or NVLink";
  return {.rule = Rule::kHardwareError,
          .message = absl::StrCat("returned ", info.state.driver().StatusName(info.status),
                                  ": the GPU had ", what),
          .detail = absl::StrCat(
              "the hardware is the likely cause, not this call or a kernel; it is ", gpu),
          .hint = "look for its Xid in the kernel's log, and at its counters in nvidia-smi -q"};
}

}  // namespace cuvet
