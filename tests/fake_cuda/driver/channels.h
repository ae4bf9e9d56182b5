// The undocumented structures through which the real driver numbers work, at offsets of the fake's
// own. A stream keeps its channel until another stream uses it. Callers hold the lock.

#ifndef TESTS_FAKE_CUDA_DRIVER_CHANNELS_H_
#define TESTS_FAKE_CUDA_DRIVER_CHANNELS_H_

#include <cstdint>

namespace fake_cuda::driver {

struct Channel;
struct ChannelTable;

struct StreamState {
  uint64_t flags = 0;
  uint64_t id = 0;  // Zero until it is first needed.
  Channel* channel = nullptr;
};

// Its addresses stay inaccessible once it is deleted, so that a stale read crashes.
ChannelTable* NewChannelTable();
void DeleteChannelTable(ChannelTable* table);

uint64_t IdOf(StreamState& stream);

// Gives the stream's next piece of work a number, and counts it as started if `starts` and the
// channel is not held up.
void NumberWork(ChannelTable& table, StreamState& stream, bool starts, bool is_launch);

// Keeps later work on the stream's channel from starting until ReleaseChannels.
void HoldChannel(StreamState& stream);
void ReleaseChannels(ChannelTable& table);

}  // namespace fake_cuda::driver

#endif  // TESTS_FAKE_CUDA_DRIVER_CHANNELS_H_
