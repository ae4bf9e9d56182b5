#ifndef CUVET_SHIM_EVENT_THREADS_H_
#define CUVET_SHIM_EVENT_THREADS_H_

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace cuvet {

// The folders, under /proc, of the threads that bear the name of the driver's event thread. That
// one sleeps in poll. Those that it starts, for host functions or dumps, inherit its name.
std::vector<std::filesystem::path> EventThreadFolders();

// The one that the thread sleeps in. Empty if it is running, or the system does not say.
std::optional<int> SystemCallOf(const std::filesystem::path& folder);

bool IsAnyEventThreadBusy();

std::string ReadThreadFile(const std::filesystem::path& path);

}  // namespace cuvet

#endif  // CUVET_SHIM_EVENT_THREADS_H_
