// Takes the steps that its arguments name, printing the result of each. After --small-stack, each
// runs on a thread that has one.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "tests/e2e/programs/small_stack.h"

namespace {

char host[128];

void* MakeBuffer() {
  void* buffer = nullptr;
  cudaMalloc(&buffer, 64);
  return buffer;
}

int Upload(size_t bytes, int kind = cudaMemcpyHostToDevice) {
  void* buffer = MakeBuffer();
  const cudaError_t result = cudaMemcpy(buffer, host, bytes, static_cast<cudaMemcpyKind>(kind));
  cudaFree(buffer);
  return result;
}

int OverrunElsewhere() {
  void* buffer = MakeBuffer();
  const cudaError_t result = cudaMemcpy(host, buffer, 65, cudaMemcpyDeviceToHost);
  cudaFree(buffer);
  return result;
}

// CUDA lets these two pass. The first is an error, the second a warning.
int Overlap() {
  char* buffer = static_cast<char*>(MakeBuffer());
  return cudaMemcpy(buffer + 1, buffer, 32, cudaMemcpyDeviceToDevice);
}
int Mislabel() { return cudaMemcpy(MakeBuffer(), MakeBuffer(), 64, cudaMemcpyHostToDevice); }

int OverlapAndOverrun() {
  char* buffer = static_cast<char*>(MakeBuffer());
  return cudaMemcpy(buffer + 1, buffer, 64, cudaMemcpyDeviceToDevice);
}

int CopyToMissingDevice() { return cudaMemcpyPeer(MakeBuffer(), 7, MakeBuffer(), 0, 64); }

int NewStream() {
  cudaStream_t stream = nullptr;
  return cudaStreamCreate(&stream);
}

int DropStream() {
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  return cudaStreamDestroy(stream);
}

int BadKindAsync(int kind = 7) {
  return cudaMemcpyAsync(MakeBuffer(), host, 64, static_cast<cudaMemcpyKind>(kind));
}

// As the first step, it comes before the driver has started.
int BadKindOnHost(int kind = 7) {
  char copy[] = "old";
  const int result = cudaMemcpy(copy, "new", sizeof(copy), static_cast<cudaMemcpyKind>(kind));
  return result == 0 && std::string_view(copy) != "new" ? -1 : result;
}

int BadKindAndOverlap(int kind = 7) {
  char* buffer = static_cast<char*>(MakeBuffer());
  return cudaMemcpy(buffer + 1, buffer, 32, static_cast<cudaMemcpyKind>(kind));
}

int OverlapRows() {
  char* buffer = static_cast<char*>(MakeBuffer());
  return cudaMemcpy2D(buffer + 1, 16, buffer, 16, 8, 4, cudaMemcpyDeviceToDevice);
}

int Exhaust() {
  void* buffer = nullptr;
  return cudaMalloc(&buffer, size_t{1} << 40);
}

constexpr struct {
  std::string_view name;
  int (*take)();
} kSteps[] = {
    {"correct", [] { return Upload(64); }},
    {"overrun", [] { return Upload(65); }},
    {"overrun_elsewhere", OverrunElsewhere},
    {"bad_kind", [] { return Upload(64, 7); }},
    {"bad_kind_async", [] { return BadKindAsync(); }},
    {"bad_kind_on_host", [] { return BadKindOnHost(); }},
    {"bad_kind_and_overlap", [] { return BadKindAndOverlap(); }},
    {"swapped", [] { return Upload(64, cudaMemcpyDeviceToHost); }},
    {"new_stream", NewStream},
    {"drop_stream", DropStream},
    {"overlap", Overlap},
    {"overlap_and_overrun", OverlapAndOverrun},
    {"overlap_rows", OverlapRows},
    {"mislabel", Mislabel},
    {"missing_device", CopyToMissingDevice},
    {"exhaust", Exhaust},
    {"leak", [] { return MakeBuffer() == nullptr ? 1 : 0; }},
    {"exit_3", []() -> int { exit(3); }},
};

}  // namespace

int main(int argc, char** argv) {
  bool has_small_stack = false;
  for (int i = 1; i < argc; ++i) {
    has_small_stack |= std::string_view(argv[i]) == "--small-stack";
    for (const auto& step : kSteps) {
      if (step.name != argv[i]) continue;
      printf("%s=%d\n", argv[i], has_small_stack ? OnSmallStack(step.take) : step.take());
    }
    fflush(stdout);
  }
}
