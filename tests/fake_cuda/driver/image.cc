// Finds the PTX in what a program passes to the module and library loaders.

#include <dlfcn.h>
#include <fatbinary_section.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "tests/fake_cuda/driver/log.h"
#include "tests/fake_cuda/driver/machine.h"
#include "tests/fake_cuda/driver/program.h"

namespace fake_cuda::driver {
namespace {

constexpr uint32_t kFatBinaryMagic = 0xba55ed50;
constexpr uint32_t kElfMagic = 0x464c457f;
constexpr uint16_t kPtxEntry = 1;
constexpr uint64_t kCompressionFlags = 0xf000;

struct FatBinaryHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_bytes;
  uint64_t payload_bytes;
};

struct EntryHeader {
  uint16_t kind;
  uint16_t version;
  uint32_t header_bytes;
  uint64_t payload_bytes;
  uint8_t unused[24];
  uint64_t flags;
};

template <typename T>
T Read(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(value));
  return value;
}

// Compares as strings, so as not to read past the end of a short text.
bool StartsWith(const char* image, uint32_t magic) {
  return std::strncmp(image, reinterpret_cast<const char*>(&magic), sizeof(magic)) == 0;
}

std::string_view PtxInFatBinary(const char* image) {
  const auto header = Read<FatBinaryHeader>(image);
  const char* next = image + header.header_bytes;
  for (const char* end = next + header.payload_bytes; next < end;) {
    const auto entry = Read<EntryHeader>(next);
    const char* payload = next + entry.header_bytes;
    if (entry.kind == kPtxEntry && (entry.flags & kCompressionFlags) == 0) {
      return {payload, strnlen(payload, entry.payload_bytes)};
    }
    next = payload + entry.payload_bytes;
  }
  return {};
}

CUresult ReadHostKernels(Program& program) {
  const char* path = std::getenv("FAKE_CUDA_HOST_KERNELS");
  void* library = path != nullptr ? dlopen(path, RTLD_NOW) : nullptr;
  if (library == nullptr) {
    return Fail(CUDA_ERROR_NO_BINARY_FOR_GPU, "The fake needs uncompressed PTX");
  }
  const auto list =
      reinterpret_cast<decltype(&FakeCudaHostKernels)>(dlsym(library, "FakeCudaHostKernels"));
  for (const HostKernel* kernel = list(); kernel->name != nullptr; ++kernel) {
    program.kernels.push_back(
        {.name = kernel->name, .parameters = {{0, kernel->argument_bytes}}, .on_host = kernel});
  }
  return CUDA_SUCCESS;
}

}  // namespace

CUresult ReadImage(const void* image, Program& program) {
  if (image == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const char* bytes = static_cast<const char*>(image);
  if (StartsWith(bytes, FATBINC_MAGIC)) {
    bytes = reinterpret_cast<const char*>(Read<__fatBinC_Wrapper_t>(bytes).data);
  }
  std::string_view ptx;
  if (StartsWith(bytes, kFatBinaryMagic)) {
    ptx = PtxInFatBinary(bytes);
  } else if (!StartsWith(bytes, kElfMagic)) {
    ptx = bytes;
    if (ptx.find(".version") == std::string_view::npos) return CUDA_ERROR_INVALID_IMAGE;
  }
  if (ptx.empty()) return ReadHostKernels(program);
  const auto number_after = [&](std::string_view word) {
    const size_t at = ptx.find(word);
    return at != std::string_view::npos ? std::atoi(ptx.data() + at + word.size()) : 0;
  };
  if (number_after(".version") > 9) return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
  if (number_after(".target sm_") > GetMachine().compute_major * 10 + 9)
    return CUDA_ERROR_INVALID_PTX;
  program = ParsePtx(ptx);
  const auto text = std::make_shared<const std::string>(ptx);
  for (KernelCode& kernel : program.kernels) kernel.ptx = text;
  return CUDA_SUCCESS;
}

}  // namespace fake_cuda::driver
