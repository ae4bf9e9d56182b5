// Ownership of the driver's state.

#ifndef TESTS_FAKE_CUDA_DRIVER_HANDLES_H_
#define TESTS_FAKE_CUDA_DRIVER_HANDLES_H_

#include <memory>
#include <unordered_map>
#include <utility>

namespace fake_cuda::driver {

// The one instance of T. It is never destroyed, since programs call CUDA from exit handlers.
template <typename T>
T& Global() {
  static T* const instance = new T;
  return *instance;
}

// Owns the objects whose addresses serve as handles, and tells live handles from stale ones.
template <typename T>
class Handles {
 public:
  static T* Add(T value) {
    auto object = std::make_unique<T>(std::move(value));
    T* handle = object.get();
    Global<Table>().emplace(handle, std::move(object));
    return handle;
  }

  static bool Has(const T* handle) { return Global<Table>().contains(handle); }

  static bool Remove(const T* handle) { return Global<Table>().erase(handle) != 0; }

  template <typename Predicate>
  static void RemoveIf(Predicate doomed) {
    std::erase_if(Global<Table>(), [&](const auto& entry) { return doomed(*entry.second); });
  }

 private:
  using Table = std::unordered_map<const T*, std::unique_ptr<T>>;
};

}  // namespace fake_cuda::driver

#endif  // TESTS_FAKE_CUDA_DRIVER_HANDLES_H_
