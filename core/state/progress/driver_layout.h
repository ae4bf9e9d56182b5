// The driver sends each stream's work down one of a few hardware queues, called channels, and
// numbers the work on each. As the GPU starts a piece of work, it stores that number in a counter
// in host memory. None of this is documented, so it is found by experiment in each process.
#ifndef CUVET_CORE_STATE_PROGRESS_DRIVER_LAYOUT_H_
#define CUVET_CORE_STATE_PROGRESS_DRIVER_LAYOUT_H_

#include <optional>
#include <vector>

#include "core/state/progress/driver_memory.h"
#include "core/state/progress/progress_driver.h"

namespace cuvet {

// The offsets, in bytes, of the few fields that cuvet reads in the driver's structures.
//
//   stream handle ─► stream ◄──► channel ─► semaphore ─► counter
//                                  ▲
//   context handle ─► table ───────┘
struct DriverLayout {
  // Runs a little empty work on streams of its own in `context`, which must be current, and looks
  // for the fields that follow it. Empty if none do.
  static std::optional<DriverLayout> Calibrate(CUcontext context, ProgressDriver& driver);

  // The methods below are safe on any input, and return empty if memory does not fit the layout.

  // The driver's structure for a stream that the program created. The result is not validated.
  std::optional<Address> StructureOf(CUstream handle) const;
  // The driver's structure for any stream. A default stream is found through its channel, so it
  // must be the last stream to have used that channel.
  std::optional<Address> FindStream(CUstream handle, ProgressDriver& driver) const;
  // The pointers in the table of the stream's context, among which are its channels.
  std::vector<Address> ReadTable(CUstream handle, ProgressDriver& driver) const;
  std::optional<Address> FindCounter(Address channel, const SharedMappings& mappings) const;

  bool is_handle_indirect = false;  // Whether a handle points to a pointer to the stream.
  uint32_t id_in_stream = 0;        // What cuStreamGetId returns.
  uint32_t channel_in_stream = 0;
  uint32_t table_in_context = 0;
  uint32_t stream_in_channel = 0;  // The last stream to have enqueued work there.
  uint32_t number_in_channel = 0;  // The number of the latest work that was enqueued.
  uint32_t semaphore_in_channel = 0;
  uint32_t counter_in_semaphore = 0;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_PROGRESS_DRIVER_LAYOUT_H_
