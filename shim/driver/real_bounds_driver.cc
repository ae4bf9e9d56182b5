#include <vector>

#include "shim/driver/driver_functions.h"
#include "shim/driver/real_drivers.h"

namespace cuvet {
namespace {

// The options as the driver takes them.
struct JitArrays {
  explicit JitArrays(const BoundsDriver::JitOptions& options) {
    if (options.optimization_level) Add(CU_JIT_OPTIMIZATION_LEVEL, *options.optimization_level);
    if (options.cache_mode) Add(CU_JIT_CACHE_MODE, *options.cache_mode);
  }

  void Add(CUjit_option key, uintptr_t value) {
    keys.push_back(key);
    values.push_back(reinterpret_cast<void*>(value));
  }

  std::vector<CUjit_option> keys;
  std::vector<void*> values;
};

class RealBoundsDriver : public BoundsDriver, private DriverCaller {
 public:
  Place Locate(CUfunction handle) override {
    Place place;
    Relaxed([&] {
      place.function = InCurrentContext(handle);
      if (place.function != handle)
        Call(&F::cuKernelGetLibrary, &place.library, reinterpret_cast<CUkernel>(handle));
      return Call(&F::cuFuncGetModule, &place.module, place.function);
    });
    return place;
  }

  CUmodule ModuleOf(CUlibrary library) override {
    CUmodule module = nullptr;
    CallRelaxed(&F::cuLibraryGetModule, &module, library);
    return module;
  }

  std::optional<DeviceVariable> FindVariable(CUmodule module, const std::string& name) override {
    CUdeviceptr address = 0;
    size_t bytes = 0;
    if (CallRelaxed(&F::cuModuleGetGlobal_v2, &address, &bytes, module, name.c_str()) !=
        CUDA_SUCCESS)
      return std::nullopt;
    return DeviceVariable{address, bytes};
  }

  // Only the linker hands out the code that it has compiled.
  std::optional<std::string> Compile(const std::string& ptx, const JitOptions& options) override {
    JitArrays jit(options);
    CUlinkState link = nullptr;
    if (CallRelaxed(&F::cuLinkCreate_v2, jit.keys.size(), jit.keys.data(), jit.values.data(),
                    &link) != CUDA_SUCCESS)
      return std::nullopt;
    const absl::Cleanup destroy = [&] { CallRelaxed(&F::cuLinkDestroy, link); };
    void* cubin = nullptr;
    size_t bytes = 0;
    if (CallRelaxed(&F::cuLinkAddData_v2, link, CU_JIT_INPUT_PTX, const_cast<char*>(ptx.c_str()),
                    ptx.size() + 1, "cuvet", 0, nullptr, nullptr) != CUDA_SUCCESS ||
        CallRelaxed(&F::cuLinkComplete, link, &cubin, &bytes) != CUDA_SUCCESS) {
      return std::nullopt;
    }
    return std::string(static_cast<const char*>(cubin), bytes);
  }

  std::optional<Place> Load(const std::string& code, const JitOptions& options,
                            const std::string& kernel) override {
    JitArrays jit(options);
    Place place;
    if (CallRelaxed(&F::cuModuleLoadDataEx, &place.module, code.c_str(), jit.keys.size(),
                    jit.keys.data(), jit.values.data()) != CUDA_SUCCESS)
      return std::nullopt;
    if (CallRelaxed(&F::cuModuleGetFunction, &place.function, place.module, kernel.c_str()) ==
        CUDA_SUCCESS)
      return place;
    CallRelaxed(&F::cuModuleUnload, place.module);
    return std::nullopt;
  }

  void Unload(CUmodule module, CUcontext context) override {
    RelaxedIn(context, [&] { Call(&F::cuModuleUnload, module); });
  }

  std::optional<int> Attribute(CUfunction function, CUfunction_attribute attribute) override {
    return Ask<int>(&F::cuFuncGetAttribute, attribute, function);
  }

  bool SetAttribute(CUfunction function, CUfunction_attribute attribute, int value) override {
    return Succeeds(&F::cuFuncSetAttribute, function, attribute, value);
  }

  Status Run(CUfunction function, void** arguments, const Launch& shape, CUstream stream) override {
    if (shape.config != nullptr) {
      CUlaunchConfig config = *shape.config;
      config.hStream = stream;
      return Call(&F::cuLaunchKernelEx, &config, function, arguments, nullptr);
    }
    const auto launch = [&](auto member, auto... extra) {
      return Call(member, function, shape.grid.x, shape.grid.y, shape.grid.z, shape.block.x,
                  shape.block.y, shape.block.z, shape.shared_bytes, stream, arguments, extra...);
    };
    return shape.is_cooperative ? launch(&F::cuLaunchCooperativeKernel)
                                : launch(&F::cuLaunchKernel, nullptr);
  }

  bool SetKernelNode(CUgraphExec executable, CUgraphNode node, CUfunction function,
                     void** arguments, const Launch& shape) override {
    const CUDA_KERNEL_NODE_PARAMS_v2 parameters = {
        function,      shape.grid.x,  shape.grid.y,  shape.grid.z,
        shape.block.x, shape.block.y, shape.block.z, static_cast<unsigned>(shape.shared_bytes),
        arguments};
    return CallRelaxed(&F::cuGraphExecKernelNodeSetParams_v2, executable, node, &parameters) ==
           CUDA_SUCCESS;
  }
};

}  // namespace

std::unique_ptr<BoundsDriver> MakeRealBoundsDriver() {
  return std::make_unique<RealBoundsDriver>();
}

}  // namespace cuvet
