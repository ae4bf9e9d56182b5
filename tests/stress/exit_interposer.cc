// Like a sanitizer, this changes the status of _exit and leaves _Exit alone.

#include <sys/syscall.h>
#include <unistd.h>

extern "C" void _exit(int) {
  syscall(SYS_exit_group, 66);
  __builtin_unreachable();
}
