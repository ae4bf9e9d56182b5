#ifndef CUVET_SHIM_EVENT_THREADS_H_
#define CUVET_SHIM_EVENT_THREADS_H_

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace cuvet {

// The folders, under /proc, of the threads that bear the name of the driver's event thread, oldest
// first. That one sleeps in poll. Those that it starts, as for host functions, inherit its name but
// sleep elsewhere.
std::vector<std::filesystem::path> EventThreadFolders();

// Empty if the thread is running, or the system does not say.
std::optional<bool> SleepsInPoll(const std::filesystem::path& folder);

// Whether the driver's event thread is known to be at work.
bool IsEventThreadBusy();

std::string ReadThreadFile(const std::filesystem::path& path);

}  // namespace cuvet

#endif  // CUVET_SHIM_EVENT_THREADS_H_
