#include "tests/fake_cuda/driver/channels.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

#include "tests/fake_cuda/driver/machine.h"

namespace fake_cuda::driver {

struct Semaphore {
  void* pool = nullptr;
  std::atomic<uint32_t>* counter = nullptr;
};

struct Channel {
  uint64_t unrelated[300] = {};
  uint64_t known_finished = 0;  // Lags behind, as a decoy.
  std::atomic<StreamState*> last_stream = nullptr;
  uint64_t pushes = 0;  // Grows as the number does, but is not what the counter follows.
  std::atomic<uint64_t> number = 0;
  Semaphore* semaphore = &own_semaphore;
  Semaphore own_semaphore;
  uint64_t last_used = 0;
  bool is_held = false;
};

struct ChannelTable {
  static constexpr int kChannels = 8;

  uint64_t flags = 0;
  Channel* channels[kChannels] = {};
  void* counters = nullptr;
  Channel storage[kChannels];
};

namespace {

constexpr size_t kCounterPageBytes = 4096;
// So that the counters wrap during most tests.
constexpr uint64_t kFirstNumber = UINT32_MAX - 20;

// The real counters are in a shared mapping of /dev/nvidiactl.
void* MapCounters() {
  const bool is_findable = GetMachine().counters != Machine::kNoCounters;
  const auto file =
      static_cast<int>(syscall(__NR_memfd_create, is_findable ? "nvidiactl" : "elsewhere", 1));
  const bool has_file = file >= 0 && ftruncate(file, kCounterPageBytes) == 0;
  void* page = mmap(nullptr, kCounterPageBytes, PROT_READ | PROT_WRITE,
                    has_file ? MAP_SHARED : MAP_SHARED | MAP_ANONYMOUS, has_file ? file : -1, 0);
  if (file >= 0) close(file);
  if (page == MAP_FAILED) std::abort();
  return page;
}

}  // namespace

ChannelTable* NewChannelTable() {
  void* memory = mmap(nullptr, sizeof(ChannelTable), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) std::abort();
  auto* table = new (memory) ChannelTable{.counters = MapCounters()};
  for (int i = 0; i < ChannelTable::kChannels; ++i) {
    Channel& channel = *(table->channels[i] = &table->storage[i]);
    channel.number = channel.known_finished = kFirstNumber - i;
    channel.semaphore->counter = new (static_cast<char*>(table->counters) + 64 * i)
        std::atomic<uint32_t>(static_cast<uint32_t>(channel.number));
  }
  return table;
}

void DeleteChannelTable(ChannelTable* table) {
  constexpr int kInPlace = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
  std::ignore = mmap(table->counters, kCounterPageBytes, PROT_NONE, kInPlace, -1, 0);
  std::ignore = mmap(table, sizeof(ChannelTable), PROT_NONE, kInPlace, -1, 0);
}

uint64_t IdOf(StreamState& stream) {
  static std::atomic<uint64_t> last_id = 0;
  if (stream.id == 0) stream.id = ++last_id;
  return stream.id;
}

void NumberWork(ChannelTable& table, StreamState& stream, bool starts, bool is_launch) {
  IdOf(stream);
  // A per-thread stream's channel may be of another context.
  if (std::ranges::count(table.channels, stream.channel) == 0 ||
      stream.channel->last_stream != &stream) {
    stream.channel = *std::ranges::min_element(table.channels, {}, &Channel::last_used);
  }
  Channel& channel = *stream.channel;
  channel.last_used = __builtin_ia32_rdtsc();
  channel.last_stream = &stream;
  if (is_launch && GetMachine().counters == Machine::kUnnumberedLaunches) return;
  ++channel.pushes;
  ++channel.number;
  if (is_launch && GetMachine().counters == Machine::kStuckCounters) return;
  if (starts && !channel.is_held)
    *channel.semaphore->counter = static_cast<uint32_t>(channel.number);
}

void HoldChannel(StreamState& stream) { stream.channel->is_held = true; }

void ReleaseChannels(ChannelTable& table) {
  for (Channel* channel : table.channels) {
    channel->known_finished = channel->number;
    if (channel->is_held) *channel->semaphore->counter = static_cast<uint32_t>(channel->number);
    channel->is_held = false;
  }
}

}  // namespace fake_cuda::driver
