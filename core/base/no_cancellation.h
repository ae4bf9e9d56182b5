#ifndef CUVET_CORE_BASE_NO_CANCELLATION_H_
#define CUVET_CORE_BASE_NO_CANCELLATION_H_

#include <pthread.h>

namespace cuvet {

// Holds off the thread's cancellation while it lives. Opening or reading a file would otherwise
// start one, whose unwinding cannot pass through cuvet or CUDA.
class NoCancellation {
 public:
  NoCancellation() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &previous_); }
  NoCancellation(const NoCancellation&) = delete;
  ~NoCancellation() { pthread_setcancelstate(previous_, nullptr); }

 private:
  int previous_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace cuvet

#endif  // CUVET_CORE_BASE_NO_CANCELLATION_H_
