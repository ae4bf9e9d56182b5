#include "tests/fake_cuda/driver/log.h"

#include <pthread.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <ctime>

#include "tests/fake_cuda/common/errors.h"
#include "tests/fake_cuda/driver/api.h"

namespace fake_cuda::driver {
namespace {

constexpr unsigned kKeptLines = 100;
constexpr size_t kLineBytes = 256;
char lines[kKeptLines][kLineBytes];
unsigned lines_written = 0;

const ErrorText* FindDriverError(CUresult error) {
  const ErrorText* text = FindErrorText(error);
  return text != nullptr && text->driver_name != nullptr ? text : nullptr;
}

CUresult GetErrorText(CUresult error, const char* ErrorText::* field, const char** out) {
  const ErrorText* text = FindDriverError(error);
  if (text != nullptr) return Return(out, text->*field);
  Return(out, nullptr);
  return CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

CUresult Fail(CUresult error, const char* reason) {
  timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  std::snprintf(lines[lines_written++ % kKeptLines], kLineBytes,
                "[%02ld:%02ld:%02ld.%03ld][%lu][CUDA][E] %s\n", now.tv_sec / 3600 % 24,
                now.tv_sec / 60 % 60, now.tv_sec % 60, now.tv_nsec / 1000000, pthread_self(),
                reason);
  return error;
}

void LogFailedCall(const char* name, CUresult error) {
  const ErrorText* text = FindDriverError(error);
  char line[kLineBytes / 2];
  std::snprintf(line, sizeof(line), "Returning %d (%s) from %s", error,
                text != nullptr ? text->driver_name : "unknown", name);
  Fail(error, line);
}

CUresult LogsCurrent(CUlogIterator* iterator, unsigned flags) {
  return flags == 0 ? Return(iterator, lines_written) : CUDA_ERROR_INVALID_VALUE;
}

CUresult LogsDumpToMemory(CUlogIterator* iterator, char* buffer, size_t* size, unsigned flags) {
  if (buffer == nullptr || size == nullptr || *size == 0 || flags != 0) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  const unsigned oldest = std::max(lines_written - std::min(lines_written, kKeptLines),
                                   iterator != nullptr ? *iterator : 0);
  // A small buffer gets the newest lines.
  unsigned first = lines_written;
  for (size_t needed = 1; first > oldest; --first) {
    needed += std::strlen(lines[(first - 1) % kKeptLines]);
    if (needed > *size) break;
  }
  char* end = buffer;
  *end = '\0';
  for (unsigned i = first; i < lines_written; ++i) end = stpcpy(end, lines[i % kKeptLines]);
  *size = end - buffer;
  if (iterator != nullptr) *iterator = lines_written;
  return CUDA_SUCCESS;
}

CUresult GetErrorName(CUresult error, const char** name) {
  return GetErrorText(error, &ErrorText::driver_name, name);
}

CUresult GetErrorString(CUresult error, const char** description) {
  return GetErrorText(error, &ErrorText::description, description);
}

}  // namespace fake_cuda::driver
