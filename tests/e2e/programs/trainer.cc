// Calls backward twice, from two lines. The first call throws.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <stdexcept>

#include "tests/e2e/programs/autograd.h"

int main() {
  at::Tensor weights = {};
  cudaMalloc(&weights.memory, 64);
  torch::autograd::Engine engine;
  try {
    engine.execute({}, {weights}, false, true, false, {});
  } catch (const std::runtime_error& error) {
    puts(error.what());
  }
  printf("%zu\n", engine.execute({}, {weights}, false, false, false, {{}, {}}).size());
}
