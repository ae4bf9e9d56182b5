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
    block_.Each([&](uint32_t thread) { FetchOffsets(thread); });
    CUVET_KEEP_ROLLED
    for (uint32_t next = 0; next < count_;) {
      block_.Sync();
      const uint64_t begin = Bound(next);
      const uint64_t end = Greatest(begin, Bound(next + 1));
      if (end - begin > args_.window) {
        ReduceLong(next++, begin, end);
      } else {
        const uint64_t wanted = Greatest(end, Bound(count_)) - begin;
        next = ReduceWindow(next, begin, Least<uint64_t>(wanted, args_.window));
      }
    }
  }

 private:
  using In = typename R::In;
  using Local = typename R::Local;
  using Total = typename R::Total;

  struct Window {
    uint64_t begin;  // In elements of the source.
    uint32_t count;
    uint32_t origin;  // Where it starts in the image.
  };

  static constexpr uint32_t kInFlight = 4;  // The loads that a thread starts before it needs one.

  // Calls `work` with an unsigned integer as wide as an offset.
  template <typename Work>
  CUVET_DEVICE void WithOffsetType(Work work) const {
    const cuvet_type type = args_.offsets.type;
    if (type == CUVET_INT32 || type == CUVET_UINT32) return work(uint32_t{});
    work(uint64_t{});
  }

  template <typename Unsigned>
  CUVET_DEVICE uint64_t Clamped(Unsigned offset) const {
    const bool is_signed = args_.offsets.type <= CUVET_INT64;
    if (is_signed && static_cast<std::make_signed_t<Unsigned>>(offset) < 0) return 0;
    return Least<uint64_t>(offset, args_.src.count);
  }

  // Loads `count` elements of a vector from `first` on, and gives each to `put` with its number.
  template <typename T, typename Put>
  CUVET_DEVICE void LoadEach(uint32_t thread, const SegmentArguments::Vector& vector,
                             uint64_t first, uint32_t count, Put put) const {
    uint64_t address = vector.At(first + thread);
    CUVET_KEEP_ROLLED
    for (uint32_t at = thread; at < count; at += kInFlight * kThreads) {
      T values[kInFlight] = {};
      CUVET_UNROLL
      for (uint32_t i = 0; i < kInFlight; ++i, address += kThreads * vector.stride) {
        if (at + i * kThreads < count) values[i] = block_.template Load<T>(address);
      }
      CUVET_UNROLL
      for (uint32_t i = 0; i < kInFlight; ++i) {
        if (at + i * kThreads < count) put(at + i * kThreads, values[i]);
      }
    }
  }

  // The image holds a window, then one word on which the threads agree, then the block's offsets.
  CUVET_DEVICE uint32_t AgreedAt() const { return args_.window_bytes; }
  CUVET_DEVICE uint32_t BoundAt(uint32_t index) const {
    return args_.window_bytes + (1 + index) * sizeof(uint64_t);
  }
  CUVET_DEVICE uint64_t Bound(uint32_t index) const {
    return block_.template Image<uint64_t>(BoundAt(index));
  }

  CUVET_DEVICE void FetchOffsets(uint32_t thread) {
    if (args_.makes_stretches || args_.src.count == 0) {
      CUVET_KEEP_ROLLED
      for (uint32_t index = thread; index <= count_; index += kThreads) {
        block_.SetImage(BoundAt(index), (first_ + index) * args_.stretch);
      }
      return;
    }
    WithOffsetType([&]<typename T>(T) {
      LoadEach<T>(thread, args_.offsets, first_, count_ + 1, [&](uint32_t index, T offset) {
        block_.SetImage(BoundAt(index), Clamped(offset));
      });
    });
  }

  // Records whether this block's stretch lies within one segment, and so is worth reducing. If the
  // offsets do not ascend the answer may be wrong, which costs only time.
  CUVET_DEVICE bool ClaimStretch() {
    const auto offset = [&](uint64_t index) {
      uint64_t value = 0;
      WithOffsetType([&]<typename T>(T) {
        value = Clamped(block_.template Load<T>(args_.offsets.At(index)));
      });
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

  // Fetches `count` elements from `begin` on, and returns where the first lies in the image.
  CUVET_DEVICE uint32_t FetchWindow(uint64_t begin, uint32_t count) {
    const uint64_t src = args_.src.At(begin);
    const uint32_t origin = src % kLineBytes;
    // Chunks may not reach past the end of the source. What is left goes by the element.
    const uint64_t last_chunk = args_.src.At(args_.src.count) & -uint64_t{kChunkBytes};
    const uint32_t in_chunks = args_.src.stride == sizeof(In) && src < last_chunk
                                   ? Least<uint64_t>(count, (last_chunk - src) / sizeof(In))
                                   : 0;
    block_.Each([&](uint32_t thread) {
      if (in_chunks != 0) FetchRun(block_, thread, src, in_chunks * sizeof(In));
      LoadEach<In>(thread, args_.src, begin + in_chunks, count - in_chunks,
                   [&](uint32_t index, In value) {
                     block_.SetImage(origin + (in_chunks + index) * sizeof(In), value);
                   });
    });
    block_.AwaitFetches();
    return origin;
  }

  // The least value that any thread passes to Propose during `work`, or else `most`.
  template <typename Work>
  CUVET_DEVICE uint32_t LeastProposed(uint32_t most, Work work) {
    block_.Each([&](uint32_t thread) {
      if (thread == 0) block_.SetImage(AgreedAt(), most);
    });
    block_.Sync();
    work();
    block_.Sync();
    return block_.template Image<uint32_t>(AgreedAt());
  }
  CUVET_DEVICE void Propose(uint32_t value) { block_.LowerInImage(AgreedAt(), value); }

  // Reduces the segments from `next` on that lie in the window. Returns the first that does not.
  CUVET_DEVICE uint32_t ReduceWindow(uint32_t next, uint64_t begin, uint32_t count) {
    const Window window = {begin, count, FetchWindow(begin, count)};
    return LeastProposed(count_, [&] {
      if (args_.are_short) {
        block_.Each([&](uint32_t thread) { ReduceByThread(window, next + thread); });
      } else {
        ReduceByLanes(window, next);
      }
    });
  }

  // Calls `add` with a segment's place in the image, unless it is empty. False if the segment must
  // wait for another window.
  template <typename Add>
  CUVET_DEVICE bool AddIfInside(const Window& window, uint32_t segment, Add add) {
    const auto from = static_cast<int64_t>(Bound(segment) - window.begin);
    const auto to = static_cast<int64_t>(Bound(segment + 1) - window.begin);
    if (from >= to) return true;
    if (from < 0 || to > window.count) {
      Propose(segment);
      return false;
    }
    add(window.origin + from * sizeof(In), window.origin + to * sizeof(In));
    return true;
  }

  CUVET_DEVICE void ReduceByThread(const Window& window, uint32_t segment) {
    uint64_t dst = args_.dst.At(first_ + segment);
    CUVET_KEEP_ROLLED
    for (; segment < count_; segment += kThreads, dst += kThreads * args_.dst.stride) {
      Local local = R::template Empty<Local>();
      const auto add = [&](uint32_t from, uint32_t to) { AddShortRow<R>(block_, local, from, to); };
      if (!AddIfInside(window, segment, add)) return;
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
        const auto add = [&](uint32_t from, uint32_t to) {
          AddRow<R>(block_, local, from, to, lane, lanes);
        };
        const bool is_done = segment < count_ && AddIfInside(window, segment, add);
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
      const uint32_t origin = FetchWindow(begin, count);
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
    const uint32_t has_all = LeastProposed(1, [&] {
      block_.Each([&](uint32_t thread) {
        totals_[thread] = R::template Empty<Total>();
        CUVET_KEEP_ROLLED
        for (uint64_t at = first + thread; at < last; at += kThreads) {
          if (block_.template Load<uint8_t>(args_.claims + at) == 0) return Propose(0);
          R::Add(totals_[thread],
                 block_.template Load<typename R::Partial>(args_.stretches.At(at)));
        }
      });
    });
    if (has_all == 0) return false;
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
