#ifndef CUVET_TOOLS_REPORT_PROGRESS_H_
#define CUVET_TOOLS_REPORT_PROGRESS_H_

#include <cstdint>

namespace cuvet {

// A line on stderr, if that is a terminal, that says how much is read. It is gone afterwards.
class ProgressLine {
 public:
  // `total` is zero if it is not known.
  explicit ProgressLine(uint64_t total);
  ProgressLine(const ProgressLine&) = delete;
  ~ProgressLine();

  void Advance(uint64_t bytes);

 private:
  const uint64_t total_;
  const bool is_on_;
  uint64_t done_ = 0;
  int width_ = 0;  // Of the line that is shown.
};

}  // namespace cuvet

#endif  // CUVET_TOOLS_REPORT_PROGRESS_H_
