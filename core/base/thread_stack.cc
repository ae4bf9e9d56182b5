#include "core/base/thread_stack.h"

#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <atomic>
#include <exception>
#include <memory>
#include <new>

#include "absl/cleanup/cleanup.h"
#include "core/base/no_cancellation.h"

namespace cuvet {
namespace {

constexpr size_t kEnoughStack = 256 << 10;
constexpr size_t kTemporaryStack = 2 << 20;

struct StackSwitch {
  absl::FunctionRef<void()> work;
  std::exception_ptr failure;
  ucontext_t caller;
  ucontext_t worker;
};

[[gnu::tls_model("initial-exec")]] constinit thread_local StackSwitch* current_switch = nullptr;

// A temporary stack kept for reuse, since a program may let a call fail in a loop.
constinit std::atomic<void*> spare_stack = nullptr;

void* TakeTemporaryStack() {
  if (void* spare = spare_stack.exchange(nullptr)) return spare;
  void* stack = mmap(nullptr, kTemporaryStack, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED) throw std::bad_alloc();
  mprotect(stack, kPageBytes, PROT_NONE);
  return stack;
}

// An exception cannot unwind from one stack to the other.
void RunSwitchedWork() {
  try {
    current_switch->work();
  } catch (...) {
    current_switch->failure = std::current_exception();
  }
}

}  // namespace

StackBounds AskForThisThreadsStack() {
  StackBounds bounds = {1, 1};
  if (pthread_attr_t attributes; pthread_getattr_np(pthread_self(), &attributes) == 0) {
    void* begin = nullptr;
    size_t size = 0;
    if (pthread_attr_getstack(&attributes, &begin, &size) == 0) {
      bounds = {reinterpret_cast<Address>(begin), reinterpret_cast<Address>(begin) + size};
    }
    pthread_attr_destroy(&attributes);
  }
  return bounds;
}

bool IsOnTemporaryStack() { return current_switch != nullptr; }

void WithLargeStack(absl::FunctionRef<void()> work) {
  const NoCancellation no_cancellation;
  const auto here = reinterpret_cast<Address>(__builtin_frame_address(0));
  const StackBounds& own = ThisThreadsStack();
  if (current_switch != nullptr || (own.Contains(here) && here - own.begin >= kEnoughStack)) {
    return work();
  }
  void* stack = TakeTemporaryStack();
  const absl::Cleanup give_back = [&] {
    if (void* other = spare_stack.exchange(stack)) munmap(other, kTemporaryStack);
  };
  const std::unique_ptr<StackSwitch> switched(new StackSwitch{work});
  getcontext(&switched->worker);
  switched->worker.uc_stack = {.ss_sp = stack, .ss_size = kTemporaryStack};
  switched->worker.uc_link = &switched->caller;
  makecontext(&switched->worker, RunSwitchedWork, 0);
  current_switch = switched.get();
  swapcontext(&switched->caller, &switched->worker);
  current_switch = nullptr;
  if (switched->failure) std::rethrow_exception(switched->failure);
}

}  // namespace cuvet
