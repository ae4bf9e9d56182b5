#include <algorithm>
#include <cstring>
#include <memory>

#include "core/kernels/enqueue.h"

namespace cuvet::kernels {
namespace {

using Is = MemoryLocation::Is;

// A staged copy is cut into pieces this large, which bounds scratch memory and fits a large L2.
constexpr int64_t kPieceBytes = 32 << 20;

enum class Direction : uint8_t { kIn, kOut };

// The size of the innermost dimension if it is contiguous on both sides, and otherwise 1.
int64_t RunOf(const Layout& layout) {
  return !layout.dims.empty() && layout.dims[0].src == 1 && layout.dims[0].dst == 1
             ? layout.dims[0].size
             : 1;
}

void CopyOnHost(const Layout& layout) {
  const int64_t run = RunOf(layout);
  ForEachPlace(layout, run > 1 ? 1 : 0, [run](uint64_t dst, uint64_t src) {
    std::memcpy(reinterpret_cast<void*>(dst), reinterpret_cast<const void*>(src), run);
    return true;
  });
}

// Copies by cuMemcpy2DAsync. Under capture, host memory must not be touched until the graph runs.
absl::Status CopyByRows(const Queue& queue, const Layout& layout) {
  const int64_t run = RunOf(layout);
  size_t outer = run > 1 ? 1 : 0;
  Dimension rows = {1, run, run};
  if (outer < layout.dims.size()) {
    const auto [narrow, wide] = std::minmax(layout.dims[outer].src, layout.dims[outer].dst);
    if (narrow >= run && wide <= INT32_MAX) rows = layout.dims[outer++];
  }
  absl::Status outcome;
  ForEachPlace(layout, outer, [&](uint64_t dst, uint64_t src) {
    outcome = queue.CopyRows(dst, src, run, rows);
    return outcome.ok();
  });
  return outcome;
}

// Copies a strided view that the queue's kernels cannot reach to or from packed scratch memory.
class StagedTransfer {
 public:
  // `inward` is the layout from the view to the scratch memory, whatever `direction` is.
  StagedTransfer(const Queue& queue, const Layout& inward, const MemoryLocation& view,
                 Direction direction)
      : queue_(queue), inward_(inward), view_(view), direction_(direction) {}

  absl::Status Run() const {
    if (inward_.IsFlat()) return Ship(queue_, inward_.src);
    if (view_.is == Is::kOnAnotherDevice) return PackOnItsDevice();
    return queue_.IsCapturing() ? CopyByRows(queue_, Directed(inward_)) : PackOnHost();
  }

 private:
  Layout Directed(const Layout& layout) const {
    return direction_ == Direction::kIn ? layout : Swapped(layout);
  }

  // The copy between the view and `twin`, a packed staging buffer on the view's device or host.
  Layout Packing(uint64_t twin) const { return Directed({inward_.src, twin, inward_.dims}); }

  absl::Status Ship(const Queue& queue, uint64_t twin) const {
    const int64_t bytes = inward_.count();
    return direction_ == Direction::kIn
               ? queue.CopyFlat(inward_.dst, queue_.context(), twin, view_.owner, bytes)
               : queue.CopyFlat(twin, view_.owner, inward_.dst, queue_.context(), bytes);
  }

  absl::Status PackOnItsDevice() const {
    return queue_.Across(view_.owner, [&](const Queue& remote) {
      return remote.WithScratch(inward_.count(), [&](uint64_t twin) {
        if (direction_ == Direction::kOut) CUVET_RETURN_IF_ERROR(Ship(remote, twin));
        CUVET_RETURN_IF_ERROR(remote.Launch(PlanCopy(Packing(twin))));
        return direction_ == Direction::kIn ? Ship(remote, twin) : absl::OkStatus();
      });
    });
  }

  absl::Status PackOnHost() const {
    const auto buffer = std::make_unique_for_overwrite<char[]>(inward_.count());
    const auto twin = reinterpret_cast<uint64_t>(buffer.get());
    if (direction_ == Direction::kOut) CUVET_RETURN_IF_ERROR(Ship(queue_, twin));
    CUVET_RETURN_IF_ERROR(queue_.Wait());
    CopyOnHost(Packing(twin));
    if (direction_ == Direction::kOut) return absl::OkStatus();
    CUVET_RETURN_IF_ERROR(Ship(queue_, twin));
    return queue_.Wait();
  }

  const Queue& queue_;
  const Layout& inward_;
  const MemoryLocation& view_;
  Direction direction_;
};

// Copies from a source that kernels can reach and that does not overlap the destination.
absl::Status Deliver(const Queue& queue, const Layout& layout, const MemoryLocation& dst) {
  if (dst.is_reachable()) return queue.Launch(PlanCopy(layout));
  const Layout backwards = Swapped(layout);
  return queue.WithScratch(Detour::BytesFor(backwards), [&](uint64_t scratch) {
    const Detour detour(backwards, scratch);
    CUVET_RETURN_IF_ERROR(queue.Launch(PlanCopy(Swapped(detour.back))));
    return StagedTransfer(queue, detour.there, dst, Direction::kOut).Run();
  });
}

// Copies through scratch memory, so all of the source is read before anything is written.
absl::Status FetchAndDeliver(const Queue& queue, const Layout& layout, const MemoryLocation& dst,
                             const MemoryLocation& src) {
  return queue.WithScratch(Detour::BytesFor(layout), [&](uint64_t scratch) {
    const Detour detour(layout, scratch);
    CUVET_RETURN_IF_ERROR(src.is_reachable()
                              ? queue.Launch(PlanCopy(detour.there))
                              : StagedTransfer(queue, detour.there, src, Direction::kIn).Run());
    return Deliver(queue, detour.back, dst);
  });
}

bool IsOntoItself(const Layout& layout) {
  return layout.src == layout.dst &&
         std::ranges::all_of(layout.dims, [](const Dimension& dim) { return dim.src == dim.dst; });
}

absl::Status Route(const Queue& queue, const Layout& layout, const MemoryLocation& dst,
                   const MemoryLocation& src) {
  const bool overlaps = layout.SrcRange().Meets(layout.DstRange());
  if (!overlaps && layout.IsFlat()) {
    return queue.CopyFlat(layout.dst, dst.owner, layout.src, src.owner, layout.count());
  }
  if (!overlaps && dst.is_reachable() && src.is_reachable()) return Deliver(queue, layout, dst);
  if (dst.is == Is::kOnAnotherDevice && dst.owner == src.owner) {
    const MemoryLocation there = {Is::kReachable, dst.owner};
    return queue.Across(dst.owner,
                        [&](const Queue& remote) { return Route(remote, layout, there, there); });
  }
  const bool is_direct = !overlaps && src.is_reachable();
  absl::Status outcome;
  // Cutting in the destination's order keeps each piece contiguous in the unreachable memory.
  ForEachPiece(is_direct ? Swapped(layout) : layout, kPieceBytes, [&](const Layout& piece) {
    outcome =
        is_direct ? Deliver(queue, Swapped(piece), dst) : FetchAndDeliver(queue, piece, dst, src);
    return outcome.ok();
  });
  return outcome;
}

}  // namespace

absl::Status EnqueueCopy(const Queue& queue, const Layout& layout) {
  const absl::StatusOr<MemoryLocation> dst = queue.Find("dst", layout.DstRange(), Use::kWrite);
  CUVET_RETURN_IF_ERROR(dst.status());
  const absl::StatusOr<MemoryLocation> src = queue.Find("src", layout.SrcRange(), Use::kRead);
  CUVET_RETURN_IF_ERROR(src.status());
  return IsOntoItself(layout) ? absl::OkStatus() : Route(queue, layout, *dst, *src);
}

}  // namespace cuvet::kernels
