// What happens around every entry point: the checks that they share, the lock and the log.

#ifndef TESTS_FAKE_CUDA_DRIVER_CALL_H_
#define TESTS_FAKE_CUDA_DRIVER_CALL_H_

#include <cuda.h>

namespace fake_cuda::driver {

// Each level includes those before it.
enum class Needs {
  kNothing,
  kInit,     // cuInit has succeeded.
  kLock,     // The one lock that guards all of the driver's state.
  kContext,  // A current context without a sticky error.
  kWork,     // Skipped altogether under FAKE_CUDA_NO_WORK.
  kLaunch,   // Under FAKE_CUDA_NO_WORK, admitted without the lock or any check.
};

class Call {
 public:
  Call(const char* name, Needs needs, bool per_thread_stream);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  // Whether to run the implementation. If not, the call's result is status().
  bool admitted() const { return admitted_; }
  CUresult status() const { return status_; }

  CUresult Finish(CUresult result) const;

 private:
  const char* name_;
  CUresult status_ = CUDA_SUCCESS;
  bool admitted_ = false;
  bool locked_ = false;
};

// Whether the null stream means the per-thread stream in the call in progress.
bool NullStreamIsPerThread();

}  // namespace fake_cuda::driver

#endif  // TESTS_FAKE_CUDA_DRIVER_CALL_H_
