#include "tests/e2e/programs/autograd.h"

#include <cuda_runtime_api.h>
#include <pthread.h>

#include <stdexcept>
#include <thread>

namespace torch::autograd {
namespace generated {

struct MulBackward0 {
  static void apply(const at::Tensor& tensor) { cudaMemset(tensor.memory, 0, 65); }
};

}  // namespace generated

std::vector<at::Tensor> Engine::execute(const std::vector<Edge>&,
                                        const std::vector<at::Tensor>& inputs, bool,
                                        bool create_graph, bool, const std::vector<Edge>& outputs) {
  std::thread([&] {
    pthread_setname_np(pthread_self(), "pt_autograd_0");
    generated::MulBackward0::apply(inputs[0]);
  }).join();
  if (create_graph) throw std::runtime_error("refused");
  return std::vector<at::Tensor>(outputs.size());
}

}  // namespace torch::autograd
