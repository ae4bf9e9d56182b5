#ifndef CUVET_CORE_STACK_PYTHON_STACK_H_
#define CUVET_CORE_STACK_PYTHON_STACK_H_

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "core/base/per_thread.h"
#include "core/stack/python_code_watch.h"
#include "core/stack/python_interpreter.h"
#include "core/stack/raw_memory.h"
#include "core/stack/trace.h"

namespace cuvet {

// Reads the calling thread's Python frames. They cannot change while the thread is inside a CUDA
// call, whichever thread holds the GIL.
class PythonStack {
 public:
  // The depth includes the entry frames that the interpreter inserts between Python frames.
  static constexpr int kMaxDepth = 256;

  // Equal hashes mean equal frames, unless a code object was destroyed since the earlier `time`.
  struct Fingerprint {
    uint64_t hash = 0;
    uint64_t time = 0;  // By PythonCodeWatch.

    // False if PythonCodeWatch is not installed, or its clock has outgrown the tables' 32 bits.
    bool is_reliable() const { return time <= UINT32_MAX; }
  };

  // Where a thread's frames lay at its latest fingerprint. Most are still there at the next, so
  // they can be fetched all at once, where following their links would wait for each in turn.
  struct RecentFrames {
    int count = 0;
    Address frames[kMaxDepth];
  };

  // `python` may be null.
  [[gnu::always_inline]] explicit PythonStack(const PythonInterpreter* python)
      : python_(python),
        innermost_(__builtin_expect(python != nullptr, true) ? InnermostFrame(*python) : 0) {}

  bool has_interpreter() const { return python_ != nullptr; }
  bool has_frames() const { return innermost_ != 0; }

  // Reads one or two cache lines of each frame, and none of its code.
  [[gnu::always_inline]] Fingerprint TakeFingerprint(RecentFrames& recent) const {
    // A trace without Python frames records its thread instead, so the hash must differ by thread.
    if (innermost_ == 0) [[unlikely]] {
      return {.hash = python_ != nullptr ? ThreadSerial() : 0};
    }
    const PythonLayout& layout = python_->layout;
    const uint64_t instruction_mask = layout.minor < 11 ? UINT32_MAX : UINT64_MAX;
    const auto [code, instruction] = std::pair(layout.frame_code, layout.frame_instruction);
    for (const Address frame : std::span(recent.frames, recent.count)) {
      __builtin_prefetch(reinterpret_cast<const void*>(frame + code));
      __builtin_prefetch(reinterpret_cast<const void*>(frame + instruction));
    }
    uint64_t hash = 0;
    int depth = 0;
    ForEachFrame([&](Address frame) {
      recent.frames[depth++] = frame;
      hash = Mix(hash, Peek(frame + code), Peek(frame + instruction) & instruction_mask);
    });
    recent.count = depth;
    const bool is_watched = PythonCodeWatch::IsInstalled(python_->code_destructor);
    const uint64_t now = PythonCodeWatch::Now();
    return {hash, is_watched ? now : UINT64_MAX};
  }

  bool MayHaveNewCodeSince(uint32_t time) const;

  // Innermost first.
  std::vector<PythonFrame> Read() const;

 private:
  [[gnu::always_inline]] static Address InnermostFrame(const PythonInterpreter& python) {
    const Address thread = python.this_thread();
    // The thread that ends Python frees the others' states, though not their frames.
    const auto is_freed = [&] __attribute__((always_inline)) {
      const Address finalizing = Peek(python.finalizing);
      return __builtin_expect(finalizing != 0, false) && finalizing != thread;
    };
    if (thread == 0 || is_freed()) [[unlikely]] {
      return 0;
    }
    const PythonLayout& layout = python.layout;
    const Address cframe = Peek(thread + layout.thread_cframe);
    const Address holder = layout.thread_cframe != 0 ? cframe : thread;
    if (holder == 0 || is_freed()) [[unlikely]] {
      return 0;
    }
    const Address frame = Peek(holder + layout.current_frame);
    return is_freed() ? 0 : frame;
  }

  template <typename Visit>
  [[gnu::always_inline]] void ForEachFrame(Visit visit) const {
    Address frame = innermost_;
    for (int depth = 0; depth < kMaxDepth && frame != 0; ++depth) {
      visit(frame);
      frame = Peek(frame + python_->layout.frame_previous);
    }
  }

  Address CodeOf(Address frame) const;

  const PythonInterpreter* python_;
  Address innermost_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STACK_PYTHON_STACK_H_
