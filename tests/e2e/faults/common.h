// What the programs that fault have in common.
#ifndef CUVET_TESTS_E2E_FAULTS_COMMON_H_
#define CUVET_TESTS_E2E_FAULTS_COMMON_H_

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>

// Far beyond any allocation, in elements.
inline constexpr long kWildOffset = 1L << 38;

// Tells the test which launch is to fault.
inline void Announce(const char* kernel, int line) {
  fprintf(stderr, "culprit %s %d\n", kernel, line);
}

template <typename T = int>
T* Buffer(size_t count = 256) {
  T* buffer = nullptr;
  if (cudaMalloc(&buffer, count * sizeof(T)) != cudaSuccess) exit(EXIT_FAILURE);
  return buffer;
}

inline cudaStream_t NewStream(unsigned flags = cudaStreamNonBlocking) {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, flags);
  return stream;
}

#endif  // CUVET_TESTS_E2E_FAULTS_COMMON_H_
