// Reduces a row of contiguous elements in the image, which it reads by the chunk.
#ifndef CUVET_CORE_KERNELS_DEVICE_ROW_H_
#define CUVET_CORE_KERNELS_DEVICE_ROW_H_

#include "core/kernels/device/arithmetic.h"

namespace cuvet::kernels {

// Adds the bytes from `from` to `to`, which are some but not all of one chunk.
template <typename R, typename Block>
CUVET_DEVICE void AddPartOfChunk(Block& block, typename R::Local& local, uint32_t from,
                                 uint32_t to) {
  using In = typename R::In;
  if constexpr (R::kIsNarrow) {
    const uint32_t start = from & -kChunkBytes;
    Chunk chunk = block.template Image<Chunk>(start);
    CUVET_UNROLL
    for (int i = 0; i < 4; ++i) {
      const uint32_t mask = FirstBits(static_cast<int32_t>(8 * (to - start)) - 32 * i) &
                            ~FirstBits(static_cast<int32_t>(8 * (from - start)) - 32 * i);
      chunk.word[i] = R::Masked(chunk.word[i], mask, i);
    }
    R::AddChunk(local, chunk);
  } else {
    CUVET_UNROLL
    for (uint32_t on = 0; on < kChunkBytes - sizeof(In); on += sizeof(In)) {
      if (on == 0 || on < to - from) R::Add(local, block.template Image<In>(from + on));
    }
  }
}

// Adds one lane's share of the bytes from `begin` to `end`.
template <typename R, typename Block>
CUVET_DEVICE void AddRow(Block& block, typename R::Local& local, uint32_t begin, uint32_t end,
                         uint32_t lane, uint32_t lanes) {
  const uint32_t whole_begin = (begin + kChunkBytes - 1) & -kChunkBytes;
  const uint32_t whole_end = end & -kChunkBytes;
  CUVET_KEEP_ROLLED
  for (uint32_t at = whole_begin + lane * kChunkBytes; at < whole_end; at += lanes * kChunkBytes) {
    R::AddChunk(local, block.template Image<Chunk>(at));
  }
  if constexpr (R::kPerChunk > 1) {
    if ((begin | end) % kChunkBytes == 0) return;
    CUVET_KEEP_ROLLED
    for (uint32_t side = lane; side < 2; side += lanes) {
      const uint32_t from = side == 0 ? begin : Greatest(whole_begin, whole_end);
      const uint32_t to = side == 0 ? Least(whole_begin, end) : end;
      if (from < to) AddPartOfChunk<R>(block, local, from, to);
    }
  }
}

// Adds a whole row, which is empty if `end` is not past `begin`. For a few chunks, that takes fewer
// instructions than AddRow spends on the ends. It may read up to three words past the row.
template <typename R, typename Block>
CUVET_DEVICE void AddShortRow(Block& block, typename R::Local& local, int32_t begin, int32_t end) {
  if constexpr (R::kIsNarrow) {
    uint32_t at = begin & ~3;
    uint32_t low = block.template Image<uint32_t>(at);
    uint32_t words[2];
    const auto read_words = [&] {
      CUVET_UNROLL
      for (uint32_t& word : words) {
        const auto high = block.template Image<uint32_t>(at += 4);
        word = FunnelShift(low, high, 8 * begin);
        low = high;
      }
    };
    int32_t bits = 8 * (end - begin);
    CUVET_KEEP_ROLLED
    for (; bits > 64; bits -= 64) {
      read_words();
      R::AddWords(local, words);
    }
    read_words();
    R::AddWords(local, {R::Masked(words[0], FirstBits(bits), 0),
                        R::Masked(words[1], FirstBits(bits - 32), 0)});
  } else {
    using In = typename R::In;
    constexpr int32_t kBytes = sizeof(In);
    CUVET_KEEP_ROLLED
    for (; begin + kBytes < end; begin += 2 * kBytes) {
      R::AddTwo(local, block.template Image<In>(begin), block.template Image<In>(begin + kBytes));
    }
    if (begin < end) R::Add(local, block.template Image<In>(begin));
  }
}

// Gives each thread the total of its group of `lanes`, a power of two that is at most a warp.
template <typename R, typename Block, typename Totals>
CUVET_DEVICE void CombineLanes(Block& block, Totals& totals, uint32_t lanes) {
  using Total = typename R::Total;
  CUVET_KEEP_ROLLED
  for (uint32_t bit = lanes / 2; bit != 0; bit /= 2) {
    block.Exchange(totals, bit, [](Total a, Total b) { return Combine<R::kOp>(a, b); });
  }
}

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_DEVICE_ROW_H_
