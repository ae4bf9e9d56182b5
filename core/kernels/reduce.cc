#include "core/kernels/enqueue.h"
#include "core/kernels/plan/reduce_pass.h"
#include "core/kernels/plan/segment_plan.h"
#include "core/kernels/plan/types.h"

namespace cuvet::kernels {
namespace {

using Vector = SegmentArguments::Vector;

absl::Status RequireReachable(const Queue& queue, std::string_view name, Range range,
                              Use use = Use::kRead) {
  const absl::StatusOr<MemoryLocation> found = queue.Find(name, range, use);
  if (!found.ok() || found->is_reachable()) return found.status();
  return Invalid(name, " is in ",
                 found->is == MemoryLocation::Is::kPageable ? "pageable host" : "another device's",
                 " memory, which the stream's device cannot reach; copy it there first");
}

Range RangeOfVector(const Vector& vector) {
  if (vector.count == 0) return {};
  const Layout layout = {vector.address, 0, {{static_cast<int64_t>(vector.count), vector.stride}}};
  return layout.SrcRange(BytesOf(vector.type));
}

// Copies results from scratch memory to their destination.
absl::Status PutResults(const Queue& queue, Layout layout, cuvet_type type) {
  layout.dims.push_back({BytesOf(type), 1, 1});
  return queue.Launch(PlanCopy(Simplified(layout)));
}

absl::Status RunPasses(const Queue& queue, const ReduceJob& job) {
  const absl::StatusOr<const Gpu*> gpu = queue.gpu();
  CUVET_RETURN_IF_ERROR(gpu.status());
  const ReducePass pass(job, (*gpu)->multiprocessors);
  if (pass.scratch_bytes() == 0) return queue.Launch(pass.PlanWith(0));
  return queue.WithScratch(pass.scratch_bytes(), [&](uint64_t scratch) {
    CUVET_RETURN_IF_ERROR(queue.Launch(pass.PlanWith(scratch)));
    return RunPasses(queue, pass.Rest(scratch));
  });
}

absl::Status RunPassesAside(const Queue& queue, const ReduceJob& job) {
  const int64_t bytes = BytesOf(job.dst_type);
  return queue.WithScratch(PackResults(job.layout, 0, bytes).bytes, [&](uint64_t scratch) {
    const PackedResults packed = PackResults(job.layout, scratch, bytes);
    CUVET_RETURN_IF_ERROR(RunPasses(queue, {job.op, job.src_type, job.dst_type, packed.there}));
    return PutResults(queue, packed.back, job.dst_type);
  });
}

// Computes the operation's identity by reducing an empty segment, and copies it to every result.
absl::Status FillWithIdentity(const Queue& queue, const ReduceJob& job) {
  return queue.WithScratch(BytesOf(job.dst_type), [&](uint64_t scratch) {
    CUVET_RETURN_IF_ERROR(queue.Launch(PlanSegments(
        job.op, {.src = {.type = job.src_type}, .dst = {scratch, 0, 1, job.dst_type}})));
    return PutResults(queue, {scratch, job.layout.dst, job.layout.dims}, job.dst_type);
  });
}

absl::Status RunSegments(const Queue& queue, cuvet_op op, const SegmentArguments& segments) {
  const absl::StatusOr<const Gpu*> gpu = queue.gpu();
  CUVET_RETURN_IF_ERROR(gpu.status());
  const StretchPass pass(op, segments, (*gpu)->multiprocessors);
  if (pass.scratch_bytes() == 0) return queue.Launch(PlanSegments(op, segments));
  return queue.WithScratch(pass.scratch_bytes(), [&](uint64_t scratch) {
    CUVET_RETURN_IF_ERROR(queue.Launch(pass.PlanWith(scratch)));
    return queue.Launch(PlanSegments(op, pass.Rest(scratch)));
  });
}

}  // namespace

absl::Status EnqueueReduce(const Queue& queue, const CheckedReduce& reduce) {
  const ReduceJob& job = reduce.job;
  const Range out = job.layout.DstRange(BytesOf(job.dst_type));
  CUVET_RETURN_IF_ERROR(RequireReachable(queue, "out", out, Use::kWrite));
  if (reduce.has_empty_input) return FillWithIdentity(queue, job);
  const Range in = job.layout.SrcRange(BytesOf(job.src_type));
  CUVET_RETURN_IF_ERROR(RequireReachable(queue, "in", in));
  return out.Meets(in) ? RunPassesAside(queue, job) : RunPasses(queue, job);
}

absl::Status EnqueueSegments(const Queue& queue, cuvet_op op, const SegmentArguments& segments) {
  const Range out = RangeOfVector(segments.dst);
  const Range in = RangeOfVector(segments.src);
  const Range offsets = RangeOfVector(segments.offsets);
  CUVET_RETURN_IF_ERROR(RequireReachable(queue, "out", out, Use::kWrite));
  CUVET_RETURN_IF_ERROR(RequireReachable(queue, "offsets", offsets));
  if (segments.src.count != 0) CUVET_RETURN_IF_ERROR(RequireReachable(queue, "in", in));
  if (!out.Meets(in) && !out.Meets(offsets)) return RunSegments(queue, op, segments);

  const auto [address, stride, count, type] = segments.dst;
  const auto results = static_cast<int64_t>(count);
  return queue.WithScratch(results * BytesOf(type), [&](uint64_t scratch) {
    SegmentArguments aside = segments;
    aside.dst = {scratch, BytesOf(type), count, type};
    CUVET_RETURN_IF_ERROR(RunSegments(queue, op, aside));
    return PutResults(queue, {scratch, address, {{results, BytesOf(type), stride}}}, type);
  });
}

}  // namespace cuvet::kernels
