#include "core/checks/bounds/index_check.h"

#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/base/text.h"
#include "core/base/thread_stack.h"
#include "core/checks/bounds/bounded_launch.h"
#include "core/checks/common/launch_details.h"

namespace cuvet {
namespace {

constexpr char kFinderName[] = "cuvet_find_bad_index";
constexpr unsigned kFinderThreads = 256;

// Each thread tests one index. A bad one's value goes into the record's `offset`, and its position
// plus one into `who`.
constexpr std::string_view kFinderPtx = R"(
.version 6.0
.target sm_50
.address_size 64

.visible .entry cuvet_find_bad_index(
    .param .u64 indices, .param .u64 step, .param .u64 count, .param .u64 lowest,
    .param .u64 limit, .param .u64 ignored, .param .u64 record) {
  .reg .pred %skip;
  .reg .b32 %block, %threads, %thread;
  .reg .b64 %position, %address, %index, %argument;

  mov.u32 %block, %ctaid.x;
  mov.u32 %threads, %ntid.x;
  mov.u32 %thread, %tid.x;
  cvt.u64.u32 %position, %thread;
  mad.wide.u32 %position, %block, %threads, %position;
  ld.param.u64 %argument, [count];
  setp.ge.u64 %skip, %position, %argument;
  @%skip bra DONE;

  ld.param.u64 %address, [indices];
  ld.param.u64 %argument, [step];
  mad.lo.u64 %address, %position, %argument, %address;
  ld.global.TYPE %index, [%address];
  ld.param.u64 %argument, [lowest];
  setp.ge.s64 %skip, %index, %argument;
  ld.param.u64 %argument, [limit];
  setp.lt.and.s64 %skip, %index, %argument, %skip;
  ld.param.u64 %argument, [ignored];
  setp.eq.or.s64 %skip, %index, %argument, %skip;
  @%skip bra DONE;

  ld.param.u64 %address, [record];
  add.u64 %position, %position, 1;
  st.volatile.global.v2.u64 [%address], {%index, %position};
  membar.sys;
DONE:
  ret;
}
)";

// In the order of TorchIndices::Type.
constexpr std::string_view kTypesInPtx[] = {"u8", "s32", "s64"};

Finding ExplainBadIndex(const TorchIndices& indices, uint64_t position, int64_t value) {
  Finding finding{.rule = Rule::kIndexOutOfRange};
  if (indices.of == TorchIndices::Of::kClasses) {
    finding.message = absl::StrCat("a label out of range: target[", position, "] is ", value,
                                   ", but there are ", Grouped(indices.limit), " classes");
    finding.detail = absl::StrCat("labels go from 0 to ", indices.limit - 1,
                                  ", and ignore_index is ", indices.ignored);
  } else {
    finding.message =
        absl::StrCat("an index out of range: index[", position, "] is ", value,
                     indices.of == TorchIndices::Of::kRows
                         ? ", but the table or dimension has " + Counted(indices.limit, "row")
                         : ", but the dimension has " + Counted(indices.limit, "element"));
    finding.detail = absl::StrCat("indices go from ", indices.lowest, " to ", indices.limit - 1);
  }
  absl::StrAppend(&finding.detail, "; the position is among all ", Grouped(indices.count),
                  ", flattened");
  return finding;
}

}  // namespace

CUfunction IndexCheck::KernelFor(TorchIndices::Type type, Context context) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = kernels_.try_emplace({context.id, type}, nullptr);
  if (!is_new) return entry->second;
  const std::string text =
      absl::StrReplaceAll(kFinderPtx, {{"TYPE", kTypesInPtx[static_cast<int>(type)]}});
  WithLargeStack([&] {
    entry->second = compiler_.Load({&text, 1}, {}, kFinderName, context.device)
                        .value_or(BoundsDriver::Place())
                        .function;
  });
  return entry->second;
}

void IndexCheck::Enqueue(const TorchIndices& indices, const Launch& launch, const Call& call) {
  if (indices.count <= 0 || indices.count > INT32_MAX || indices.stride < 0 ||
      indices.stride > INT32_MAX / 8)
    return;
  const int64_t bytes = indices.element_bytes();
  const int64_t step = indices.stride * bytes;
  // Had a release changed what the parameters mean, cuvet's kernel must still not fault.
  const std::optional<Allocation> array = FindArray(indices.address, state_.memory());
  if (!array || indices.address % bytes != 0 ||
      !array->Contains(indices.address + (indices.count - 1) * step + bytes - 1))
    return;
  const CUfunction function = KernelFor(indices.type, call.context);
  const std::shared_ptr<const RecordSlot> slot =
      function != nullptr ? records_.Take(call.context.id) : nullptr;
  if (slot == nullptr) return;

  std::array<int64_t, 7> values = {static_cast<int64_t>(indices.address),
                                   step,
                                   indices.count,
                                   indices.lowest,
                                   indices.limit,
                                   indices.ignored,
                                   static_cast<int64_t>(slot->on_device)};
  std::array<void*, values.size()> arguments;
  for (size_t i = 0; i < values.size(); ++i) arguments[i] = &values[i];
  const Launch shape = {
      .grid = {static_cast<unsigned>(RoundUpTo(kFinderThreads, indices.count) / kFinderThreads)},
      .block = {kFinderThreads}};
  if (driver_.Run(function, arguments.data(), shape, StreamOf(launch, call)) != CUDA_SUCCESS)
    return;

  const TraceId trace = state_.QuickTraceOf(call, call.kernel);
  const auto explain = [indices, array = *array, trace, kernel = call.kernel->shared_from_this(),
                        &state = state_](const volatile ptx::Record& record, StreamId) {
    const ptx::Record bad = ptx::CopyRecord(record);
    Finding finding = ExplainBadIndex(indices, bad.who - 1, bad.offset);
    NameKernel(finding, *kernel);
    finding.trace = state.traces().Find(trace);
    finding.subjects = {
        {indices.of == TorchIndices::Of::kClasses ? "target" : "index", indices.address, array}};
    return finding;
  };
  const auto watch = std::make_shared<RecordWatch>(slot, explain, /*needs_assertion=*/true);
  watches_.Add(std::make_shared<RecordWatches>(1, watch), call);
}

void IndexCheck::RemoveContext(ContextId context) {
  const std::lock_guard lock(mutex_);
  absl::erase_if(kernels_, [&](const auto& entry) { return entry.first.first == context; });
}

}  // namespace cuvet
