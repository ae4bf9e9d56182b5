#include "core/checks/bounds/bounds_check.h"

#include <functional>

#include "core/base/per_thread.h"
#include "core/base/thread_cache.h"
#include "core/checks/bounds/graphs.h"
#include "core/checks/bounds/index_check.h"
#include "core/checks/bounds/launcher.h"

namespace cuvet {
namespace {

// A launch that blocks returns its own kernel's fault.
bool MayHaveRun(Status status) { return status == CUDA_SUCCESS || IsSticky(status); }

}  // namespace

struct BoundsCheck::Parts {
  // What Intercept has made of a launch. It counts only if the call then succeeds.
  struct LaunchOutcome {
    BoundsCounts counts = {.launches = 1};
    bool was_copy_refused = false;
  };

  Parts(const CheckContext& context, BoundsDriver& driver)
      : compiler(driver, context.state.driver()),
        copies(driver, context.state.driver(), compiler, tally,
               context.options.on_error == OnError::kBlock),
        records(*context.drivers.progress),
        watches(context.state, context.sink),
        launcher(context, copies, records, tally),
        graphs(context.state, driver, launcher, watches, tally),
        indices(context.state, driver, compiler, records, watches) {}

  Tally tally;
  PtxCompiler compiler;
  CopyTable copies;
  RecordPool records;
  WatchList watches;
  CopyLauncher launcher;
  CheckedGraphs graphs;
  IndexCheck indices;
  ThreadCache<const IndexingKernel*, 256> indexing_kernels;  // By KernelId.
  PerThread<LaunchOutcome> latest_launch;
};

BoundsCheck::BoundsCheck(const CheckContext& context)
    : state_(context.state),
      sink_(context.sink),
      driver_(*context.drivers.bounds),
      parts_(std::make_unique<Parts>(context, driver_)) {}

BoundsCheck::~BoundsCheck() = default;

void BoundsCheck::Observe(const LoadCode& load, const Call& call) {
  parts_->copies.Add(load, call);
}

void BoundsCheck::Intercept(const UnloadCode& unload, const Call&) {
  parts_->copies.Remove(unload);
}

void BoundsCheck::Observe(const EndContext& end, const Call& call) {
  if (!state_.HasEnded(end, call)) return;
  parts_->watches.RemoveContext(call.context.id);
  parts_->graphs.RemoveContext(call.context.id);
  parts_->indices.RemoveContext(call.context.id);
  parts_->copies.RemoveContext(call.context.id);
  parts_->records.RemoveContext(call.context.id);
}

Answer BoundsCheck::Intercept(const Launch& launch, const Call& call) {
  if (call.capturing) return std::nullopt;
  Parts::LaunchOutcome& outcome = parts_->latest_launch.Mine() = {};
  const Kernel& kernel = *call.kernel;
  const IndexingKernel* known = parts_->indexing_kernels.Get(
      static_cast<Address>(kernel.id), [&] { return FindIndexingKernel(kernel); });
  const auto read = std::bind_front(&Kernel::Read, &kernel, std::cref(launch));
  for (const TorchIndices& indices : ReadTorchIndices(known, kernel, launch.grid, read)) {
    if (!launch.may_overlap_previous && parts_->launcher.CanUseContextOf(call))
      parts_->indices.Enqueue(indices, launch, call);
  }
  const std::shared_ptr<const BoundedLaunch> bounded =
      parts_->launcher.Prepare(launch, kernel, call, /*is_in_graph=*/false);
  if (bounded == nullptr) return std::nullopt;
  Answer answer;
  if (bounded->copy->function != nullptr) {
    const std::shared_ptr<RecordWatch> watch = parts_->launcher.Start(
        bounded, launch, call.context.id, [&](CUfunction function, void** arguments) {
          answer = driver_.Run(function, arguments, launch, StreamOf(launch, call));
          outcome.was_copy_refused = !MayHaveRun(*answer);
          return !outcome.was_copy_refused;
        });
    if (watch == nullptr) return std::nullopt;
    parts_->watches.Add(std::make_shared<RecordWatches>(1, watch), call);
  }
  outcome.counts += {.checked = 1, .in_part = bounded->is_checked_in_part};
  return answer;
}

void BoundsCheck::Observe(const Launch& launch, const Call& call) {
  if (call.capturing) {
    return parts_->graphs.AddNode(state_.driver().DescribeCapture(StreamOf(launch, call)).last,
                                  launch, *call.kernel, call);
  }
  const Parts::LaunchOutcome& outcome = parts_->latest_launch.Mine();
  parts_->tally.Add(outcome.counts);
  if (outcome.was_copy_refused)
    parts_->tally.AddUnchecked(*call.kernel, "the driver refused to launch its checked copy");
  if (state_.launches_block()) ReportFilledRecords();
}

void BoundsCheck::Observe(const Batch<Launch>& batch, const Call&) {
  parts_->tally.Add({.launches = batch.items.size()});
}

void BoundsCheck::Observe(const SetNode& set, const Call& call) {
  const auto* launch = std::get_if<Launch>(&set.work);
  if (launch == nullptr) return;
  const Kernel& kernel = *state_.ResolveNode(set, call).kernel;
  if (set.executable != nullptr)
    return parts_->graphs.ChangeNode(set.executable, set.node, *launch, kernel, call);
  parts_->graphs.AddNode(set.result != nullptr ? *set.result : set.node, *launch, kernel, call);
}

void BoundsCheck::Intercept(const DestroyNode&, const Call&) {
  parts_->graphs.ForgetGraph(nullptr);
}

void BoundsCheck::Intercept(const DestroyGraph& destroy, const Call&) {
  parts_->graphs.ForgetGraph(destroy.graph);
}

void BoundsCheck::Observe(const InstantiateGraph& instantiate, const Call& call) {
  parts_->graphs.Instantiate(*instantiate.result, instantiate.graph, call);
}

void BoundsCheck::Observe(const UpdateExecutable& update, const Call& call) {
  parts_->graphs.Update(update.executable, update.graph, call);
}

void BoundsCheck::Observe(const EnableNode& enable, const Call&) { parts_->graphs.Enable(enable); }

void BoundsCheck::OnReturn(const LaunchGraph& launch, const Call& call, Status status) {
  if (call.level == Level::kDriver && !call.capturing && MayHaveRun(status))
    parts_->graphs.Replay(launch.executable, call);
}

void BoundsCheck::Intercept(const DestroyExecutable& destroy, const Call&) {
  parts_->graphs.Remove(destroy.executable);
}

Answer BoundsCheck::OnFault(const KernelFault& fault) {
  return parts_->watches.Explain(fault) ? Answer(fault.status) : std::nullopt;
}

void BoundsCheck::ReportFilledRecords() { parts_->watches.ReportFilled(); }

void BoundsCheck::OnExit(ExitStage stage) {
  ReportFilledRecords();
  if (stage == ExitStage::kProcessEnds)
    sink_.reporter().AmendSummary([&](Summary& summary) { parts_->tally.WriteTo(summary); });
}

}  // namespace cuvet
