#ifndef CUVET_CORE_STATE_PROGRESS_STAGE_H_
#define CUVET_CORE_STATE_PROGRESS_STAGE_H_

#include <cstdint>

namespace cuvet {

// How far the GPU has got with a launch.
enum class Stage : uint8_t {
  kUnknown,
  // Read from a channel's counter:
  kWaiting,  // It has not started.
  kStarted,  // It may have finished too.
  // Read from the mark that follows the launch:
  kUnfinished,  // It may not have started either.
  kFinished,
};

struct Reading {
  Stage stage = Stage::kUnknown;
  // For a launch that has started: how many later pieces of work on its channel have started too.
  uint32_t started_since = 0;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_PROGRESS_STAGE_H_
