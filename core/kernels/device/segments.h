// The kernel that reduces segments.
#ifndef CUVET_CORE_KERNELS_DEVICE_SEGMENTS_H_
#define CUVET_CORE_KERNELS_DEVICE_SEGMENTS_H_

#include "core/kernels/device/row.h"
#include "core/kernels/device/tile.h"

namespace cuvet::kernels {

// A block has some consecutive segments. It fetches a window of the source that starts with the
// first of them, and groups of lanes reduce those that lie in it. Usually that is all of them; if
// not, the next window starts with the first that did not. The whole block shares a segment that is
// longer than a window.
template <typename R, typename Block>
class SegmentReduce {
 public:
  CUVET_DEVICE SegmentReduce(Block& block, const SegmentArguments& args)
      : block_(block),
        args_(args),
        first_((args.first_block + block.index()) * args.per_block),
        count_(Least<uint64_t>(args.per_block, args.dst.count - first_)) {}

  CUVET_DEVICE void Run() {
    if (args_.makes_stretches && !ClaimStretch()) return;
    CUVET_KEEP_ROLLED
    for (uint32_t next = 0; next < count_;) {
      const Bounds bounds = BoundsFrom(next);
      block_.Sync();
      if (bounds.end - bounds.begin > args_.window || !ReadsOffsets()) {
        ReduceLong(next++, bounds.begin, bounds.end);
      } else {
        const uint64_t wanted = Greatest(bounds.end, bounds.last) - bounds.begin;
        next = ReduceWindow(next, bounds.begin, Least<uint64_t>(wanted, args_.window));
      }
    }
  }

 private:
  using In = typename R::In;
  using Local = typename R::Local;
  using Total = typename R::Total;

  // In elements of the source.
  struct Bounds {
    uint64_t begin = 0;  // Of one segment.
    uint64_t end = 0;
    uint64_t last = 0;  // The end of the block's last segment.
  };

  // In bytes of the image.
  struct Window {
    int32_t begin;
    int32_t end;
  };

  // Calls `work` with an unsigned integer as wide as an offset.
  template <typename Work>
  CUVET_DEVICE void WithOffsetType(Work work) const {
    const cuvet_type type = args_.offsets.type;
    if (type == CUVET_INT32 || type == CUVET_UINT32) return work(uint32_t{});
    work(uint64_t{});
  }

  CUVET_DEVICE bool HasSignedOffsets() const { return args_.offsets.type <= CUVET_INT64; }

  // Clamped to the source. The planner shortens that to what an offset can hold.
  template <typename Unsigned>
  CUVET_DEVICE Unsigned Offset(uint64_t index) const {
    const auto offset = block_.template Load<Unsigned>(args_.offsets.At(index));
    if (HasSignedOffsets() && static_cast<std::make_signed_t<Unsigned>>(offset) < 0) return 0;
    return Least<Unsigned>(offset, args_.src.count);
  }

  // If not, a block has one segment: a stretch, or else an empty one.
  CUVET_DEVICE bool ReadsOffsets() const {
    return !args_.makes_stretches && args_.offsets.count != 0;
  }

  CUVET_DEVICE Bounds BoundsFrom(uint32_t segment) const {
    if (!ReadsOffsets()) return {first_ * args_.stretch, (first_ + 1) * args_.stretch};
    Bounds bounds;
    WithOffsetType([&]<typename T>(T) {
      const T begin = Offset<T>(first_ + segment);
      bounds = {begin, Greatest(begin, Offset<T>(first_ + segment + 1)),
                Offset<T>(first_ + count_)};
    });
    return bounds;
  }

  // Loads `count` elements of a vector from `first` on, and writes `change` of each to an array in
  // the image at `image`. A thread starts kInFlight loads before it waits for one.
  template <typename T, uint32_t kInFlight, typename Change>
  CUVET_DEVICE void LoadEach(uint32_t thread, const SegmentArguments::Vector& vector,
                             uint64_t first, uint32_t count, uint32_t image, Change change) const {
    constexpr uint32_t kBytes = sizeof(change(T{}));
    uint64_t address = vector.At(first + thread);
    image += thread * kBytes;
    CUVET_KEEP_ROLLED
    for (auto left = static_cast<int32_t>(count - thread); left > 0; left -= kInFlight * kThreads) {
      T values[kInFlight] = {};
      CUVET_UNROLL
      for (uint32_t i = 0; i < kInFlight; ++i, address += kThreads * vector.stride) {
        if (static_cast<int32_t>(i * kThreads) < left) values[i] = block_.template Load<T>(address);
      }
      CUVET_UNROLL
      for (uint32_t i = 0; i < kInFlight; ++i, image += kThreads * kBytes) {
        const auto changed = change(values[i]);
        if (static_cast<int32_t>(i * kThreads) < left) block_.SetImage(image, changed);
      }
    }
  }

  // The image holds a window, then one word on which the threads agree, then for each of the
  // block's offsets its place in the image.
  CUVET_DEVICE uint32_t AgreedAt() const { return args_.window_bytes; }
  CUVET_DEVICE uint32_t PlaceAt(uint32_t index) const {
    return args_.window_bytes + (1 + index) * sizeof(int32_t);
  }

  // Writes the places of the offsets from `next` on, for a window of `count` elements from `begin`.
  // An offset that is within the source but not the window is placed one element outside it.
  CUVET_DEVICE void PlaceOffsets(uint32_t thread, uint32_t next, uint64_t begin, uint32_t count,
                                 uint32_t origin) {
    WithOffsetType([&]<typename T>(T) {
      // With their top bit flipped, signed numbers compare as unsigned ones.
      const T flip = T{HasSignedOffsets()} << (8 * sizeof(T) - 1);
      const T least = static_cast<T>(begin - (begin != 0)) ^ flip;
      const T most = static_cast<T>(begin + count + (begin + count != args_.src.count)) ^ flip;
      constexpr uint32_t kBytes = sizeof(In);
      const uint32_t zero = origin - static_cast<uint32_t>(begin ^ flip) * kBytes;
      const auto place = [&](T offset) {
        return zero + static_cast<uint32_t>(Least(Greatest(offset ^ flip, least), most)) * kBytes;
      };
      LoadEach<T, 32 / sizeof(T)>(thread, args_.offsets, first_ + next, count_ + 1 - next,
                                  PlaceAt(next), place);
    });
  }

  // Records whether this block's stretch lies within one segment, and so is worth reducing. If the
  // offsets do not ascend the answer may be wrong, which costs only time.
  CUVET_DEVICE bool ClaimStretch() {
    const auto offset = [&](uint64_t index) {
      uint64_t value = 0;
      WithOffsetType([&]<typename T>(T) { value = Offset<T>(index); });
      return value;
    };
    const uint64_t begin = first_ * args_.stretch;
    uint64_t low = 0;  // Becomes the number of offsets up to `begin`.
    CUVET_KEEP_ROLLED
    for (uint64_t high = args_.offsets.count; low < high;) {
      const uint64_t middle = (low + high) / 2;
      const uint64_t found = offset(middle);
      if (found > begin && found < begin + args_.stretch) return Record(false);
      if (found > begin) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return Record(low != 0 && low != args_.offsets.count);
  }

  CUVET_DEVICE bool Record(bool is_claimed) {
    block_.Each([&](uint32_t thread) {
      if (thread == 0) block_.Store(args_.claims + first_, uint8_t{is_claimed});
    });
    return is_claimed;
  }

  // Starts to fetch `count` elements from `begin` on. Returns where the first lies in the image.
  CUVET_DEVICE uint32_t StartFetch(uint64_t begin, uint32_t count) {
    const uint64_t src = args_.src.At(begin);
    const uint32_t origin = src % kLineBytes;
    // Chunks may not reach past the end of the source. What is left goes by the element.
    const uint64_t last_chunk = args_.src.At(args_.src.count) & -uint64_t{kChunkBytes};
    const uint32_t in_chunks = args_.src.stride == sizeof(In) && src < last_chunk
                                   ? Least<uint64_t>(count, (last_chunk - src) / sizeof(In))
                                   : 0;
    block_.Each([&](uint32_t thread) {
      if (in_chunks != 0) FetchRun(block_, thread, src, in_chunks * sizeof(In));
      LoadEach<In, 4>(thread, args_.src, begin + in_chunks, count - in_chunks,
                      origin + in_chunks * sizeof(In), [](In value) { return value; });
    });
    return origin;
  }

  // The threads agree on the least value that any of them proposes, or else on `most`. A barrier
  // must lie between Suggest and Propose.
  CUVET_DEVICE void Suggest(uint32_t most) {
    block_.Each([&](uint32_t thread) {
      if (thread == 0) block_.SetImage(AgreedAt(), most);
    });
  }
  CUVET_DEVICE void Propose(uint32_t value) { block_.LowerInImage(AgreedAt(), value); }
  CUVET_DEVICE uint32_t Agree() {
    block_.Sync();
    return block_.template Image<uint32_t>(AgreedAt());
  }

  // Reduces the segments from `next` on that lie in the window. Returns the first that does not.
  CUVET_DEVICE uint32_t ReduceWindow(uint32_t next, uint64_t begin, uint32_t count) {
    const uint32_t origin = StartFetch(begin, count);
    block_.Each([&](uint32_t thread) { PlaceOffsets(thread, next, begin, count, origin); });
    Suggest(count_);
    block_.AwaitFetches();
    const Window window = {static_cast<int32_t>(origin),
                           static_cast<int32_t>(origin + count * sizeof(In))};
    if (args_.are_short) {
      block_.Each([&](uint32_t thread) { ReduceByThread(window, next + thread); });
    } else {
      ReduceByLanes(window, next);
    }
    return Agree();
  }

  // Finds a segment's place in the image. False if the segment must wait for another window.
  CUVET_DEVICE bool Find(const Window& window, uint32_t segment, int32_t& from, int32_t& to) {
    from = block_.template Image<int32_t>(PlaceAt(segment));
    to = block_.template Image<int32_t>(PlaceAt(segment + 1));
    return from >= window.begin && to <= window.end;
  }

  CUVET_DEVICE void ReduceByThread(const Window& window, uint32_t segment) {
    uint64_t dst = args_.dst.At(first_ + segment);
    CUVET_KEEP_ROLLED
    for (; segment < count_; segment += kThreads, dst += kThreads * args_.dst.stride) {
      int32_t from;
      int32_t to;
      if (!Find(window, segment, from, to)) return Propose(segment);
      Local local = R::template Empty<Local>();
      AddShortRow<R>(block_, local, from, to);
      R::Store(block_, dst, args_.dst.type, Convert<Total>(local));
    }
  }

  CUVET_DEVICE void ReduceByLanes(const Window& window, uint32_t next) {
    const uint32_t lanes = 1u << args_.lane_bits;
    typename Block::template Private<uint32_t> to_store;  // A segment, or count_ for none.
    CUVET_KEEP_ROLLED
    for (; next < count_; next += kThreads >> args_.lane_bits) {
      block_.Each([&](uint32_t thread) {
        const uint32_t segment = next + (thread >> args_.lane_bits);
        const uint32_t lane = thread & (lanes - 1);
        Local local = R::template Empty<Local>();
        int32_t from = 0;
        int32_t to = 0;
        const bool is_done = segment < count_ && Find(window, segment, from, to);
        if (is_done && from < to) AddRow<R>(block_, local, from, to, lane, lanes);
        if (!is_done && segment < count_ && lane == 0) Propose(segment);
        to_store[thread] = is_done && lane == 0 ? segment : count_;
        totals_[thread] = Convert<Total>(local);
      });
      CombineLanes<R>(block_, totals_, lanes);
      block_.Each([&](uint32_t thread) {
        if (to_store[thread] < count_) Store(to_store[thread], totals_[thread]);
      });
    }
  }

  CUVET_DEVICE void ReduceLong(uint32_t segment, uint64_t begin, uint64_t end) {
    // The stretches' results stand for the elements from `gap_begin` to `gap_end`.
    uint64_t gap_begin = end;
    uint64_t gap_end = end;
    if (!AddStretches(begin, end, gap_begin, gap_end)) {
      block_.Each([&](uint32_t thread) { totals_[thread] = R::template Empty<Total>(); });
    }
    CUVET_KEEP_ROLLED
    while (true) {
      if (begin == gap_begin) begin = gap_end;
      if (begin == end) break;
      const uint32_t count =
          Least<uint64_t>((begin < gap_begin ? gap_begin : end) - begin, args_.window);
      const uint32_t origin = StartFetch(begin, count);
      block_.AwaitFetches();
      block_.Each([&](uint32_t thread) {
        Local local = R::template Empty<Local>();
        AddRow<R>(block_, local, origin, origin + count * sizeof(In), thread, kThreads);
        R::Add(totals_[thread], local);
      });
      block_.Sync();
      begin += count;
    }
    block_.Each([&](uint32_t thread) { block_.SetImage(thread * sizeof(Total), totals_[thread]); });
    CombineRows<R>(block_, kThreads, 1);
    block_.Each([&](uint32_t thread) {
      if (thread == 0) Store(segment, block_.template Image<Total>(0));
    });
  }

  // Starts the totals from the stretches that lie in a segment, and gives the range that they
  // cover. False if there are none, or if one of them was not reduced.
  CUVET_DEVICE bool AddStretches(uint64_t begin, uint64_t end, uint64_t& gap_begin,
                                 uint64_t& gap_end) {
    if (args_.stretches.count == 0) return false;
    const uint64_t first = (begin + args_.stretch - 1) / args_.stretch;
    const uint64_t last = end / args_.stretch;
    if (first >= last) return false;
    Suggest(1);
    block_.Sync();
    block_.Each([&](uint32_t thread) {
      totals_[thread] = R::template Empty<Total>();
      CUVET_KEEP_ROLLED
      for (uint64_t at = first + thread; at < last; at += kThreads) {
        if (block_.template Load<uint8_t>(args_.claims + at) == 0) return Propose(0);
        R::Add(totals_[thread], block_.template Load<typename R::Partial>(args_.stretches.At(at)));
      }
    });
    if (Agree() == 0) return false;
    gap_begin = first * args_.stretch;
    gap_end = last * args_.stretch;
    return true;
  }

  CUVET_DEVICE void Store(uint32_t segment, Total total) {
    R::Store(block_, args_.dst.At(first_ + segment), args_.dst.type, total);
  }

  Block& block_;
  const SegmentArguments& args_;
  const uint64_t first_;  // Of this block's segments.
  const uint32_t count_;
  typename Block::template Private<Total> totals_;
};

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_DEVICE_SEGMENTS_H_
