// Runs a block of cuvet's kernels on the CPU, and checks each of its accesses.

#ifndef TESTS_FAKE_CUDA_HOST_BLOCK_H_
#define TESTS_FAKE_CUDA_HOST_BLOCK_H_

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "core/kernels/device/arguments.h"

namespace fake_cuda {

class DeviceMemory {
 public:
  virtual ~DeviceMemory() = default;

  // Both throw std::out_of_range for a bad address.
  virtual void Read(uint64_t address, void* to, size_t bytes) = 0;
  virtual void Write(uint64_t address, const void* from, size_t bytes) = 0;
};

class HostBlock {
 public:
  template <typename T>
  using Private = std::array<T, cuvet::kernels::kThreads>;

  HostBlock(uint32_t index, size_t image_bytes, DeviceMemory& memory)
      : index_(index), image_(image_bytes, kJunk), memory_(memory) {}

  uint32_t index() const { return index_; }

  template <typename Work>
  void Each(Work work) {
    for (uint32_t thread = 0; thread < cuvet::kernels::kThreads; ++thread) work(thread);
  }
  void Sync() {}
  void AwaitFetches() {}

  template <typename T, typename Combine>
  void Exchange(Private<T>& values, uint32_t bit, Combine combine) {
    const Private<T> before = values;
    Each([&](uint32_t thread) { values[thread] = combine(before[thread], before[thread ^ bit]); });
  }

  void Fetch(uint32_t offset, uint64_t address) {
    SetImage(offset, Load<cuvet::kernels::Chunk>(address));
  }

  template <typename T>
  T Image(uint32_t offset) {
    T value;
    std::memcpy(&value, InImage(offset, sizeof(T)), sizeof(T));
    return value;
  }
  template <typename T>
  void SetImage(uint32_t offset, T value) {
    std::memcpy(InImage(offset, sizeof(T)), &value, sizeof(T));
  }

  void LowerInImage(uint32_t offset, uint32_t value) {
    SetImage(offset, std::min(Image<uint32_t>(offset), value));
  }

  template <typename T>
  T Load(uint64_t address) {
    T value;
    memory_.Read(Aligned(address, sizeof(T)), &value, sizeof(T));
    return value;
  }
  template <typename T>
  void Store(uint64_t address, T value) {
    memory_.Write(Aligned(address, sizeof(T)), &value, sizeof(T));
  }

 private:
  static constexpr uint8_t kJunk = 0x7d;

  static uint64_t Aligned(uint64_t address, size_t bytes) {
    if ((address & (bytes - 1)) != 0) throw std::out_of_range("a misaligned access");
    return address;
  }

  [[gnu::noinline]] uint8_t* InImage(uint32_t offset, size_t bytes) {
    if (offset + bytes > image_.size()) throw std::out_of_range("an access beyond the image");
    return &image_[Aligned(offset, bytes)];
  }

  uint32_t index_;
  std::vector<uint8_t> image_;
  DeviceMemory& memory_;
};

}  // namespace fake_cuda

#endif  // TESTS_FAKE_CUDA_HOST_BLOCK_H_
