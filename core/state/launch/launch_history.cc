#include "core/state/launch/launch_history.h"

#include <algorithm>
#include <array>
#include <bit>

namespace cuvet {
namespace {

// Every launch that CUDA accepts fits these field widths.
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

[[gnu::hot]] void LaunchHistory::Prepare(Call& call) const {
  const Kernel& kernel = *call.kernel;
  const auto* words = reinterpret_cast<const char*>(kernel.words.data());
  for (size_t at = 0; at < kernel.words.size() * sizeof(ArgumentWord); at += kCacheLineBytes) {
    __builtin_prefetch(words + at);
  }
  threads_.Mine().ring.WarmCache(kernel.words.size() + kernel.scalars.size() + kTrailerWords);
  const StackHash stack = traces_.HashStack(call.api, call.origin, HintOf(kernel), with_python_);
  call.stack_hash = stack.hash;
  call.stack_time = stack.time;
}

[[gnu::always_inline]] inline LaunchHistory::Trailer LaunchHistory::Thread::NextTrailer(
    const Call& call, TraceId trace, Position position) {
  if (stream != call.stream || context != call.context.id) [[unlikely]] {
    if (time != 0) streams.Advance(context, stream, time);
    stream = call.stream;
    context = call.context.id;
  }
  time = Now();
  return {.trace = trace,
          .context = context,
          .stream = stream,
          .time = time,
          .position = position,
          .duration = static_cast<uint32_t>(std::min<Ticks>(time - call.started, UINT32_MAX))};
}

[[gnu::hot]] void LaunchHistory::Add(const Call& call, const Launch& launch, Position position) {
  const Kernel& kernel = *call.kernel;
  TraceId trace = traces_.FindKnown({call.stack_hash, call.stack_time});
  if (trace == TraceId::kNone) [[unlikely]] {
    trace = traces_.Recognise(call.api, call.origin, HintOf(kernel), with_python_);
  }
  Thread& thread = threads_.Mine();
  Trailer trailer = thread.NextTrailer(call, trace, position);
  trailer.kernel = kernel.id;
  trailer.words = static_cast<uint8_t>(kernel.words.size());
  trailer.scalars = static_cast<uint8_t>(kernel.scalars.size());
  trailer.may_overlap_previous = launch.may_overlap_previous;
  trailer.grid_or_graph = std::bit_cast<uint64_t>(PackedGrid{
      launch.grid.x, static_cast<uint16_t>(launch.grid.y), static_cast<uint16_t>(launch.grid.z)});
  trailer.block_and_shared = std::bit_cast<uint64_t>(
      PackedBlock{launch.block.x, launch.block.y, launch.block.z, launch.shared_bytes});
  Ring::Writer writer(thread.ring);
  const Launch copy = launch;  // Which the compiler knows that the writes do not change.
  for (const ArgumentWord& word : kernel.words) writer.Put(word.ReadFrom(copy));
  for (const ArgumentWord& scalar : kernel.scalars) writer.Put(scalar.ReadScalarFrom(copy));
  writer.PutStruct(trailer);
}

[[gnu::hot]] void LaunchHistory::AddGraph(const Call& call, Position position) {
  const TraceId trace = traces_.Recognise(call.api, call.origin, 0, with_python_);
  Thread& thread = threads_.Mine();
  Trailer trailer = thread.NextTrailer(call, trace, position);
  trailer.is_graph = true;
  trailer.grid_or_graph = call.subject;
  Ring::Writer(thread.ring).PutStruct(trailer);
}

void LaunchHistory::Thread::Absorb(Thread& exiting) {
  const std::vector<uint64_t> snapshot = exiting.ring.Snapshot();
  for (const Record& record : RecordsIn(snapshot)) {
    Ring::Writer writer(ring);
    for (const uint64_t word : record.words) writer.Put(word);
  }
  streams.Absorb(exiting.streams);
  if (exiting.time != 0) streams.Advance(exiting.context, exiting.stream, exiting.time);
}

std::vector<LaunchHistory::Record> LaunchHistory::RecordsIn(std::span<const uint64_t> snapshot) {
  std::vector<Record> records;
  while (snapshot.size() >= kTrailerWords) {
    std::array<uint64_t, kTrailerWords> last = {};
    std::ranges::copy(snapshot.last(kTrailerWords), last.begin());
    const auto trailer = std::bit_cast<Trailer>(last);
    const size_t size = trailer.words + trailer.scalars + kTrailerWords;
    if (size > snapshot.size()) break;
    records.push_back({trailer, snapshot.last(size)});
    snapshot = snapshot.first(snapshot.size() - size);
  }
  std::ranges::reverse(records);
  return records;
}

PastLaunch LaunchHistory::Unpack(const Record& record) const {
  const Trailer& trailer = record.trailer;
  PastLaunch launch{{.trace = trailer.trace}};
  launch.stream = trailer.stream;
  launch.started = trailer.duration != UINT32_MAX ? trailer.time - trailer.duration : 0;
  launch.time = trailer.time;
  launch.position = trailer.position;
  launch.may_overlap_previous = trailer.may_overlap_previous;
  if (trailer.is_graph) {
    launch.graph = trailer.grid_or_graph;
    return launch;
  }
  const auto grid = std::bit_cast<PackedGrid>(trailer.grid_or_graph);
  const auto block = std::bit_cast<PackedBlock>(trailer.block_and_shared);
  launch.grid = {grid.x, grid.y, grid.z};
  launch.block = {static_cast<unsigned>(block.x), static_cast<unsigned>(block.y),
                  static_cast<unsigned>(block.z)};
  launch.shared_bytes = block.shared_bytes;
  launch.kernel = kernels_.FindById(trailer.kernel);
  if (launch.kernel->id == trailer.kernel) {
    const auto scalars = record.words.begin() + trailer.words;
    launch.words.assign(record.words.begin(), scalars);
    launch.scalars.assign(scalars, scalars + trailer.scalars);
  }
  return launch;
}

std::vector<PastLaunch> LaunchHistory::In(ContextId context) const {
  std::vector<std::vector<uint64_t>> snapshots;
  threads_.ForEach([&](Thread& thread) { snapshots.push_back(thread.ring.Snapshot()); });
  std::vector<PastLaunch> launches;
  for (const std::vector<uint64_t>& snapshot : snapshots) {
    for (const Record& record : RecordsIn(snapshot)) {
      if (record.trailer.context == context) launches.push_back(Unpack(record));
    }
  }
  std::ranges::sort(launches, {}, &PastLaunch::time);
  return launches;
}

void LaunchHistory::ForEachStream(ContextId context,
                                  absl::FunctionRef<void(StreamId, Ticks)> visit) const {
  threads_.ForEach([&](const Thread& thread) {
    thread.streams.ForEach([&](ContextId owner, StreamId stream, Ticks time) {
      if (owner == context) visit(stream, time);
    });
  });
}

Ticks LaunchHistory::CompleteSince() const {
  Ticks horizon = 0;
  threads_.ForEach([&](Thread& thread) {
    if (!thread.ring.has_wrapped()) return;
    const std::vector<uint64_t> snapshot = thread.ring.Snapshot();
    const std::vector<Record> records = RecordsIn(snapshot);
    horizon = std::max(horizon, records.empty() ? Now() : records.front().trailer.time);
  });
  return horizon;
}

bool LaunchHistory::empty() const {
  bool is_empty = true;
  threads_.ForEach([&](const Thread&) { is_empty = false; });
  return is_empty;
}

}  // namespace cuvet
