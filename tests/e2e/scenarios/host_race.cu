// The host's use of pinned memory while a copy is pending, under stream_order=1.
#include <aio.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <csetjmp>
#include <csignal>
#include <cstdio>

#include "tests/e2e/scenarios/resources.h"
#include "tests/e2e/scenarios/scenario.h"

namespace cuvet::scenarios {

constexpr char kWatch[] = "stream_order=1";

static char* PendingDownload(size_t bytes, size_t room, cudaStream_t stream) {
  char* pinned = Pinned(room);
  OK(cudaMemcpyAsync(pinned, Device(bytes), bytes, kDownload, stream));
  return pinned;
}

static void Store(volatile char* at, char value) { *at = value; }

#define HOST_BUG(...) (MarkBug(__FILE__, __LINE__, "host code"), __VA_ARGS__)

MISTAKE(ReadBeforeDownload, .warning = "host-race", .says = {"a download"}, .options = kWatch) {
  const cudaStream_t stream = Stream();
  const volatile char* pinned = PendingDownload(8 * kPage, 8 * kPage, stream);
  if (fixed) OK(cudaStreamSynchronize(stream));
  HOST_BUG(static_cast<void>(pinned[5 * kPage] + pinned[0]));
}

MISTAKE(OverwriteBeforeUpload, .warning = "host-race", .says = {"writes", "an upload"},
        .options = kWatch) {
  const cudaStream_t stream = Stream();
  const cudaEvent_t event = Event();
  char* device = Device(64);
  volatile char* pinned = Pinned(64);
  OK(cudaMemcpyAsync(device, const_cast<char*>(pinned), 64, kUpload, stream));
  OK(cudaEventRecord(event, stream));
  const char first = pinned[0];
  if (fixed) OK(cudaEventSynchronize(event));
  HOST_BUG(Store(pinned + 63, first));
}

MISTAKE(WriteFileBeforeDownload, .warning = "host-race", .says = {"reads"}, .options = kWatch) {
  const cudaStream_t stream = Stream();
  const int file = fileno(tmpfile());
  const char* pinned = PendingDownload(64, 64, stream);
  if (fixed) OK(cudaStreamSynchronize(stream));
  MarkBug(__FILE__, __LINE__, "write"), VERIFY(write(file, pinned, 64) == 64);
}

CORRECT(NeighboursInThePage, .options = kWatch) {
  const cudaStream_t stream = Stream();
  const int zeros = open("/dev/zero", O_RDONLY);
  const auto neighbour = [&] { return PendingDownload(64, 2 * kPage, stream) + 64; };
  *static_cast<volatile char*>(neighbour()) = 1;
  VERIFY(read(zeros, neighbour(), 8) == 8);
  VERIFY(syscall(SYS_read, zeros, neighbour(), 8) == 8);
  const iovec vector = {neighbour(), 8};
  VERIFY(readv(zeros, &vector, 1) == 8);
  VERIFY(fread(neighbour(), kPage, 1, fdopen(zeros, "r")) == 1);
}

CORRECT(NeighbourInALookedUpSystemCall, .options = kWatch) {
  const auto looked_up = reinterpret_cast<decltype(&read)>(dlsym(RTLD_DEFAULT, "read"));
  VERIFY(looked_up(open("/dev/zero", O_RDONLY), PendingDownload(64, 128, Stream()) + 64, 8) == 8);
}

CORRECT(NeighbourOnAThreadThatBlocksSignals, .options = kWatch) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  Store(PendingDownload(64, 128, Stream()) + 64, 1);
}

CORRECT(NeighbourInAsynchronousIo, .options = kWatch) {
  const auto start =
      reinterpret_cast<decltype(&aio_read)>(dlsym(dlopen("librt.so.1", RTLD_NOW), "aio_read"));
  const cudaStream_t stream = Stream();
  volatile char* neighbour = PendingDownload(64, 128, stream) + 64;
  int ends[2];
  VERIFY(pipe(ends) == 0);
  static aiocb request = {.aio_fildes = ends[0], .aio_buf = neighbour, .aio_nbytes = 1};
  VERIFY(start(&request) == 0);
  OK(cudaMemcpyAsync(const_cast<char*>(neighbour) - 64, Device(64), 64, kDownload, stream));
  VERIFY(write(ends[1], "x", 1) == 1);
  const auto error =
      reinterpret_cast<decltype(&aio_error)>(dlsym(dlopen("librt.so.1", RTLD_NOW), "aio_error"));
  while (error(&request) == EINPROGRESS) usleep(100);
  VERIFY(error(&request) == 0 && *neighbour == 'x');
}

CORRECT(HostFunctionReadsTheDownload, .options = kWatch) {
  const cudaStream_t stream = Stream();
  char* pinned = PendingDownload(64, 64, stream);
  OK(cuLaunchHostFunc(stream, [](void* data) { *static_cast<volatile char*>(data) = 1; }, pinned));
  OK(cudaStreamSynchronize(stream));
}

CORRECT(AFlagTellsOfTheDownload, .options = kWatch) {
  const cudaStream_t stream = Stream();
  volatile char* flag = Pinned(kPage);
  *flag = 0;
  const volatile char* pinned = PendingDownload(kPage, kPage, stream);
  OK(cudaMemsetAsync(const_cast<char*>(flag), 1, 1, stream));
  while (OnRealGpu() && *flag == 0) {
  }
  static_cast<void>(pinned[0] + 0);
}

static sigjmp_buf recovery;

CORRECT(TheProgramKeepsItsOwnFaults, .options = kWatch) {
  const cudaStream_t stream = Stream();
  volatile char* neighbour = PendingDownload(64, 128, stream) + 64;
  VERIFY(signal(SIGSEGV, [](int) { siglongjmp(recovery, 1); }) == SIG_DFL);
  // As CPython's subprocess does.
  if (vfork() == 0) _exit(signal(SIGSEGV, SIG_DFL) == SIG_ERR);
  volatile int faults = 0;
  if (sigsetjmp(recovery, 1) != 0) faults = faults + 1;
  *neighbour = 1;
  if (faults == 0) *static_cast<volatile char*>(Wild()) = 1;
  VERIFY(faults == 1);
}

}  // namespace cuvet::scenarios
