#include "tests/kernels/buffer.h"

#include <cstring>
#include <random>
#include <stdexcept>
#include <string>

namespace kernel_tests {
namespace {

void Must(CUresult result) {
  if (result != CUDA_SUCCESS) throw std::runtime_error("CUDA error " + std::to_string(result));
}

}  // namespace

Bytes RandomBytes(int64_t count, uint64_t seed) {
  std::mt19937_64 engine(seed);
  Bytes bytes(count + sizeof(uint64_t));
  for (int64_t at = 0; at < count; at += sizeof(uint64_t)) {
    const uint64_t word = engine();
    std::memcpy(&bytes[at], &word, sizeof(word));
  }
  bytes.resize(count);
  return bytes;
}

void UseDevice(int device) {
  CUcontext context = nullptr;
  Must(cuInit(0));
  Must(cuDevicePrimaryCtxRetain(&context, device));
  Must(cuCtxSetCurrent(context));
}

Buffer::Buffer(const Bytes& contents, Memory memory) : memory_(memory), host_(contents) {
  UseDevice(memory == Memory::kOtherDevice || memory == Memory::kOtherPool ? 1 : 0);
  const size_t size = contents.size();
  if (memory == Memory::kPageable) {
    address_ = reinterpret_cast<CUdeviceptr>(host_.data());
  } else if (memory == Memory::kPinned) {
    Must(cuMemAllocHost(reinterpret_cast<void**>(&address_), size));
  } else if (memory == Memory::kManaged) {
    Must(cuMemAllocManaged(&address_, size, CU_MEM_ATTACH_GLOBAL));
  } else if (memory == Memory::kOtherPool) {
    Must(cuMemAllocAsync(&address_, size, nullptr));
  } else {
    Must(cuMemAlloc(&address_, size));
  }
  UseDevice(0);
  Write(contents);
}

Buffer::~Buffer() {
  if (memory_ == Memory::kPinned) {
    cuMemFreeHost(At(0));
  } else if (memory_ != Memory::kPageable) {
    cuMemFree(address_);
  }
}

Bytes Buffer::Read() const {
  Bytes bytes(host_.size());
  Must(cuCtxSynchronize());
  Must(cuMemcpy(reinterpret_cast<CUdeviceptr>(bytes.data()), address_, bytes.size()));
  return bytes;
}

void Buffer::Write(const Bytes& contents) const {
  Must(cuMemcpy(address_, reinterpret_cast<CUdeviceptr>(contents.data()), contents.size()));
}

}  // namespace kernel_tests
