#ifndef TESTS_KERNELS_BUFFER_H_
#define TESTS_KERNELS_BUFFER_H_

#include <cuda.h>

#include <cstdint>
#include <vector>

namespace kernel_tests {

using Bytes = std::vector<uint8_t>;

Bytes RandomBytes(int64_t count, uint64_t seed);

// Makes a device's primary context current. There are two devices, with no access to each other.
void UseDevice(int device);

enum class Memory : uint8_t { kDevice, kOtherDevice, kOtherPool, kManaged, kPinned, kPageable };

// Memory of exactly the size of its contents, so that a kernel which strays faults.
class Buffer {
 public:
  explicit Buffer(const Bytes& contents, Memory memory = Memory::kDevice);
  Buffer(const Buffer&) = delete;
  ~Buffer();

  void* At(int64_t offset) const { return reinterpret_cast<void*>(address_ + offset); }
  Bytes Read() const;
  void Write(const Bytes& contents) const;

 private:
  Memory memory_;
  Bytes host_;
  CUdeviceptr address_ = 0;
};

}  // namespace kernel_tests

#endif  // TESTS_KERNELS_BUFFER_H_
