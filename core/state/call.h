#ifndef CUVET_CORE_STATE_CALL_H_
#define CUVET_CORE_STATE_CALL_H_

#include <string>
#include <string_view>

#include "core/state/driver.h"
#include "core/state/kernel.h"

namespace cuvet {

// A launch's place on a counter that the GPU advances, and that the host can read even after a
// fault.
struct Position {
  uint32_t counter_id = 0;  // Zero if the launch has no position.
  // The launch has one of the numbers above `before`, up to and including `after`.
  uint32_t before = 0;
  uint32_t after = 0;
};

enum class Level : uint8_t { kDriver, kRuntime };

// The circumstances of one operation, from the program's call to its return.
struct Call {
  // From the wrapper. A driver call made by a runtime call takes that one's name and origin.
  std::string_view api;
  Frame origin;
  Call* outer = nullptr;
  Level level = Level::kDriver;
  bool per_thread_default_stream = false;

  // From the state, before the call is checked.
  bool is_driver_running = false;
  bool has_destroyed_handle = false;
  bool capturing = false;
  bool follows_refused_work = false;  // In a capture.
  Context context;                    // The stream's, or else the current one.
  StreamId stream = StreamId::kNone;
  const Kernel* kernel = nullptr;  // Of a launch.
  uint64_t subject = 0;            // The id of what is to be freed or destroyed.
  Ticks started = 0;
  uint32_t slice_rows = 0;     // Of cudaMalloc3D, whose driver call has only the rows in all.
  bool keeps_context = false;  // Of a cuCtxDetach that only gives back a reference.

  // From the dispatcher.
  Position position;  // Of a launch that has been made.
  bool has_paused_tracker = false;
  bool is_counted = false;
  bool has_error = false;  // One mistake gives one finding, however many levels see it.
  bool has_finding = false;
  bool has_met_fault = false;
  Status blocked_with = 0;
  Status status = 0;  // Zero until CUDA has refused the call.

  // Of a runtime call under repair.
  bool is_being_repaired = false;     // Its driver calls are repaired too, under its one finding.
  bool has_withheld_finding = false;  // That finding waits for the outcome.
  bool wants_default_kind = false;
  bool has_default_kind = false;  // A wrapper, unlike CUPTI, can oblige.
  bool was_carried_out = false;   // By cuvet, in place of a driver call.

  std::string driver_log;

  bool failed() const { return status != 0; }
  Call& outermost() { return outer != nullptr ? *outer : *this; }
};

// The call's stream, as a function without a per-thread suffix must be told it.
inline CUstream StreamOf(const Operation& operation, const Call& call) {
  const CUstream stream = operation.stream.value_or(nullptr);
  return stream == nullptr && call.per_thread_default_stream ? CU_STREAM_PER_THREAD : stream;
}

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_CALL_H_
