// Rules for graph nodes that the program sets explicitly, and for graph launches (replays).
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/checks/common/launch_details.h"
#include "core/checks/common/pointer.h"
#include "core/checks/rules/rules.h"

namespace cuvet {
namespace {

// Whether the replay is sure to use the freed memory. A kernel need not use its argument, a
// conditional node need not run, and a free on another stream may be invisibly delayed.
bool IsCertain(const StaleUse& stale, const Call& call) {
  const StreamId freed_on = stale.freed.release.stream;
  return stale.use.way != MemoryUse::Way::kArgument && !stale.item.is_conditional &&
         (freed_on == StreamId::kNone || freed_on == call.stream);
}

std::string_view HintForStaleUse(const StaleUse& stale, const State& state) {
  if (stale.freed.release.with_context) return kContextEndHint;
  if (stale.freed.allocation.kind == MemoryKind::kGraph) return kGraphMemoryHint;
  if (state.host().is_uncached && stale.freed.allocation.kind == MemoryKind::kDevice) {
    return "a graph keeps addresses, not memory, and --uncached frees what a framework's cache "
           "would have kept: run without --uncached to see whether the program is at fault";
  }
  return "a graph keeps addresses, not memory: keep what it uses alive until its last replay, or "
         "update the graph or capture it again";
}

// Completes "replays a graph whose".
std::string DescribeUse(const StaleUse& stale, std::string_view role) {
  const GraphNode& node = *stale.item.node;
  if (const auto* call = std::get_if<GraphNode::KernelCall>(&node.work)) {
    return absl::StrCat("kernel ", ShortName(*call->kernel), " has ", role, " pointing to");
  }
  if (stale.use.way == MemoryUse::Way::kFrees) return "free node releases";
  return absl::StrCat(std::holds_alternative<Fill>(node.work) ? "memset" : "copy",
                      stale.use.way == MemoryUse::Way::kReads ? " reads" : " writes");
}

size_t CountNodes(const std::vector<StaleUse>& uses) {
  size_t count = 1;
  for (size_t i = 1; i < uses.size(); ++i) count += uses[i].item.node != uses[i - 1].item.node;
  return count;
}

[[gnu::noinline]] MaybeFinding CheckReplay(const LaunchGraph& replay, const Call& call,
                                           const State& state) {
  const std::vector<StaleUse> uses = state.graphs().FindStaleUses(replay.executable);
  if (uses.empty()) return std::nullopt;
  const auto certain =
      std::ranges::find_if(uses, [&](const StaleUse& use) { return IsCertain(use, call); });
  const StaleUse& stale = certain != uses.end() ? *certain : uses.front();
  const GraphNode& node = *stale.item.node;
  const auto& [allocation, release] = stale.freed;
  const auto* launch = std::get_if<GraphNode::KernelCall>(&node.work);

  Subject subject = {.role = stale.use.operand != nullptr ? stale.use.operand
                             : launch != nullptr          ? launch->kernel->Describe(stale.use.word)
                             : stale.use.way == MemoryUse::Way::kReads  ? "src"
                             : stale.use.way == MemoryUse::Way::kWrites ? "dst"
                                                                        : "the pointer",
                     .address = stale.use.address,
                     .allocation = allocation};
  if (release.at != TraceId::kNone) subject.release = release;
  const std::string_view outcome =
      allocation.kind == MemoryKind::kMapping                     ? "unmapped, and so freed"
      : allocation.kind == MemoryKind::kGraph && !subject.release ? "freed, or never allocated"
                                                                  : "freed";
  Finding finding{
      .rule = Rule::kGraphUseAfterFree,
      .message =
          absl::StrCat("replays a graph whose ", DescribeUse(stale, subject.role),
                       allocation.is_tensor ? " a tensor that was " : " memory that was ", outcome),
      .detail =
          allocation.is_tensor
              ? absl::StrCat(Hex(subject.address),
                             " went back to the cache, and any tensor since may have it")
              : absl::StrCat("using ", Hex(subject.address), " faults, or corrupts other memory"),
      .hint = std::string(HintForStaleUse(stale, state)),
      .kernel = launch != nullptr ? launch->kernel->name : "",
      .subjects = {subject},
      .severity = certain != uses.end() ? Severity::kError : Severity::kWarning,
      .is_fatal = !stale.item.is_conditional && !allocation.is_tensor};
  if (const size_t nodes = CountNodes(uses); nodes > 1) {
    absl::StrAppend(&finding.detail, "; in all, ", Counted(nodes, "node"), " use freed memory");
  }
  finding.related = {{node.was_captured ? "the node was captured" : "the node was set",
                      state.traces().Find(node.set_at), finding.kernel}};
  return finding;
}

MaybeFinding CheckRefusedReplay(const LaunchGraph& replay, const Call& call, const State& state) {
  if (call.status != CUDA_ERROR_INVALID_VALUE) return std::nullopt;
  const std::optional<Allocation> unfreed = state.graphs().FindUnfreed(replay.executable);
  if (!unfreed) return std::nullopt;
  return Finding{
      .rule = Rule::kGraphMemoryNotFreed,
      .message = "replays a graph whose allocation from an earlier replay has not been freed",
      .hint =
          "free it in the graph or between replays, or instantiate the graph with "
          "cudaGraphInstantiateFlagAutoFreeOnLaunch",
      .subjects = {{"the allocation", unfreed->base, *unfreed}}};
}

}  // namespace

void Check(const SetNode& set, const Call& call, const State& state, Findings& all) {
  const auto check = [&]<typename Work>(const Work& work) {
    if constexpr (std::is_base_of_v<Operation, Work>)
      Check(work, state.ResolveNode(set, call), state, all);
  };
  std::visit(check, set.work);
}

[[gnu::hot]] MaybeFinding Check(const LaunchGraph& replay, const Call& call, const State& state) {
  if (call.failed()) return CheckRefusedReplay(replay, call, state);
  if (state.graphs().IsKnownToHaveNoStaleUses(replay.executable) || call.capturing) [[likely]] {
    return std::nullopt;
  }
  return CheckReplay(replay, call, state);
}

}  // namespace cuvet
