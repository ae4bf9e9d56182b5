#include "shim/event_threads.h"

#include <sys/syscall.h>

#include <algorithm>
#include <fstream>
#include <string_view>
#include <system_error>

namespace cuvet {

std::vector<std::filesystem::path> EventThreadFolders() {
  constexpr std::string_view kName = "cuda-EvtHandlr";
  std::vector<std::filesystem::path> folders;
  std::error_code error;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", error)) {
    if (ReadThreadFile(task.path() / "comm").starts_with(kName)) folders.push_back(task.path());
  }
  return folders;
}

std::optional<int> SystemCallOf(const std::filesystem::path& folder) {
  int call = 0;
  return std::ifstream(folder / "syscall") >> call ? std::optional(call) : std::nullopt;
}

bool IsAnyEventThreadBusy() {
  // After a dump that failed, the writer's threads wait in these for ever.
  constexpr int kIdleCalls[] = {SYS_poll, SYS_ppoll, SYS_epoll_wait, SYS_epoll_pwait, SYS_futex};
  return std::ranges::any_of(EventThreadFolders(), [&](const std::filesystem::path& folder) {
    if (const auto call = SystemCallOf(folder)) return std::ranges::count(kIdleCalls, *call) == 0;
    return ReadThreadFile(folder / "stat").find(") R ") != std::string::npos;
  });
}

std::string ReadThreadFile(const std::filesystem::path& path) {
  std::string text;
  std::getline(std::ifstream(path), text, '\0');
  return text;
}

}  // namespace cuvet
