// The part of PyTorch's autograd that cuvet interposes, declared as PyTorch declares it.
#ifndef CUVET_TESTS_E2E_PROGRAMS_AUTOGRAD_H_
#define CUVET_TESTS_E2E_PROGRAMS_AUTOGRAD_H_

#include <vector>

namespace at {
struct Tensor {
  void* memory;
};
}  // namespace at

namespace torch::autograd {

struct Edge {};

struct Engine {
  // Overruns the first input on a thread of its own. Throws afterwards if `create_graph` is set.
  std::vector<at::Tensor> execute(const std::vector<Edge>& roots,
                                  const std::vector<at::Tensor>& inputs, bool keep_graph,
                                  bool create_graph, bool accumulate_grad,
                                  const std::vector<Edge>& outputs);
};

}  // namespace torch::autograd

#endif  // CUVET_TESTS_E2E_PROGRAMS_AUTOGRAD_H_
