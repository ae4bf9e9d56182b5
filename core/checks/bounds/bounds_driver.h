#ifndef CUVET_CORE_CHECKS_BOUNDS_BOUNDS_DRIVER_H_
#define CUVET_CORE_CHECKS_BOUNDS_BOUNDS_DRIVER_H_

#include <optional>
#include <string>

#include "core/operations/operations.h"
#include "core/state/driver.h"

namespace cuvet {

// The calls that bounds=1 makes to the real driver, bypassing cuvet's hooks. They act on the
// current context, and none disturbs a capture.
class BoundsDriver {
 public:
  // Where a launch's handle leads. A member is null if the driver cannot say.
  struct Place {
    CUfunction function = nullptr;
    CUmodule module = nullptr;
    CUlibrary library = nullptr;
  };

  struct JitOptions {
    std::optional<int> optimization_level;
    std::optional<CUjit_cacheMode> cache_mode;
  };

  struct DeviceVariable {
    Address address = 0;
    size_t bytes = 0;
  };

  virtual ~BoundsDriver() = default;

  // Takes a CUfunction or a CUkernel.
  virtual Place Locate(CUfunction handle) = 0;
  virtual CUmodule ModuleOf(CUlibrary library) = 0;
  virtual std::optional<DeviceVariable> FindVariable(CUmodule module, const std::string& name) = 0;

  // Returns a cubin.
  virtual std::optional<std::string> Compile(const std::string& ptx, const JitOptions& options) = 0;
  // Loads a cubin or PTX as a new module, and finds the kernel in it.
  virtual std::optional<Place> Load(const std::string& code, const JitOptions& options,
                                    const std::string& kernel) = 0;
  virtual void Unload(CUmodule module, CUcontext context) = 0;

  // Both need a CUfunction, not a CUkernel.
  virtual std::optional<int> Attribute(CUfunction function, CUfunction_attribute attribute) = 0;
  virtual bool SetAttribute(CUfunction function, CUfunction_attribute attribute, int value) = 0;

  // These use the dimensions and attributes of `shape`, but not its function, arguments or stream.
  virtual Status Run(CUfunction function, void** arguments, const Launch& shape,
                     CUstream stream) = 0;
  virtual bool SetKernelNode(CUgraphExec executable, CUgraphNode node, CUfunction function,
                             void** arguments, const Launch& shape) = 0;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_BOUNDS_BOUNDS_DRIVER_H_
