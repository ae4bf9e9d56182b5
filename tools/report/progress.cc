#include "tools/report/progress.h"

#include <unistd.h>

#include <cstdio>
#include <string>

#include "absl/strings/str_cat.h"
#include "core/base/text.h"

namespace cuvet {
namespace {

constexpr uint64_t kMegabyte = 1'000'000;
constexpr uint64_t kBytesBetweenUpdates = 16 * kMegabyte;

}  // namespace

ProgressLine::ProgressLine(uint64_t total) : total_(total), is_on_(isatty(STDERR_FILENO) != 0) {}

ProgressLine::~ProgressLine() {
  if (width_ != 0) std::fprintf(stderr, "\r%*s\r", width_, "");
}

void ProgressLine::Advance(uint64_t bytes) {
  const uint64_t updates = done_ / kBytesBetweenUpdates;
  done_ += bytes;
  if (!is_on_ || done_ / kBytesBetweenUpdates == updates) return;
  std::string line = absl::StrCat("cuvet: read ", Grouped(done_ / kMegabyte), " MB");
  if (done_ <= total_) absl::StrAppend(&line, " (", done_ * 100 / total_, "%)");
  width_ = std::fprintf(stderr, "\r%-*s", width_, line.c_str()) - 1;
}

}  // namespace cuvet
