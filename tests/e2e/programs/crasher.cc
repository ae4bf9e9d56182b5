// Touches device memory from the host, after the steps that its arguments name.
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <latch>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

namespace {

volatile char* memory = nullptr;

std::atomic<bool> has_touched = false;

void Touch() {
  has_touched = true;
  memory[0] = 1;
}

// Makes the timers of a crash's explanation expire again and again, as if hours were passing.
void HurryTimers() {
  for (int timer = 1; timer < 100; ++timer) {
    const itimerspec at_once = {.it_value = {.tv_nsec = 1}};
    if (syscall(SYS_timer_settime, timer, 0, &at_once, nullptr) == 0) break;
  }
  usleep(1000);
}

// Installs a handler that leaves the crash to the default action.
void HandBack(int flags, bool raises, int handled = SIGSEGV) {
  static const bool kRaises = raises;
  struct sigaction action = {};
  action.sa_flags = flags;
  action.sa_handler = [](int number) {
    signal(number, SIG_DFL);
    if (kRaises) raise(number);
  };
  sigaction(handled, &action, nullptr);
}

// Installs a handler that Linux removes as it starts it, as Open MPI does.
void HandleOnce() {
  struct sigaction action = {};
  action.sa_flags = SA_RESETHAND | SA_SIGINFO;
  action.sa_sigaction = [](int, siginfo_t* info, void*) {
    dprintf(STDOUT_FILENO, "on_memory=%d\n", info->si_addr == memory);
  };
  sigaction(SIGSEGV, &action, nullptr);
  struct sigaction shown = {};
  sigaction(SIGSEGV, nullptr, &shown);
  printf("is_own=%d\n", shown.sa_sigaction == action.sa_sigaction);
}

// Gives the thread an alternate stack with room for one signal frame, above a page that cannot be
// touched.
void CrampHandlers() {
  alignas(4096) static char bytes[4096 + 6144];
  mprotect(bytes, 4096, PROT_NONE);
  const stack_t stack = {.ss_sp = bytes + 4096, .ss_size = 6144};
  sigaltstack(&stack, nullptr);
  raise(0);  // Binds the function now, which takes much stack.
}

void HandleOnAlternateStack(void (*handler)(int)) {
  struct sigaction action = {};
  action.sa_flags = SA_ONSTACK;
  action.sa_handler = handler;
  sigaction(SIGSEGV, &action, nullptr);
}

// Recovers from a fault on the memory.
void Probe() {
  static sigjmp_buf recovered;
  signal(SIGSEGV, [](int) { siglongjmp(recovered, 1); });
  if (sigsetjmp(recovered, 1) == 0) Touch();
  signal(SIGSEGV, SIG_DFL);
}

// Without the runtime, whose destructor would wait for a driver call that a signal has interrupted.
void StartDriver() {
  CUcontext context = nullptr;
  CUdeviceptr buffer = 0;
  cuInit(0);
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxSetCurrent(context);
  cuMemAlloc(&buffer, 64);
  memory = reinterpret_cast<char*>(buffer);
}

// For a result that faults when the driver writes it.
template <typename Result>
Result* ReadOnly() {
  return static_cast<Result*>(mmap(nullptr, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

// Has a thread take `step` once the exit handlers are running, one of which takes `how_long`.
void FailDuringExit(void (*step)(), useconds_t how_long) {
  static std::latch begun(1);
  static const useconds_t kHowLong = how_long;
  atexit([] { begun.count_down(), usleep(kHowLong), puts("handled"); });
  std::thread([step] { begun.wait(), step(); }).detach();
}

enum class Disk { kFast, kSlow, kDead } disk = Disk::kFast;
void (*on_reading)() = nullptr;  // Runs once, as cuvet reads a file.

void Take(std::string_view step) {
  if (step == "slow_disk") disk = Disk::kSlow;
  if (step == "dead_disk") disk = Disk::kDead;
  if (const bool is_small = step == "small_alternate_stack";
      is_small || step == "alternate_stack") {
    static char bytes[1 << 16];
    const stack_t stack = {.ss_sp = bytes, .ss_size = is_small ? 16 << 10 : sizeof(bytes)};
    sigaltstack(&stack, nullptr);
  }
  if (step == "start")
    cudaMalloc(const_cast<void**>(reinterpret_cast<volatile void**>(&memory)), 64);
  if (step == "start_driver") StartDriver();
  if (step == "fault_in_allocation") cuMemAlloc(ReadOnly<CUdeviceptr>(), 64);
  if (step == "fault_in_query") cuCtxGetDevice(ReadOnly<CUdevice>());
  if (step == "hold_driver") {
    // As a copy does that waits for a kernel that hangs.
    static std::latch holds(1);
    signal(SIGSEGV, [](int) { holds.count_down(), pause(); });
    std::thread([] { StartDriver(), Take("fault_in_allocation"); }).detach();
    holds.wait();
  }
  if (step == "exit") exit(7);
  if (step == "fault_in_finding") {
    on_reading = [] { raise(SIGSEGV); };
    cuMemsetD8(reinterpret_cast<CUdeviceptr>(memory), 0, 65);
    exit(7);
  }
  if (step == "exit_while_reading") {
    // cuvet's leak report reads files, and without cuvet the process is gone by then.
    on_reading = [] {
      std::thread([] { exit(7); }).detach();
      usleep(50'000);
    };
  }
  if (step == "exit_late") FailDuringExit([] { exit(7); }, 100'000);
  if (step == "touch_late") FailDuringExit(Touch, 100'000);
  if (step == "exit_past_stuck_handler") FailDuringExit([] { exit(7); }, 3'000'000);
  if (step == "handle")
    printf("was_default=%d\n", signal(SIGSEGV, [](int) { _exit(7); }) == SIG_DFL);
  if (step == "raise_again") HandBack(SA_NODEFER, true);  // As Python's faulthandler does.
  if (step == "raise_on_return") HandBack(0, true);
  if (step == "fault_again") HandBack(0, false);
  if (step == "handle_once") HandleOnce();
  if (step == "then_abort") HandleOnAlternateStack([](int) { abort(); });
  if (step == "then_exit") HandleOnAlternateStack([](int) { exit(7); });
  if (step == "then_exit_now") HandleOnAlternateStack([](int) { _exit(7); });
  if (step == "then_succeed") HandleOnAlternateStack([](int) { _exit(0); });
  if (step == "free_at_exit")
    atexit([] {
      if (cudaFree(const_cast<char*>(memory)) != cudaSuccess) _exit(1);
    });
  if (step == "cramp") CrampHandlers();
  if (step == "raise_on_alternate_stack") HandBack(SA_NODEFER | SA_ONSTACK, true);
  if (step == "refault_on_alternate_stack") HandBack(SA_ONSTACK, false);
  if (step == "abort_on_alternate_stack") HandBack(SA_NODEFER | SA_ONSTACK, true, SIGABRT);
  if (step == "then_trap") HandleOnAlternateStack([](int) { __builtin_trap(); });
  if (step == "then_raise_abort") HandleOnAlternateStack([](int) { raise(SIGABRT); });
  if (step == "handle_as_in_c")
    printf("was_default=%d\n", __sysv_signal(SIGSEGV, [](int) {}) == SIG_DFL);
  if (step == "then_probe") {
    // As a JVM's report of a crash does.
    signal(SIGSEGV, [](int) {
      sigset_t none = {};
      pthread_sigmask(SIG_SETMASK, &none, nullptr);
      Probe();
      abort();
    });
  }
  if (step == "exit_together") {
    std::vector<std::jthread> threads(4);
    std::latch start(std::ssize(threads));
    for (std::jthread& thread : threads)
      thread = std::jthread([&] { start.arrive_and_wait(), exit(7); });
    threads.clear();
  }
  if (step == "fault_routinely") {
    // Threads that have run out of stack, and whose handler lets them try again for ever.
    HandleOnAlternateStack([](int) {});
    std::thread([] {
      Take("alternate_stack");
      asm volatile("xor %esp, %esp\npush %rax");
    }).detach();
    usleep(20'000);
  }
  if (step == "fork_and_reset") {
    if (int status = 0; fork() != 0)
      _exit(wait(&status) > 0 && WIFSIGNALED(status) ? WTERMSIG(status) : 1);
    signal(SIGSEGV, SIG_DFL);
  }
  if (step == "pin") {
    void* pinned = nullptr;
    cudaMallocHost(&pinned, 4096);
    cudaMemcpyAsync(pinned, const_cast<char*>(memory), 64, cudaMemcpyDeviceToHost);
  }
  if (step == "vfork_aborts") {
    // NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork,bugprone-unsafe-functions)
    if (vfork() == 0) abort();
    wait(nullptr);
  }
  if (step == "collect_signals") {
    std::thread([] {
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_BLOCK, &all, nullptr);
      if (int number = 0; sigwait(&all, &number) == 0) raise(SIGKILL);
    }).detach();
    usleep(20'000);
  }
  if (step == "spoil_heap") {
    char* volatile block = static_cast<char*>(malloc(100'000));
    memset(block, 'A', 100'100);
  }
  if (step == "time_out") {
    // The signal finds the thread at a page fault, or in a string instruction, which looks alike.
    signal(SIGALRM, [](int) { _exit(7); });
    ualarm(20'000, 0);
    for (std::vector<char> bytes(1 << 24);;) memset(bytes.data(), 0, bytes.size());
  }
  if (step == "terminate") {
    signal(SIGTERM, [](int) { _exit(7); });
    raise(SIGTERM);
  }
  if (step == "probe") Probe();
  if (step == "raise") raise(SIGSEGV);
  if (step == "look") {
    struct sigaction old = {};
    sigaction(SIGSEGV, nullptr, &old);
    printf("is_default=%d flags=%d\n", old.sa_handler == SIG_DFL, old.sa_flags);
  }
  if (step == "overrun") cudaMemset(const_cast<char*>(memory), 0, 65);
  if (step == "fork" && fork() != 0) exit(wait(nullptr) < 0);
  if (int device = 0; step == "ask") cuCtxGetDevice(&device);
  if (step == "lose") memory = nullptr;
  fflush(stdout);
  if (step == "touch") Touch();
  if (step == "abort") abort();
  if (step == "trap") __builtin_trap();
  if (volatile int zero = 0; step == "divide") zero = 7 / zero;
  if (step == "read_past_file") {
    [[maybe_unused]] const char byte =
        *static_cast<volatile char*>(mmap(nullptr, 1, PROT_READ, MAP_SHARED, fileno(tmpfile()), 0));
  }
  if (step == "exit_now") _exit(7);
  if (step == "quick_exit") quick_exit(7);
  if (step == "send") kill(getpid(), SIGSEGV);
  if (step == "kill") raise(SIGKILL);
  if (void* unused = nullptr; step == "greedy") cudaMalloc(&unused, size_t{1} << 50);
  if (step == "outlive") {
    const std::jthread worker(Touch);
    while (!has_touched) usleep(100);
    usleep(20'000);
    _exit(0);
  }
  if (step == "spin") {
    const std::jthread worker(Touch);
    while (!has_touched) usleep(100);
    const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(200);
    while (std::chrono::steady_clock::now() < end) {
    }
    _exit(0);
  }
  if (step == "allocate") {
    // Threads that spend most of their time holding the lock of malloc's only arena.
    mallopt(M_ARENA_MAX, 1);
    for (int i = 0; i < 2; ++i) {
      std::thread([] {
        while (true) mallinfo();
      }).detach();
    }
    usleep(20'000);
  }
  if (step == "walk") {
    // A thread that spends most of its time in its own code, holding the loader's lock.
    std::thread([] {
      const auto visit = [](dl_phdr_info*, size_t, void*) {
        for (std::atomic<int> count = 0; count < 10'000;) ++count;
        return 0;
      };
      while (dl_iterate_phdr(visit, nullptr) == 0) usleep(1);
    }).detach();
    usleep(20'000);
  }
  if (step == "hold_loader") {
    // For good, and its owner then tries to end the process with success.
    std::thread([] {
      dl_iterate_phdr(
          [](dl_phdr_info*, size_t, void*) -> int {
            usleep(300'000);
            _exit(0);
          },
          nullptr);
    }).detach();
    usleep(20'000);
  }
  if (step == "crowd") {
    std::vector<std::jthread> threads(6);
    for (std::jthread& thread : threads) thread = std::jthread(Touch);
  }
}

}  // namespace

// cuvet maps each file whose symbols it reads.
extern "C" [[gnu::visibility("default")]] void* mmap(void* address, size_t bytes, int protection,
                                                     int flags, int file, off_t offset) noexcept {
  static char pages[16][4096];
  if (file >= 0 && on_reading != nullptr) std::exchange(on_reading, nullptr)();
  if (has_touched && file >= 0 && disk != Disk::kFast) {
    for (volatile char* page : pages) {
      if (disk == Disk::kSlow) *page = 1;
      HurryTimers();
    }
    disk = Disk::kFast;
  }
  return reinterpret_cast<void*>(
      syscall(SYS_mmap, address, bytes, protection, flags, file, offset));
}

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) Take(argv[i]);
}
