#ifndef CUVET_CORE_STACK_TRACE_H_
#define CUVET_CORE_STACK_TRACE_H_

#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/base/loaded_objects.h"
#include "core/base/processor.h"
#include "core/stack/unwinder.h"

namespace cuvet {

class KnownTraces;
class PythonStack;
class StackShapes;

struct PythonFrame {
  int line = 0;                    // Zero if it has none.
  bool was_called_from_c = false;  // If so, it is the outermost frame of one native eval call.
  std::string function;
  std::string file;

  auto operator<=>(const PythonFrame&) const = default;
};

// A CUDA call and the frames that led to it, innermost first.
struct Trace {
  std::string_view api;  // Points to static storage.
  std::vector<Address> pcs;
  std::vector<const PythonFrame*> python;  // The depot keeps each distinct frame once.
  // The libraries that held the pcs, which may have been unloaded since. The depot owns these too.
  std::vector<const LoadedObject*> objects;
  // Set only in a Python process, for a thread that has no Python frames.
  int thread_id = 0;
  std::string thread_name;
  // On one of PyTorch's autograd threads, the call of backward() that it works for, in the depot.
  const Trace* backward = nullptr;
  // Whether it is inside torch.compile's CUDA graphs. Even a full depot keeps this.
  bool is_in_graph_trees = false;

  bool operator==(const Trace&) const = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Trace& trace) {
    return Hash::combine(std::move(hash), trace.api, trace.pcs, trace.python, trace.objects,
                         trace.thread_id, trace.thread_name, trace.backward,
                         trace.is_in_graph_trees);
  }
};

// Stands for a trace in four bytes. Never reused.
enum class TraceId : uint32_t { kNone };

// Identifies a thread's stack, if PythonCodeWatch's clock is still at `time`.
struct StackHash {
  uint64_t hash = 0;  // Zero if the frames could not be found without unwinding.
  uint64_t time = 0;
};

// Captures call stacks, stores each distinct one once, and identifies it by a TraceId.
class TraceDepot {
 public:
  static constexpr size_t kMaxDepth = 64;
  // The native frames that a launch keeps. Where there are Python frames, those lead to the user.
  static constexpr size_t kRecognisedDepth = 57;
  static constexpr size_t kRecognisedDepthUnderPython = 25;
  static constexpr size_t kMaxTraces = 1 << 16;

  TraceDepot();
  ~TraceDepot();

  Trace Capture(std::string_view api, Frame origin) const;

  // Once the depot is full, new stacks are kept as the name of the call alone.
  TraceId Remember(std::string_view api, Frame origin);

  // A faster Remember for launches. It keeps fewer native frames, and for a stack seen before takes
  // no lock, allocates nothing and writes only this thread's memory. `hint` tells apart stacks that
  // start alike.
  TraceId Recognise(std::string_view api, Frame origin, Address hint, bool with_python);
  // Faster still: on a thread that has Python frames, it keeps only those, and during
  // backward() only the call of that.
  TraceId RecogniseBriefly(std::string_view api, const Frame& origin);
  // Recognise in three steps, for a caller that has other work to do between them. Each of the
  // first two prefetches what the next reads.
  void PrefetchShape(const Frame& origin, Address hint) const;
  StackHash HashStack(std::string_view api, const Frame& origin, Address hint,
                      bool with_python) const;
  // None if Recognise is needed after all.
  TraceId FindKnown(StackHash stack) const;

  Trace Find(TraceId id) const;

  // Bracket a call of PyTorch's backward(), whose launches come from other threads. If an exception
  // skips LeaveBackward, the thread's next EnterBackward makes up for it.
  void EnterBackward(Frame origin);
  void LeaveBackward();

  // For the summary: what is missing from the stacks and why.
  std::vector<std::string> Unavailable() const;

 private:
  struct Key {
    const Trace* trace;

    bool operator==(const Key& other) const { return *trace == *other.trace; }
    template <typename Hash>
    friend Hash AbslHashValue(Hash hash, const Key& key) {
      return Hash::combine(std::move(hash), *key.trace);
    }
  };

  size_t Unwind(Frame origin, std::span<Address> pcs, Address* places = nullptr) const;
  TraceId Learn(std::string_view api, Frame origin, Address hint, bool with_python);
  TraceId Identify(std::string_view api, Frame origin, std::span<const Address> pcs,
                   uint64_t hash_of_pcs, bool with_python);
  Trace Describe(std::string_view api, std::span<const Address> pcs,
                 const PythonStack& python) const;
  void AddObjects(Trace& trace) const;
  TraceId Keep(Trace trace);

  void SetBackward(TraceId id);

  // The backward() in progress. None if there are several, as a launch cannot be matched to one.
  std::atomic<TraceId> backward_ = TraceId::kNone;
  PerThread<StackShapes> shapes_;
  PerThread<TraceId> backward_of_thread_;
  PerThread<KnownTraces> known_;
  Unwinder unwinder_;
  mutable std::mutex mutex_;
  mutable std::set<PythonFrame> python_frames_;
  mutable std::map<std::tuple<std::string, Address, Address>, LoadedObject>
      objects_;  // By path and range.
  mutable std::vector<const LoadedObject*> loaded_;
  mutable uint64_t loader_changes_ = 0;  // As of loaded_.
  std::deque<Trace> traces_ = {Trace{}};
  absl::flat_hash_map<Key, TraceId> ids_;  // The keys point into traces_.
};

}  // namespace cuvet

#endif  // CUVET_CORE_STACK_TRACE_H_
