#ifndef CUVET_TESTS_E2E_PROGRAMS_SMALL_STACK_H_
#define CUVET_TESTS_E2E_PROGRAMS_SMALL_STACK_H_

#include <pthread.h>

#include <cstdlib>

// Returns the result of `work`, which runs on a thread with the smallest stack that glibc allows.
inline int OnSmallStack(int (*work)()) {
  struct Job {
    int (*work)();
    int result;
  } job = {work, 0};
  const auto run = [](void* data) -> void* {
    static_cast<Job*>(data)->result = static_cast<Job*>(data)->work();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_t thread;
  if (pthread_attr_setstacksize(&attributes, 16 << 10) != 0 ||
      pthread_create(&thread, &attributes, run, &job) != 0) {
    abort();
  }
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  return job.result;
}

#endif  // CUVET_TESTS_E2E_PROGRAMS_SMALL_STACK_H_
