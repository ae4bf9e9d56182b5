#ifndef CUVET_SHIM_LIBRARIES_NCCL_H_
#define CUVET_SHIM_LIBRARIES_NCCL_H_

// Translators for NCCL.

#include <algorithm>
#include <tuple>

#include "shim/libraries/array.h"
#include "shim/libraries/library_hook.h"

namespace cuvet::translate::nccl {

// Whether a collective uses a buffer, and how large that is.
enum class Size : uint8_t { kNone, kCount, kCountPerRank, kCountAtRoot, kCountPerRankAtRoot };

struct Collective {
  Size send;
  Size receive;
  const char* count_name = "count";
};

inline constexpr Collective kAllReduce = {Size::kCount, Size::kCount};
inline constexpr Collective kAllGather = {Size::kCount, Size::kCountPerRank, "sendcount"};
inline constexpr Collective kReduceScatter = {Size::kCountPerRank, Size::kCount, "recvcount"};
inline constexpr Collective kAllToAll = {Size::kCountPerRank, Size::kCountPerRank};
inline constexpr Collective kBroadcast = {Size::kCountAtRoot, Size::kCount};
inline constexpr Collective kReduce = {Size::kCount, Size::kCountAtRoot};
inline constexpr Collective kGather = {Size::kCount, Size::kCountPerRankAtRoot};
inline constexpr Collective kScatter = {Size::kCountPerRankAtRoot, Size::kCount};
inline constexpr Collective kSend = {Size::kCount, Size::kNone};
inline constexpr Collective kReceive = {Size::kNone, Size::kCount};

inline void Describe(Translation& t, const Collective& collective, Array sendbuff, Array recvbuff,
                     size_t count, int type, int root, void* comm, cudaStream_t stream) {
  // By ncclDataType_t.
  constexpr int kBits[] = {8, 8, 32, 32, 64, 64, 16, 32, 64, 16, 8, 8};
  t.out.stream = stream;
  t.out.group = LibraryCall::Group::kMayJoin;
  if (comm == nullptr || static_cast<size_t>(type) >= std::size(kBits) || count > INT64_MAX >> 24)
    return;
  const auto ask = [&](auto* get) {
    int answer = -1;
    return get != nullptr && get(comm, &answer) == 0 ? answer : -1;
  };
  const auto add = [&](const char* name, Array buffer, Size size, LibraryOperand::Use use) {
    if (size == Size::kNone || (size >= Size::kCountAtRoot && ask(t.library.get_rank) != root))
      return;
    const bool is_per_rank = size == Size::kCountPerRank || size == Size::kCountPerRankAtRoot;
    const int64_t ranks = is_per_rank ? std::max(ask(t.library.get_rank_count), 1) : 1;
    t.out.operands.Add({.name = name,
                        .address = buffer.address,
                        .element_bits = kBits[type],
                        .use = use,
                        .length = static_cast<int64_t>(count) * ranks,
                        .length_name = collective.count_name,
                        .length_factor = ranks});
  };
  add("sendbuff", sendbuff, collective.send, LibraryOperand::Use::kReads);
  // A broadcast in place leaves the root's buffer as it is.
  const bool is_unchanged = &collective == &kBroadcast && sendbuff.address == recvbuff.address &&
                            t.out.operands.begin() != t.out.operands.end();
  if (!is_unchanged) add("recvbuff", recvbuff, collective.receive, LibraryOperand::Use::kWrites);
}

// After the type come an operator, a root, both or neither. Only the last of those can be the root.
template <const Collective& kCollective>
inline constexpr auto TwoBuffers =
    [](Translation& t, Array sendbuff, Array recvbuff, size_t count, int type, auto... rest) {
      const std::tuple last(0, rest...);
      Describe(t, kCollective, sendbuff, recvbuff, count, type, std::get<sizeof...(rest) - 2>(last),
               std::get<void*>(last), std::get<cudaStream_t>(last));
    };

template <const Collective& kCollective>
inline constexpr auto OneBuffer = [](Translation& t, Array buff, size_t count, int type, int rank,
                                     void* comm, cudaStream_t stream) {
  Describe(t, kCollective, buff, buff, count, type, rank, comm, stream);
};

inline void StartGroup(Translation& t) { t.out.group = LibraryCall::Group::kStarts; }
inline void EndGroup(Translation& t) { t.out.group = LibraryCall::Group::kEnds; }

}  // namespace cuvet::translate::nccl

#endif  // CUVET_SHIM_LIBRARIES_NCCL_H_
