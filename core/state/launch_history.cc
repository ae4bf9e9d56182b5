#include "core/state/launch_history.h"

#include <algorithm>
#include <cstring>

#include "absl/container/flat_hash_map.h"
#include "core/base/thread_cache.h"

namespace cuvet {

void LaunchHistory::AddLaunch(const Call& call, const Kernel& kernel, const Launch& launch) {
  Add(call, &kernel, &launch);
}

void LaunchHistory::Add(const Call& call, const Kernel* kernel, const Launch* launch) {
  // Outside the lock, since an unseen frame sends the unwinder to the loader.
  Address pcs[kMaxDepth];
  const size_t depth = unwinder_.Unwind(call.origin, pcs);
  Ring& ring = rings_.Mine();

  const ReadLock lock(mutex_);
  if (ring.end + kLargestRecord > kRingWords) ring.previous_end = std::exchange(ring.end, 0);
  Address* out = std::copy_n(pcs, depth, ring.words + ring.end);
  if (kernel != nullptr) {
    for (const ArgumentWord& word : kernel->words) *out++ = word.ReadFrom(*launch);
  }
  const Trailer trailer = {kernel,
                           call.api.data(),
                           Now(),
                           call.stream,
                           call.context.id,
                           static_cast<uint8_t>(call.api.size()),
                           static_cast<uint8_t>(depth),
                           static_cast<uint8_t>(kernel != nullptr ? kernel->words.size() : 0)};
  std::memcpy(out, &trailer, sizeof(trailer));
  ring.end = out + kTrailerWords - ring.words;
}

void LaunchHistory::AddCompletion(ContextId context, StreamId stream, Ticks time) {
  const Address key = static_cast<Address>(stream) ^ (static_cast<Address>(context) << 32);
  Completion& slot = completions_.Mine().latest[SlotOf<Completions::kSlots>(key)];
  const ReadLock lock(mutex_);
  slot = {context, stream, time};
}

std::vector<PastLaunch> LaunchHistory::In(ContextId context) const {
  const WriteLock lock(mutex_);
  absl::flat_hash_map<StreamId, Ticks> finished;
  completions_.ForEach([&](const Completions& completions) {
    for (const Completion& completion : completions.latest) {
      if (completion.context != context) continue;
      Ticks& time = finished[completion.stream];
      time = std::max(time, completion.time);
    }
  });
  const Ticks all_finished = finished[StreamId::kNone];

  std::vector<PastLaunch> launches;
  const auto read_back = [&](const Address* begin, const Address* end) {
    while (end - begin >= static_cast<ptrdiff_t>(kTrailerWords)) {
      Trailer trailer;
      std::memcpy(&trailer, end -= kTrailerWords, sizeof(trailer));
      if (end - begin < trailer.depth + trailer.word_count) break;
      const Address* words = end - trailer.word_count;
      const Address* pcs = words - trailer.depth;
      if (trailer.context == context) {
        launches.push_back({trailer.kernel,
                            trailer.time,
                            trailer.time <= std::max(all_finished, finished[trailer.stream]),
                            {{trailer.api, trailer.api_size}, {pcs, words}},
                            {words, end}});
      }
      end = pcs;
    }
  };
  rings_.ForEach([&](const Ring& ring) {
    read_back(ring.words, ring.words + ring.end);
    read_back(ring.words + ring.end, ring.words + ring.previous_end);
  });
  std::ranges::sort(launches, {}, &PastLaunch::time);
  return launches;
}

}  // namespace cuvet
