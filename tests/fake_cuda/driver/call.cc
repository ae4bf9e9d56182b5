#include "tests/fake_cuda/driver/call.h"

#include <pthread.h>

#include <atomic>

#include "tests/fake_cuda/driver/api.h"
#include "tests/fake_cuda/driver/contexts.h"
#include "tests/fake_cuda/driver/log.h"
#include "tests/fake_cuda/driver/machine.h"

namespace fake_cuda::driver {
namespace {

// On a cache line of its own, so that the lock-free calls read nothing that others write.
struct alignas(64) {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
} lock;
std::atomic<bool> initialized = false;
bool is_forked = false;
thread_local bool null_stream_is_per_thread = false;

void Lock() { pthread_mutex_lock(&lock.mutex); }
void Unlock() { pthread_mutex_unlock(&lock.mutex); }

void RefuseChild() {
  initialized = false;
  is_forked = true;
  Unlock();
}

}  // namespace

CUresult Init(unsigned flags) {
  if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
  if (GetMachine().devices == 0) return CUDA_ERROR_NO_DEVICE;
  if (is_forked) return CUDA_ERROR_NOT_INITIALIZED;
  if (!initialized.exchange(true)) pthread_atfork(Lock, Unlock, RefuseChild);
  return CUDA_SUCCESS;
}

Call::Call(const char* name, Needs needs, bool per_thread_stream) : name_(name) {
  if (needs >= Needs::kInit && !initialized) {
    status_ = CUDA_ERROR_NOT_INITIALIZED;
    return;
  }
  if (needs == Needs::kWork && GetMachine().no_work) return;
  null_stream_is_per_thread = per_thread_stream;
  admitted_ = needs == Needs::kLaunch && GetMachine().no_work;
  if (admitted_) return;
  locked_ = needs >= Needs::kLock;
  if (locked_) Lock();
  if (needs >= Needs::kContext) status_ = CheckUsable(CurrentContext());
  admitted_ = status_ == CUDA_SUCCESS;
}

Call::~Call() {
  if (locked_) Unlock();
}

CUresult Call::Finish(CUresult result) const {
  if (result != CUDA_SUCCESS && locked_) LogFailedCall(name_, result);
  return result;
}

bool NullStreamIsPerThread() { return null_stream_is_per_thread; }

}  // namespace fake_cuda::driver
