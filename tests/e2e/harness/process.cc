#include "tests/e2e/harness/process.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "tests/e2e/harness/files.h"

namespace cuvet::e2e {
namespace {

constexpr unsigned kHangSeconds = 60;
constexpr int kCouldNotStart = 125;

[[noreturn]] void Become(Command command, const std::string& out, const std::string& err) {
  if (freopen(out.c_str(), "a", stdout) == nullptr) _exit(kCouldNotStart);
  if (freopen(err.c_str(), "a", stderr) == nullptr) _exit(kCouldNotStart);
  for (const auto& [name, value] : command.environment) setenv(name.c_str(), value.c_str(), 1);
  const rlimit no_core_dump = {};
  setrlimit(RLIMIT_CORE, &no_core_dump);

  std::vector<char*> argv(command.argv.size() + 1);
  for (size_t i = 0; i < command.argv.size(); ++i) argv[i] = command.argv[i].data();
  execvp(argv[0], argv.data());
  perror(argv[0]);
  fflush(stderr);
  _exit(kCouldNotStart);
}

int Await(pid_t pid) {
  // Without SA_RESTART, the alarm ends the wait.
  struct sigaction interrupt = {};
  interrupt.sa_handler = [](int) {};
  sigaction(SIGALRM, &interrupt, nullptr);
  alarm(kHangSeconds);
  int state = 0;
  while (waitpid(pid, &state, 0) < 0 && errno == EINTR) kill(pid, SIGKILL);
  alarm(0);
  return state;
}

}  // namespace

Exit Execute(const Command& command) {
  const TemporaryFolder folder;
  fflush(nullptr);  // Or the child would write the test's pending output again.
  const pid_t pid = fork();
  if (pid == 0) Become(command, folder / "out", folder / "err");
  if (pid < 0) throw std::system_error(errno, std::generic_category(), command.argv[0]);
  const int state = Await(pid);
  return {.pid = pid,
          .status = WIFEXITED(state) ? WEXITSTATUS(state) : -1,
          .signal = WIFSIGNALED(state) ? WTERMSIG(state) : 0,
          .out = ReadFile(folder / "out"),
          .err = ReadFile(folder / "err")};
}

}  // namespace cuvet::e2e
