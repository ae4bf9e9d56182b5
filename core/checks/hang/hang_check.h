#ifndef CUVET_CORE_CHECKS_HANG_HANG_CHECK_H_
#define CUVET_CORE_CHECKS_HANG_HANG_CHECK_H_

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "core/base/per_thread.h"
#include "core/checks/check.h"

namespace cuvet {

// hang_timeout: reports, from a thread of its own, each call that has waited for the GPU too long.
class HangCheck {
 public:
  static bool IsOn(const Options& options) { return options.hang_timeout != 0; }
  explicit HangCheck(const CheckContext& context);
  ~HangCheck();

  template <typename Op>
  void Intercept(const Op& operation, const Call& call) {
    if (MayBlock(operation)) Enter(operation, call, std::is_same_v<Op, Wait>);
  }

  template <typename Op>
  void OnReturn(const Op& operation, const Call&, Status) {
    if (MayBlock(operation)) Leave();
  }

 private:
  using Clock = std::chrono::steady_clock;

  // A call in progress that may be blocked on the GPU.
  struct Entry {
    TraceId trace = TraceId::kNone;
    ContextId context = ContextId::kNone;
    StreamId stream = StreamId::kNone;  // With no stream or event, it awaits the whole context.
    uint64_t event = 0;
    // Whether the call only synchronises. Other calls may just be slow, as when compiling a kernel.
    bool is_a_wait = false;
    Clock::time_point since = Clock::now();
    Ticks ticks = Now();
  };
  struct Slot {
    std::mutex mutex;
    std::optional<Entry> entry;
  };

  // Whether the call can block the host. A launch blocks when the driver's queue is full.
  template <typename Op>
  static bool MayBlock(const Op& operation) {
    if constexpr (std::is_same_v<Op, Wait>) return !operation.is_query;
    if constexpr (std::is_same_v<Op, Free>) return operation.way != Free::Way::kFreeAsync;
    return kIsLaunch<Op> || kIsOneOf<Op, Copy, Fill, EndContext, UnloadCode>;
  }

  void Enter(const Operation& operation, const Call& call, bool is_a_wait);
  void Leave();
  void Run();
  std::optional<Finding> Explain(const Entry& entry) const;

  State& state_;
  Sink& sink_;
  const std::chrono::duration<double> timeout_;
  PerThread<Slot> slots_;

  std::mutex mutex_;
  std::condition_variable stopping_;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_HANG_HANG_CHECK_H_
