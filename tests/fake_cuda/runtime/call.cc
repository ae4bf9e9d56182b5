#include "tests/fake_cuda/runtime/call.h"

#include <utility>

#include "tests/fake_cuda/common/errors.h"
#include "tests/fake_cuda/runtime/devices.h"
#include "tests/fake_cuda/runtime/driver.h"

namespace fake_cuda::runtime {
namespace {

constexpr char kUnknownError[] = "unrecognized error code";

thread_local cudaError_t last_error = cudaSuccess;

bool Report(TracedCall& trace) {
  const auto tracer = Private().tracer.load();
  if (tracer != nullptr) tracer(trace);
  return tracer != nullptr;
}

}  // namespace

Call::Call(Needs needs, bool per_thread_stream, const TracedCall& trace) : trace_(trace) {
  if (needs == Needs::kNothing) return;
  // The driver comes first, so that a subscriber who arrives during cuInit sees this call too.
  status_ = IsUnloading() ? cudaErrorCudartUnloading : InitDriver();
  if (status_ != cudaSuccess) return;
  traced_ = trace_.callback_id != 0 && Report(trace_);
  UsePerThreadStream(per_thread_stream);
  if (needs == Needs::kContext) status_ = EnsureContext();
}

cudaError_t Call::Finish(cudaError_t result) {
  if (result != cudaSuccess && result != cudaErrorNotReady) last_error = result;
  if (traced_) {
    status_ = result;
    trace_.result = &status_;
    Report(trace_);
  }
  return result;
}

cudaError_t GetLastError() { return std::exchange(last_error, cudaSuccess); }

cudaError_t PeekAtLastError() { return last_error; }

const char* GetErrorName(cudaError_t error) {
  const ErrorText* text = FindErrorText(error);
  return text != nullptr ? text->runtime_name : kUnknownError;
}

const char* GetErrorString(cudaError_t error) {
  const ErrorText* text = FindErrorText(error);
  return text != nullptr ? text->description : kUnknownError;
}

}  // namespace fake_cuda::runtime
