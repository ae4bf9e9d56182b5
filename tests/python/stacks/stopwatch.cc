// Times TraceDepot::Recognise under 25 native frames, for speed.py.
#include <chrono>
#include <vector>

#include "core/stack/trace.h"

namespace {

// Several times the size of a second-level cache.
constexpr size_t kEvictionBytes = 16 << 20;
constexpr int kNativeDepth = 25;

cuvet::TraceDepot depot;
std::vector<char> other_work(kEvictionBytes);

struct Request {
  cuvet::Address kernel;
  size_t evicted_bytes;
  bool recognises;
  bool with_python;
};

[[gnu::noinline]] int64_t Time(const Request& request) {
  const cuvet::Frame origin = cuvet::CallerFrame();
  for (size_t i = 0; i < request.evicted_bytes; i += cuvet::kCacheLineBytes) ++other_work[i];
  std::chrono::steady_clock::now();  // The clock's own misses are not to be timed.
  const auto start = std::chrono::steady_clock::now();
  if (request.recognises) depot.Recognise("api", origin, request.kernel, request.with_python);
  return std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
}

[[gnu::noinline]] int64_t Descend(int depth, const Request& request) {
  volatile int64_t locals[24];
  locals[0] = depth > 1 ? Descend(depth - 1, request) : Time(request);
  return locals[0];
}

}  // namespace

// In nanoseconds. With `cold`, the caches and the TLB are first filled with other data.
extern "C" int TimeOneCall(int kernel, int cold, int recognises, int with_python) {
  return static_cast<int>(
      Descend(kNativeDepth, {static_cast<cuvet::Address>(kernel), cold != 0 ? kEvictionBytes : 0,
                             recognises != 0, with_python != 0}));
}
