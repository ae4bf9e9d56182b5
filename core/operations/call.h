#ifndef CUVET_CORE_OPERATIONS_CALL_H_
#define CUVET_CORE_OPERATIONS_CALL_H_

#include <optional>
#include <string>
#include <string_view>

#include "core/operations/operations.h"
#include "core/operations/status.h"
#include "core/options/rule.h"

namespace cuvet {

struct Kernel;

// A launch's place on a counter that the GPU advances, and that the host can read even after a
// fault.
struct Position {
  uint32_t counter_id = 0;  // Zero if the launch has no position.
  // The launch's number on the counter is in the range (before, after].
  uint32_t before = 0;
  uint32_t after = 0;
};

enum class Level : uint8_t { kDriver, kRuntime };

// A status to return instead of calling CUDA. Empty if the real call is to be made.
// It is one word because a copy of std::optional<Status> stalls the processor on each launch.
class Answer {
 public:
  Answer(std::nullopt_t = std::nullopt) {}
  Answer(Status status) : status_(status) {}

  explicit operator bool() const { return status_ != kNone; }
  Status operator*() const { return status_; }
  bool operator==(const Answer&) const = default;

 private:
  static constexpr Status kNone = -1;

  Status status_ = kNone;
};

struct LibraryCall;

// What is known about one API call besides its operation, from its entry to its return.
struct Call {
  // The call's worst finding so far. A mistake that both runtime and driver see is reported once.
  enum class Reported : uint8_t { kNothing, kWarningOrNote, kError };
  enum class ContextEnd : uint8_t { kNone, kOnlyReference, kPossible };
  // A check may ask for a runtime copy to be tried with cudaMemcpyDefault before its own kind. A
  // wrapper can do that, and CUPTI cannot.
  enum class DefaultKind : uint8_t { kNotAsked, kAsked, kBeingTried };

  // Set by the wrapper. A driver call inside a runtime call takes the latter's name and origin.
  std::string_view api;
  Frame origin;
  Call* outer = nullptr;
  const LibraryCall* library = nullptr;  // Set in a call of cuBLAS, cuFFT or NCCL.
  Level level = Level::kDriver;
  bool per_thread_default_stream = false;
  DefaultKind default_kind = DefaultKind::kNotAsked;

  // Set by State.
  bool is_driver_running = false;  // cuInit has succeeded, and the driver has not shut down.
  bool uses_destroyed_handle = false;
  bool capturing = false;
  bool is_capture_invalid = false;
  bool follows_refused_work = false;  // CUDA refused earlier work in the capture.
  Context context;                    // The stream's or event's, or else the current one.
  StreamId stream = StreamId::kNone;
  const Kernel* kernel = nullptr;  // Set for launches only.
  uint64_t subject = 0;  // The id of the event, or of what is freed, destroyed or replayed.
  Ticks started = 0;
  uint64_t stack_hash = 0;  // The fields of a kernel launch's StackHash.
  uint64_t stack_time = 0;
  uint32_t slice_rows = 0;  // From cudaMalloc3D, whose driver call has only the total rows.
  ContextEnd context_end = ContextEnd::kNone;

  // Set by the sink, in the outermost call.
  Reported reported = Reported::kNothing;
  Status blocked_with = 0;
  RuleSet silenced_rules;  // Those whose finding was disabled or suppressed.

  // Set by Layer.
  uint64_t number = 0;          // Counts the thread's outermost calls, from 1.
  Status status = 0;            // Zero until CUDA has refused the call.
  std::string_view driver_log;  // Valid until the thread's next failure.

  bool failed() const { return status != 0; }
  const LibraryCall* enclosing_library() const {
    return outer != nullptr ? outer->library : nullptr;
  }
  Call& outermost() { return outer != nullptr ? *outer : *this; }
};

// The call's stream, in the form to pass to a driver function that has no _ptsz suffix.
inline CUstream StreamOf(const Operation& operation, const Call& call) {
  const CUstream stream = operation.stream.value_or(nullptr);
  return stream == nullptr && call.per_thread_default_stream ? CU_STREAM_PER_THREAD : stream;
}

}  // namespace cuvet

#endif  // CUVET_CORE_OPERATIONS_CALL_H_
