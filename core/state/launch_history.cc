#include "core/state/launch_history.h"

#include <algorithm>
#include <bit>
#include <span>

#include "absl/container/flat_hash_map.h"
#include "core/base/thread_cache.h"

namespace cuvet {
namespace {

struct ContextAndSizes {
  ContextId context;
  uint16_t api_size;
  uint8_t depth;
  uint8_t word_count;
};

}  // namespace

[[gnu::hot]] void LaunchHistory::Add(const Call& call, const Launch* launch) {
  const auto kernel = reinterpret_cast<Address>(call.kernel);
  const std::span<const Address> pcs = unwinder_.Recognise(call.origin, kernel);
  const auto words =
      launch != nullptr ? std::span(call.kernel->words) : std::span<const ArgumentWord>();
  Ring& ring = rings_.Mine();
  uint64_t written = ring.written.load(std::memory_order_relaxed);
  const auto put = [&](uint64_t word) {
    std::atomic_ref(ring.words[written++ % kRingWords]).store(word, std::memory_order_release);
  };
  for (const Address pc : pcs) put(pc);
  for (const ArgumentWord& word : words) put(word.ReadFrom(*launch));
  put(kernel);
  put(reinterpret_cast<Address>(call.api.data()));
  put(Now());
  put(static_cast<uint64_t>(call.stream));
  put(std::bit_cast<uint64_t>(
      ContextAndSizes{call.context.id, static_cast<uint16_t>(call.api.size()),
                      static_cast<uint8_t>(pcs.size()), static_cast<uint8_t>(words.size())}));
  ring.written.store(written, std::memory_order_release);
}

void LaunchHistory::AddCompletion(ContextId context, StreamId stream, Ticks time) {
  const Address key = static_cast<Address>(stream) ^ (static_cast<Address>(context) << 32);
  Completion& slot = completions_.Mine().latest[SlotOf<Completions::kSlots>(key)];
  slot.time.store(0, std::memory_order_release);
  slot.context.store(context, std::memory_order_release);
  slot.stream.store(stream, std::memory_order_release);
  slot.time.store(time, std::memory_order_release);
}

std::vector<uint64_t> LaunchHistory::Ring::Snapshot() {
  const uint64_t end = written.load();
  std::vector<uint64_t> copy(std::min<uint64_t>(end, kRingWords));
  const uint64_t begin = end - copy.size();
  for (size_t i = 0; i < copy.size(); ++i)
    copy[i] = std::atomic_ref(words[(begin + i) % kRingWords]).load();
  const uint64_t intact =
      std::max<uint64_t>(written.load() + kLargestRecord, kRingWords) - kRingWords;
  copy.erase(copy.begin(),
             copy.begin() + static_cast<ptrdiff_t>(std::clamp(intact, begin, end) - begin));
  return copy;
}

std::vector<PastLaunch> LaunchHistory::In(ContextId context) const {
  absl::flat_hash_map<StreamId, Ticks> finished;
  completions_.ForEach([&](const Completions& completions) {
    for (const Completion& completion : completions.latest) {
      const Ticks time = completion.time;
      const StreamId stream = completion.stream;
      if (completion.context != context || completion.time != time) continue;
      finished[stream] = std::max(finished[stream], time);
    }
  });
  const Ticks all_finished = finished[StreamId::kNone];

  std::vector<PastLaunch> launches;
  rings_.ForEach([&](Ring& ring) {
    const std::vector<uint64_t> snapshot = ring.Snapshot();
    std::span<const uint64_t> rest = snapshot;
    const auto take = [&](size_t count) {
      const auto taken = rest.last(count);
      rest = rest.first(rest.size() - count);
      return taken;
    };
    while (rest.size() >= kTrailerWords) {
      const auto trailer = take(kTrailerWords);
      const auto sizes = std::bit_cast<ContextAndSizes>(trailer[kContextAndSizes]);
      if (rest.size() < size_t{sizes.depth} + sizes.word_count) break;
      const auto words = take(sizes.word_count);
      const auto pcs = take(sizes.depth);
      if (sizes.context != context) continue;
      launches.push_back(
          {reinterpret_cast<const Kernel*>(trailer[kKernel]),
           trailer[kTime],
           trailer[kTime] <= std::max(all_finished, finished[StreamId{trailer[kStream]}]),
           {{reinterpret_cast<const char*>(trailer[kApi]), sizes.api_size},
            {pcs.begin(), pcs.end()}},
           {words.begin(), words.end()}});
    }
  });
  std::ranges::sort(launches, {}, &PastLaunch::time);
  return launches;
}

}  // namespace cuvet
