// Interposes PyTorch's backward(). Its launches come from other threads, whose stacks do not show
// the line that called it.

#include "shim/loader/loader.h"
#include "shim/process.h"
#include "shim/thread_scope.h"

// torch::autograd::Engine::execute(roots, inputs, keep_graph, create_graph, accumulate_grad,
// outputs). The symbol spells out the parameters, so a release that changes them does not match.
#define CUVET_ENGINE_EXECUTE                                                                 \
  "_ZN5torch8autograd6Engine7executeERKSt6vectorINS0_4EdgeESaIS3_EERKS2_IN2at6TensorESaIS9_" \
  "EEbbbS7_"

namespace cuvet {
namespace {

constinit EntryPoint engine_execute(CUVET_ENGINE_EXECUTE, nullptr, Library::kTorch, nullptr, {}, 0);

}  // namespace

// It returns a vector, and so has the place for that as a first parameter, before `this`.
[[gnu::visibility("default")]] void* EngineExecute(void* result, void* engine, const void* roots,
                                                   const void* inputs, bool keep_graph,
                                                   bool create_graph, bool accumulate_grad,
                                                   const void* outputs) asm(CUVET_ENGINE_EXECUTE);

// No object here may have a destructor: PyTorch's exceptions pass through, and they belong to
// another copy of the C++ runtime.
void* EngineExecute(void* result, void* engine, const void* roots, const void* inputs,
                    bool keep_graph, bool create_graph, bool accumulate_grad, const void* outputs) {
  const Frame origin = CallerFrame();
  auto* real = reinterpret_cast<decltype(&EngineExecute)>(ExportTarget(engine_execute, origin.pc));
  Layer* layer = internal::layer.load();  // Null in a process that has not used CUDA.
  if (layer != nullptr) RunInternal([&] { layer->traces().EnterBackward(origin); });
  result = real(result, engine, roots, inputs, keep_graph, create_graph, accumulate_grad, outputs);
  if (layer != nullptr) RunInternal([&] { layer->traces().LeaveBackward(); });
  return result;
}

}  // namespace cuvet
