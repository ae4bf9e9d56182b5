#include "shim/libraries/nccl.h"

#include <algorithm>

namespace cuvet::translate::nccl {

void Describe(Translation& t, const Collective& collective, Array sendbuff, Array recvbuff,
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

}  // namespace cuvet::translate::nccl
