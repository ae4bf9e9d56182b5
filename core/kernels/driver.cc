#include "core/kernels/driver.h"

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "core/kernels/status.h"

namespace cuvet::kernels {

Driver::Driver(absl::FunctionRef<void*(const char*)> find) {
  const auto look_up = [&]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(find(name));
    if (function != nullptr) return;
    completeness_.Update(absl::UnavailableError(absl::StrCat(
        "the kernels need an NVIDIA driver, 525 or later, but libcuda.so.1 is missing or has no ",
        name)));
  };
#define CUVET_QUOTE(name) #name
#define CUVET_LOOK_UP(name) look_up(name, CUVET_QUOTE(name));
  CUVET_DRIVER_FUNCTIONS(CUVET_LOOK_UP)
#undef CUVET_LOOK_UP
#undef CUVET_QUOTE
}

absl::Status Driver::ToStatus(const char* function, CUresult result) const {
  if (result == CUDA_SUCCESS) return absl::OkStatus();
  const char* name = nullptr;
  cuGetErrorName(result, &name);
  return {result == CUDA_ERROR_OUT_OF_MEMORY ? absl::StatusCode::kResourceExhausted
                                             : absl::StatusCode::kInternal,
          absl::StrCat(function, " failed with ", name != nullptr ? name : absl::StrCat(result))};
}

ContextScope::ContextScope(const Driver& driver, CUcontext context) : driver_(driver) {
  CUcontext current = nullptr;
  driver.cuCtxGetCurrent(&current);
  if (current == context) return;
  result_ = driver.cuCtxPushCurrent(context);
  has_pushed_ = result_ == CUDA_SUCCESS;
}

ContextScope::~ContextScope() {
  CUcontext popped = nullptr;
  if (has_pushed_) driver_.cuCtxPopCurrent(&popped);
}

absl::Status OrderStreams(const Driver& driver, const StreamInContext& first,
                          const StreamInContext& then) {
  CUevent event = nullptr;
  const absl::Cleanup destroy = [&] {
    if (event != nullptr) driver.cuEventDestroy(event);
  };
  {
    const ContextScope scope(driver, first.context);
    CUVET_RETURN_IF_ERROR(CUVET_CALL(driver, cuEventCreate, &event, CU_EVENT_DISABLE_TIMING));
    CUVET_RETURN_IF_ERROR(CUVET_CALL(driver, cuEventRecord, event, first.stream));
  }
  const ContextScope scope(driver, then.context);
  return CUVET_CALL(driver, cuStreamWaitEvent, then.stream, event, 0);
}

}  // namespace cuvet::kernels
