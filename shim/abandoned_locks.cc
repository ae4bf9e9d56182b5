#include "shim/abandoned_locks.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <ctime>

#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace cuvet {
namespace {

// A recursive mutex of glibc belongs to whichever thread its owner field names.
bool TakeOverIfAbandoned(pthread_mutex_t& mutex) {
  if (mutex.__data.__kind != PTHREAD_MUTEX_RECURSIVE) return false;
  const std::atomic_ref owner(mutex.__data.__owner);
  int thread = owner.load();
  const bool has_ended =
      thread != 0 && syscall(SYS_tgkill, getpid(), thread, 0) != 0 && errno == ESRCH;
  if (!has_ended || !owner.compare_exchange_strong(thread, static_cast<int>(syscall(SYS_gettid)))) {
    return false;
  }
  mutex.__data.__count = 1;
  return true;
}

int LockOrTakeOver(pthread_mutex_t* mutex) {
  constexpr absl::Duration kOwnerLookInterval = absl::Milliseconds(20);
  while (true) {
    const timespec deadline = absl::ToTimespec(absl::Now() + kOwnerLookInterval);
    const int error = pthread_mutex_timedlock(mutex, &deadline);
    if (error != ETIMEDOUT) return error;
    if (TakeOverIfAbandoned(*mutex)) return 0;
  }
}

}  // namespace

void AbandonedLocks::Prepare(const LoadedObject& driver) {
  lock_function_ = ObjectFile(driver).SlotOf("pthread_mutex_lock");
}

void AbandonedLocks::AllowTakeOver() {
  std::call_once(allowed_,
                 [&] { lock_function_.Redirect(reinterpret_cast<void*>(LockOrTakeOver)); });
}

}  // namespace cuvet
