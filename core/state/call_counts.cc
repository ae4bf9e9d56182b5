#include "core/state/call_counts.h"

#include <thread>

namespace cuvet {

uint64_t CallCounts::Total() const {
  uint64_t calls = 0;
  threads_.ForEach([&](const Thread& thread) { calls += thread.count; });
  return calls;
}

bool CallCounts::IsDriverHeld() const {
  constexpr std::chrono::milliseconds kLongestOrdinaryCall(100);
  for (bool is_first_look = true;; is_first_look = false) {
    const auto now = std::chrono::steady_clock::now();
    bool is_under_way = false;
    bool is_overdue = false;
    threads_.ForEach([&](Thread& thread) {
      if (!thread.may_hold_driver) return;
      if (const uint64_t call = thread.count; call != thread.watched) {
        if (!is_first_look) return;
        thread.watched = call;
        thread.watched_since = now;
      }
      is_under_way = true;
      is_overdue |= now - thread.watched_since >= kLongestOrdinaryCall;
    });
    if (!is_under_way || is_overdue) return is_overdue;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

}  // namespace cuvet
