#include "core/state/launch_history.h"

#include <algorithm>
#include <cstring>
#include <span>

namespace cuvet {
namespace {

// CUDA accepts no launch that does not fit these.
struct PackedGrid {
  uint32_t x;
  uint16_t y;
  uint16_t z;
};
struct PackedBlock {
  uint64_t x : 12;
  uint64_t y : 12;
  uint64_t z : 8;
  uint64_t shared_bytes : 32;
};

}  // namespace

[[gnu::hot]] void LaunchHistory::Anticipate(const Call& call) const {
  const Kernel& kernel = *call.kernel;
  traces_.Anticipate(call.origin, reinterpret_cast<Address>(&kernel));
  const auto* words = reinterpret_cast<const char*>(kernel.words.data());
  for (size_t at = 0; at < kernel.words.size() * sizeof(ArgumentWord); at += kCacheLineBytes) {
    __builtin_prefetch(words + at);
  }
  threads_.Mine().ring.Anticipate(kernel.words.size() + kernel.scalars.size() + kTrailerWords);
}

[[gnu::hot]] void LaunchHistory::Add(const Call& call, const Launch& launch) {
  const Kernel& kernel = *call.kernel;
  const TraceId trace =
      traces_.Recognise(call.api, call.origin, reinterpret_cast<Address>(&kernel), with_python_);
  Thread& thread = threads_.Mine();
  const Ticks now = Now();
  thread.latest.store(now, std::memory_order_relaxed);
  const uint64_t kernels = thread.kernels.load(std::memory_order_relaxed);
  if (thread.context.load(std::memory_order_relaxed) != call.context.id) [[unlikely]] {
    thread.context.store(kernels == 0 ? call.context.id : ContextId::kNone,
                         std::memory_order_relaxed);
  }
  thread.kernels.store(kernels + 1, std::memory_order_relaxed);
  Ring::Writer writer(thread.ring);
  for (const ArgumentWord& word : kernel.words) writer.Put(word.ReadFrom(launch));
  for (const ArgumentWord& scalar : kernel.scalars) writer.Put(scalar.ReadScalarFrom(launch));
  const PackedGrid grid = {launch.grid.x, static_cast<uint16_t>(launch.grid.y),
                           static_cast<uint16_t>(launch.grid.z)};
  const PackedBlock block = {launch.block.x, launch.block.y, launch.block.z, launch.shared_bytes};
  writer.PutStruct(Trailer{&kernel, now, call.stream, trace, call.context.id,
                           std::bit_cast<uint64_t>(grid), std::bit_cast<uint64_t>(block),
                           kernels + 1});
}

[[gnu::hot]] void LaunchHistory::AddGraph(const Call& call) {
  const TraceId trace = traces_.Recognise(call.api, call.origin, 0, with_python_);
  Thread& thread = threads_.Mine();
  const Ticks now = Now();
  thread.latest.store(now, std::memory_order_relaxed);
  Ring::Writer(thread.ring)
      .PutStruct(Trailer{nullptr, now, call.stream, trace, call.context.id, call.subject, 0, 0});
}

void LaunchHistory::AddOtherWork() {
  std::atomic<uint64_t>& count = threads_.Mine().other_work;
  count.store(count.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

// Newest first.
std::vector<PastLaunch> LaunchHistory::Read(Thread& thread, ContextId context) {
  const std::vector<uint64_t> snapshot = thread.ring.Snapshot();
  const bool is_numbered = thread.context == context;
  std::span<const uint64_t> rest = snapshot;
  const auto take = [&](size_t count) {
    const auto taken = rest.last(count);
    rest = rest.first(rest.size() - count);
    return std::vector(taken.begin(), taken.end());
  };
  std::vector<PastLaunch> launches;
  while (rest.size() >= kTrailerWords) {
    Trailer trailer = {};
    std::memcpy(&trailer, take(kTrailerWords).data(), sizeof(trailer));
    PastLaunch launch{{.kernel = trailer.kernel, .trace = trailer.trace}};
    launch.stream = trailer.stream;
    launch.time = trailer.time;
    if (const Kernel* kernel = trailer.kernel) {
      if (rest.size() < kernel->words.size() + kernel->scalars.size()) break;
      launch.scalars = take(kernel->scalars.size());
      launch.words = take(kernel->words.size());
      const auto grid = std::bit_cast<PackedGrid>(trailer.grid_or_graph);
      const auto block = std::bit_cast<PackedBlock>(trailer.block_and_shared);
      launch.grid = {grid.x, grid.y, grid.z};
      launch.block = {static_cast<unsigned>(block.x), static_cast<unsigned>(block.y),
                      static_cast<unsigned>(block.z)};
      launch.shared_bytes = block.shared_bytes;
      if (is_numbered) launch.number = trailer.number;
    } else {
      launch.graph = trailer.grid_or_graph;
    }
    if (trailer.context == context) launches.push_back(std::move(launch));
  }
  return launches;
}

std::vector<PastLaunch> LaunchHistory::In(ContextId context) const {
  std::vector<PastLaunch> launches;
  int launchers = 0;
  threads_.ForEach([&](Thread& thread) {
    const ContextId used = thread.context;
    if (thread.kernels != 0 && (used == context || used == ContextId::kNone)) ++launchers;
    std::ranges::move(Read(thread, context), std::back_inserter(launches));
  });
  if (launchers > 1) {
    for (PastLaunch& launch : launches) launch.number = 0;
  }
  std::ranges::sort(launches, {}, &PastLaunch::time);
  return launches;
}

uint64_t LaunchHistory::OtherWorkCount() const {
  uint64_t count = 0;
  threads_.ForEach([&](const Thread& thread) { count += thread.other_work; });
  return count;
}

Ticks LaunchHistory::LatestLaunch() const {
  Ticks latest = 0;
  threads_.ForEach([&](const Thread& thread) {
    latest = std::max(latest, thread.latest.load(std::memory_order_relaxed));
  });
  return latest;
}

}  // namespace cuvet
