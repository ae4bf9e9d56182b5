#include "core/state/progress/driver_layout.h"

#include <algorithm>
#include <array>

#include "absl/cleanup/cleanup.h"

namespace cuvet {
namespace {

// How far into each structure its fields are looked for.
constexpr size_t kContextBytes = 512;
constexpr size_t kTableBytes = 1024;
constexpr size_t kStreamBytes = 2048;
constexpr size_t kChannelBytes = 64 << 10;
constexpr size_t kSemaphoreBytes = 128;

// A channel holds about a thousand launches.
constexpr uint32_t kMostUnstartedWork = 1 << 16;

using Words = std::vector<uint64_t>;

uint32_t OffsetOfWord(size_t index) { return static_cast<uint32_t>(index * sizeof(uint64_t)); }

std::vector<uint32_t> OffsetsOf(uint64_t value, const Words& words) {
  std::vector<uint32_t> offsets;
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i] == value) offsets.push_back(OffsetOfWord(i));
  }
  return offsets;
}

// Finds the DriverLayout by experiment: proposes offsets from what work on one stream changes, and
// takes the first set that holds for both streams.
class Calibration {
 public:
  Calibration(CUcontext context, std::array<CUstream, 2> streams, ProgressDriver& driver)
      : streams_(streams), driver_(driver) {
    for (const Address table : TryReadWords(reinterpret_cast<Address>(context), kContextBytes)) {
      tables_.push_back(TryReadWords(table, kTableBytes));
    }
  }

  std::optional<DriverLayout> Run() {
    for (const bool is_indirect : {true, false}) {
      layout_ = {.is_handle_indirect = is_indirect};
      if (FindId() && FindChannel()) return layout_;
    }
    return std::nullopt;
  }

 private:
  Address StructureOf(CUstream stream) const { return layout_.StructureOf(stream).value_or(0); }

  bool RunEmptyWork(CUstream stream, int count) {
    has_failed_ = has_failed_ || !driver_.EnqueueEmptyWork(stream, count);
    return !has_failed_;
  }
  bool Wait(CUstream stream) {
    has_failed_ = has_failed_ || !driver_.WaitBriefly(stream);
    return !has_failed_;
  }

  bool FindId() {
    const std::optional<uint64_t> first = driver_.IdOf(streams_[0]);
    const std::optional<uint64_t> second = driver_.IdOf(streams_[1]);
    if (!first || !second) return false;
    for (const uint32_t offset :
         OffsetsOf(*first, TryReadWords(StructureOf(streams_[0]), kStreamBytes))) {
      layout_.id_in_stream = offset;
      if (TryReadWord(StructureOf(streams_[1]) + offset) == second) return true;
    }
    return false;
  }

  // Tries each pointer that both the stream and one of the context's tables hold.
  bool FindChannel() {
    if (!RunEmptyWork(streams_[0], 1) || !Wait(streams_[0])) return false;
    const Words stream = TryReadWords(StructureOf(streams_[0]), kStreamBytes);
    for (size_t field = 0; field < stream.size(); ++field) {
      if (stream[field] < kPageBytes) continue;
      const auto table = std::ranges::find_if(tables_, [&](const Words& words) {
        return std::ranges::count(words, stream[field]) != 0;
      });
      if (table == tables_.end()) continue;
      layout_.channel_in_stream = OffsetOfWord(field);
      layout_.table_in_context = OffsetOfWord(table - tables_.begin());
      if (FindFieldsOf(stream[field])) return true;
    }
    return false;
  }

  bool FindFieldsOf(Address channel) {
    constexpr int kCount = 3;
    const Words before = TryReadWords(channel, kChannelBytes);
    if (before.empty() || !RunEmptyWork(streams_[0], kCount)) return false;
    // Read before the wait, so that a field that counts finished work has not caught up yet.
    const Words after = TryReadWords(channel, kChannelBytes);
    if (!Wait(streams_[0])) return false;
    const std::vector<uint32_t> back_pointers = OffsetsOf(StructureOf(streams_[0]), after);
    if (back_pointers.empty()) return false;
    layout_.stream_in_channel = back_pointers.front();
    for (size_t field = 0; field < std::min(before.size(), after.size()); ++field) {
      if (after[field] - before[field] != kCount) continue;
      layout_.number_in_channel = OffsetOfWord(field);
      if (FindCounterOf(channel, after)) return true;
    }
    return false;
  }

  bool FindCounterOf(Address channel, const Words& fields) {
    for (size_t field = 0; field < fields.size(); ++field) {
      const Words semaphore = TryReadWords(fields[field], kSemaphoreBytes);
      for (size_t inner = 0; inner < semaphore.size(); ++inner) {
        layout_.semaphore_in_channel = OffsetOfWord(field);
        layout_.counter_in_semaphore = OffsetOfWord(inner);
        if (mappings_.HasCounterAt(semaphore[inner]) && IsIdle(channel) && Holds(streams_[1], 2) &&
            Holds(streams_[0], 5)) {
          return true;
        }
      }
    }
    return false;
  }

  std::optional<uint64_t> NumberOf(Address channel) const {
    return TryReadWord(channel + layout_.number_in_channel);
  }

  bool IsIdle(Address channel) const {
    const std::optional<Address> counter = layout_.FindCounter(channel, mappings_);
    return counter &&
           ReadMapped<uint32_t>(*counter) == static_cast<uint32_t>(NumberOf(channel).value_or(0));
  }

  // Whether the layout foretells what `count` more pieces of work on the stream do.
  bool Holds(CUstream handle, int count) {
    if (!RunEmptyWork(handle, 1)) return false;
    const Address stream = StructureOf(handle);
    const Address channel = TryReadWord(stream + layout_.channel_in_stream).value_or(0);
    const uint64_t before = NumberOf(channel).value_or(0);
    if (!RunEmptyWork(handle, count)) return false;
    const bool has_advanced = NumberOf(channel) == before + count;
    return Wait(handle) && has_advanced &&
           TryReadWord(channel + layout_.stream_in_channel) == stream && IsIdle(channel);
  }

  const std::array<CUstream, 2> streams_;
  ProgressDriver& driver_;
  const SharedMappings mappings_;
  std::vector<Words> tables_;  // What each of the context's first words points to.
  DriverLayout layout_;
  bool has_failed_ = false;  // The driver refused work, or is too busy to run it.
};

}  // namespace

std::optional<DriverLayout> DriverLayout::Calibrate(CUcontext context, ProgressDriver& driver) {
  const std::array<CUstream, 2> streams = {driver.CreateStream(), driver.CreateStream()};
  const absl::Cleanup destroy = [&] {
    for (const CUstream stream : streams) {
      if (stream != nullptr) driver.DestroyStream(stream);
    }
  };
  if (streams[0] == nullptr || streams[1] == nullptr) return std::nullopt;
  return Calibration(context, streams, driver).Run();
}

std::optional<Address> DriverLayout::StructureOf(CUstream handle) const {
  const auto address = reinterpret_cast<Address>(handle);
  return is_handle_indirect ? TryReadWord(address) : address;
}

std::optional<Address> DriverLayout::FindStream(CUstream handle, ProgressDriver& driver) const {
  const std::optional<uint64_t> id = driver.IdOf(handle);
  const auto is_it = [&](std::optional<Address> stream) {
    return id && stream && TryReadWord(*stream + id_in_stream) == id;
  };
  if (handle != nullptr && handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD) {
    const std::optional<Address> stream = StructureOf(handle);
    return is_it(stream) ? stream : std::nullopt;
  }
  for (const Address channel : ReadTable(handle, driver)) {
    const std::optional<Address> stream = TryReadWord(channel + stream_in_channel);
    if (is_it(stream) && TryReadWord(*stream + channel_in_stream) == channel) return stream;
  }
  return std::nullopt;
}

std::vector<Address> DriverLayout::ReadTable(CUstream handle, ProgressDriver& driver) const {
  const auto context = reinterpret_cast<Address>(driver.ContextOf(handle));
  Words table = TryReadWords(TryReadWord(context + table_in_context).value_or(0), kTableBytes);
  std::erase_if(table, [](Address word) { return word < kPageBytes; });
  return table;
}

std::optional<Address> DriverLayout::FindCounter(Address channel,
                                                 const SharedMappings& mappings) const {
  const Address semaphore = TryReadWord(channel + semaphore_in_channel).value_or(0);
  const Address counter = TryReadWord(semaphore + counter_in_semaphore).value_or(0);
  if (!mappings.HasCounterAt(counter) || !TryReadWord(channel + stream_in_channel)) {
    return std::nullopt;
  }
  const uint32_t started = ReadMapped<uint32_t>(counter);
  const std::optional<uint64_t> number = TryReadWord(channel + number_in_channel);
  return number && static_cast<uint32_t>(*number) - started <= kMostUnstartedWork
             ? std::optional(counter)
             : std::nullopt;
}

}  // namespace cuvet
