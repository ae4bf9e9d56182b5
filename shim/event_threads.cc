#include "shim/event_threads.h"

#include <sys/syscall.h>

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

std::optional<bool> SleepsInPoll(const std::filesystem::path& folder) {
  int call = 0;
  if (!(std::ifstream(folder / "syscall") >> call)) return std::nullopt;
  return call == SYS_poll || call == SYS_ppoll;
}

bool IsEventThreadBusy() {
  const std::vector<std::filesystem::path> folders = EventThreadFolders();
  if (folders.empty()) return false;
  if (const std::optional<bool> is_in_poll = SleepsInPoll(folders.front())) return !*is_in_poll;
  return ReadThreadFile(folders.front() / "stat").find(") R ") != std::string::npos;
}

std::string ReadThreadFile(const std::filesystem::path& path) {
  std::string text;
  std::getline(std::ifstream(path), text, '\0');
  return text;
}

}  // namespace cuvet
