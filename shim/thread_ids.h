#ifndef CUVET_SHIM_THREAD_IDS_H_
#define CUVET_SHIM_THREAD_IDS_H_

#include <cstdlib>
#include <filesystem>
#include <vector>

namespace cuvet {

// Linux's ids of this process's threads. Empty if /proc is not mounted.
inline std::vector<long> ThreadIds() {
  std::vector<long> threads;
  std::error_code error;
  for (std::filesystem::directory_iterator task("/proc/self/task", error), end; task != end;
       task.increment(error)) {
    threads.push_back(std::atol(task->path().filename().c_str()));
  }
  return threads;
}

}  // namespace cuvet

#endif  // CUVET_SHIM_THREAD_IDS_H_
