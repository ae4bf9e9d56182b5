#include "tools/cli/launch/supervise.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>
#include <iostream>
#include <iterator>

namespace cuvet {
namespace {

// The exit statuses that shells use.
constexpr int kCannotExecute = 126;
constexpr int kNotFound = 127;

sigset_t SetOf(int signal) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  return set;
}

// A signal from the terminal, or to the whole group or job, reaches the program by itself, and a
// second one often cuts a clean shutdown short. Nothing in a signal tells how it was addressed, so
// an idle process of the same group is asked whether it got one too.
class GroupSignalDetector {
 public:
  // Call with signals blocked.
  GroupSignalDetector() {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return;
    pid_ = fork();
    if (pid_ == 0) {
      close(ends[0]);
      Serve(ends[1]);
    }
    close(ends[1]);
    socket_ = ends[0];
  }
  GroupSignalDetector(const GroupSignalDetector&) = delete;
  ~GroupSignalDetector() {
    close(socket_);
    if (pid_ > 0 && kill(pid_, SIGKILL) == 0) waitpid(pid_, nullptr, 0);
  }

  bool AlsoGot(int signal) const {
    auto byte = static_cast<char>(signal);
    return send(socket_, &byte, 1, MSG_NOSIGNAL) == 1 && read(socket_, &byte, 1) == 1 && byte != 0;
  }

 private:
  [[noreturn]] static void Serve(int socket) {
    // Change the name, or `pkill cuvet` would signal this process too and look like a group signal.
    prctl(PR_SET_NAME, "signal-witness");
    std::ifstream command_line("/proc/self/cmdline");
    std::memset(program_invocation_name, 0,
                std::distance(std::istreambuf_iterator(command_line), {}));
    // A sender that goes through a list of processes may reach this one a little later.
    constexpr timespec kGrace = {.tv_nsec = 20'000'000};
    for (char byte = 0; read(socket, &byte, 1) == 1;) {
      const sigset_t signal = SetOf(byte);
      byte = sigtimedwait(&signal, nullptr, &kGrace) > 0 ? 1 : 0;
      if (write(socket, &byte, 1) != 1) break;
    }
    _exit(0);
  }

  pid_t pid_ = -1;
  int socket_ = -1;
};

// Returns the status to exit with if the program cannot be run.
int Execute(std::vector<std::string> command) {
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (std::string& argument : command) argv.push_back(argument.data());
  argv.push_back(nullptr);
  execvp(argv[0], argv.data());
  const int error = errno;
  std::cerr << "cuvet: cannot run " << command[0] << ": " << std::strerror(error) << "\n";
  return error == ENOENT ? kNotFound : kCannotExecute;
}

}  // namespace

std::optional<int> Supervise(const std::vector<std::string>& command,
                             const std::function<void()>& if_not_run) {
  sigset_t relayed;
  sigset_t original;
  sigfillset(&relayed);
  for (const int stop : {SIGTSTP, SIGTTIN, SIGTTOU}) sigdelset(&relayed, stop);
  sigprocmask(SIG_BLOCK, &relayed, &original);
  // If SIGCHLD were ignored, the kernel would discard the program's exit status.
  const sighandler_t on_child = std::signal(SIGCHLD, SIG_DFL);
  const GroupSignalDetector detector;
  const pid_t child = fork();
  if (child < 0) return std::nullopt;
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // The one signal that cannot be passed on.
    std::signal(SIGCHLD, on_child);
    sigprocmask(SIG_SETMASK, &original, nullptr);
    const int status = Execute(command);
    if_not_run();
    _exit(status);
  }
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t info = {};
    const int signal = sigwaitinfo(&relayed, &info);
    if (signal <= 0 || signal == SIGCHLD) continue;
    const bool has_reached_it = detector.AlsoGot(signal) && getpgid(child) == getpgrp();
    if (!has_reached_it && info.si_pid != child) kill(child, signal);
  }
  return status;
}

void DieOf(int signal) {
  const rlimit no_core = {};  // cuvet's core dump would overwrite the program's.
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(signal, SIG_DFL);
  const sigset_t only = SetOf(signal);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(signal);
}

}  // namespace cuvet
