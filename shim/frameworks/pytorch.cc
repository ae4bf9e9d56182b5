// Interposes two of PyTorch's functions. Their symbols spell out their parameters, so a release
// that changes those does not match, and runs unhooked.

#include "shim/frameworks/frameworks.h"
#include "shim/loader/loader.h"
#include "shim/process.h"
#include "shim/thread_scope.h"

// torch::autograd::Engine::execute(roots, inputs, keep_graph, create_graph, accumulate_grad,
// outputs). Its launches come from other threads, whose stacks do not show the line that called it.
#define CUVET_ENGINE_EXECUTE                                                                 \
  "_ZN5torch8autograd6Engine7executeERKSt6vectorINS0_4EdgeESaIS3_EERKS2_IN2at6TensorESaIS9_" \
  "EEbbbS7_"

// c10::reportMemoryUsageToProfiler(pointer, bytes, total_allocated, total_reserved, device), which
// the caching allocator calls for each allocation, and with negative bytes for each free.
#define CUVET_REPORT_MEMORY "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"

namespace cuvet {

// c10::Device.
struct TorchDevice {
  static constexpr int8_t kCuda = 1;

  int8_t type;
  int8_t index;
};

namespace {

// Asks through PyTorch's stable C interface.
std::optional<CUstream> CurrentTorchStream(int device) {
  static auto* const get =
      FindFunction<int32_t(int32_t, CUstream*)>("aoti_torch_get_current_cuda_stream");
  CUstream stream = nullptr;
  return get != nullptr && get(device, &stream) == 0 ? std::optional(stream) : std::nullopt;
}

[[gnu::always_inline]] inline void RecordTensor(Layer& layer, Address base, int64_t bytes,
                                                int device, const Frame& origin) {
  constexpr std::string_view kAllocator = "PyTorch's allocator";
  if (bytes < 0) return layer.state().FreeTensor(base, kAllocator, origin);
  const std::optional<CUstream> stream =
      layer.options().stream_order ? CurrentTorchStream(device) : std::nullopt;
  last_torch_tensor = base;
  layer.state().AddTensor({.base = base,
                           .size = static_cast<size_t>(bytes),
                           .stream = stream.value_or(nullptr),
                           .has_stream = stream.has_value()},
                          kAllocator, origin);
}

constinit EntryPoint report_memory(CUVET_REPORT_MEMORY, nullptr, Library::kC10, nullptr, {}, {});
constinit EntryPoint engine_execute(CUVET_ENGINE_EXECUTE, nullptr, Library::kTorch, nullptr, {},
                                    {});

}  // namespace

bool ReportsTorchTensors(const LoadedObject& object) {
  return FindImportSlot(object.begin, CUVET_REPORT_MEMORY).address != 0;
}

[[gnu::visibility("default"), gnu::hot]] void ReportMemory(
    void* pointer, int64_t bytes, size_t allocated, size_t reserved,
    TorchDevice device) asm(CUVET_REPORT_MEMORY);

void ReportMemory(void* pointer, int64_t bytes, size_t allocated, size_t reserved,
                  TorchDevice device) {
  const Frame origin = CallerFrame();
  if (Layer* layer = ActiveLayer();
      layer != nullptr && device.type == TorchDevice::kCuda && bytes != 0) [[likely]] {
    RunInternal([&] __attribute__((always_inline)) {
      RecordTensor(*layer, reinterpret_cast<Address>(pointer), bytes, device.index, origin);
    });
  }
  auto* real = reinterpret_cast<decltype(&ReportMemory)>(ExportTarget(report_memory, origin.pc));
  if (real != nullptr) real(pointer, bytes, allocated, reserved, device);
}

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
  Layer* layer = ActiveLayer();
  if (layer != nullptr) RunInternal([&] { layer->traces().EnterBackward(origin); });
  result = real(result, engine, roots, inputs, keep_graph, create_graph, accumulate_grad, outputs);
  if (layer != nullptr) RunInternal([&] { layer->traces().LeaveBackward(); });
  return result;
}

}  // namespace cuvet
