// The native half of a Python program.
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <thread>

namespace {

using Function = int (*)(void*);

struct Job {
  Function enter;
  void* context;
  Function function;
  void* argument;
} job;

void DoJob() {
  job.enter(job.context);
  job.function(job.argument);
}

std::atomic<bool> has_gil;
std::atomic<bool> is_done;

}  // namespace

extern "C" {

// Not a tail call, so that it has a frame.
int call_through(Function function, void* argument) { return function(argument) + 1; }

void set_job(Function enter, void* context, Function function, void* argument) {
  job = {enter, context, function, argument};
}

// Returns the thread's id.
long do_job_on_thread(const char* name) {
  long id = 0;
  std::thread([&] {
    pthread_setname_np(pthread_self(), name);
    id = syscall(SYS_gettid);
    DoJob();
  }).join();
  return id;
}

void do_job_at_exit() { std::atexit(DoJob); }

// Called with the GIL, which it keeps until call_without_gil has finished.
void keep_gil() {
  has_gil = true;
  while (!is_done) usleep(100);
}

void call_without_gil(Function function, void* argument, std::atomic<int>* is_waiting) {
  *is_waiting = 1;
  while (!has_gil) usleep(100);
  function(argument);
  is_done = true;
}

void repeat(int (*allocate)(void**, size_t), Function release, std::atomic<int>* has_begun) {
  for (void* block; allocate(&block, 64) == 0; release(block)) *has_begun = 1;
}
}
