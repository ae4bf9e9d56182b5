#ifndef CUVET_CORE_BASE_NO_CANCELLATION_H_
#define CUVET_CORE_BASE_NO_CANCELLATION_H_

#include <pthread.h>

namespace cuvet {

// Disables pthread cancellation for its scope. File I/O is a cancellation point, and the unwinding
// that a cancellation starts cannot pass through cuvet or CUDA.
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
