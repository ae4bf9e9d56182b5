// The kernel that reduces segments.
#ifndef CUVET_CORE_KERNELS_DEVICE_SEGMENTS_H_
#define CUVET_CORE_KERNELS_DEVICE_SEGMENTS_H_

#include "core/kernels/device/arithmetic.h"

namespace cuvet::kernels {

template <typename R, typename Block>
class SegmentReduce {
 public:
  CUVET_DEVICE SegmentReduce(Block& block, const SegmentArguments& args)
      : block_(block), args_(args) {}

  CUVET_DEVICE void Run() {
    const uint32_t segments = kThreads >> args_.lane_bits;
    const uint64_t first = (args_.first_block + block_.index()) * segments;
    block_.Each([&](uint32_t thread) {
      const uint32_t own = thread >> args_.lane_bits;
      const uint32_t lane = thread % Lanes();
      Total total = R::template Empty<Total>();
      if (first + own < args_.dst.count) AddSegment(total, first + own, lane);
      block_.SetImage((lane * TotalsPerRow(segments) + own) * sizeof(Total), total);
    });
    CombineRows<R>(block_, Lanes(), TotalsPerRow(segments));
    block_.Each([&](uint32_t thread) {
      if (thread >= segments || first + thread >= args_.dst.count) return;
      R::Store(block_, args_.dst.At(first + thread), args_.dst.type,
               block_.template Image<Total>(thread * sizeof(Total)));
    });
  }

 private:
  using Total = typename R::Total;

  CUVET_DEVICE uint32_t Lanes() const { return 1u << args_.lane_bits; }

  CUVET_DEVICE uint64_t Offset(uint64_t index) const {
    if (args_.src.count == 0) return 0;
    const uint64_t address = args_.offsets.At(index);
    const cuvet_type type = args_.offsets.type;
    const int64_t value = type == CUVET_INT32    ? int64_t{block_.template Load<int32_t>(address)}
                          : type == CUVET_UINT32 ? int64_t{block_.template Load<uint32_t>(address)}
                                                 : block_.template Load<int64_t>(address);
    return value < 0 && type != CUVET_UINT64 ? 0 : Least<uint64_t>(value, args_.src.count);
  }

  CUVET_DEVICE void AddSegment(Total& total, uint64_t segment, uint32_t lane) const {
    uint64_t begin = Offset(segment);
    const uint64_t end = Offset(segment + 1);
    const uint64_t first_stretch = (begin + kStretch - 1) / kStretch;
    const uint64_t end_stretch = Least(end / kStretch, args_.stretches.count);
    if (first_stretch < end_stretch) {
      AddRange<typename R::In, 1>(total, args_.src, begin + lane, first_stretch * kStretch);
      AddRange<typename R::Partial, 4>(total, args_.stretches, first_stretch + lane, end_stretch);
      begin = end_stretch * kStretch;
    }
    AddRange<typename R::In, 4>(total, args_.src, begin + lane, end);
  }

  template <typename T, uint32_t kInFlight>
  CUVET_DEVICE void AddRange(Total& total, const SegmentArguments::Vector& vector, uint64_t at,
                             uint64_t end) const {
    CUVET_KEEP_ROLLED
    for (; at < end; at += kInFlight * Lanes()) {
      T values[kInFlight];
      CUVET_UNROLL
      for (uint32_t i = 0; i < kInFlight; ++i) {
        const uint64_t index = at + i * Lanes();
        values[i] = index < end ? block_.template Load<T>(vector.At(index)) : Identity<R::kOp, T>();
      }
      CUVET_UNROLL
      for (const T value : values) R::Add(total, value);
    }
  }

  Block& block_;
  const SegmentArguments& args_;
};

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_DEVICE_SEGMENTS_H_
