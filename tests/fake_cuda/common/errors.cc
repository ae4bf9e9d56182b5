#include "tests/fake_cuda/common/errors.h"

#include <cuda.h>
#include <driver_types.h>

namespace fake_cuda {
namespace {

#define BOTH(driver, runtime, text) \
  {CUDA_ERROR_##driver, "CUDA_ERROR_" #driver, "cudaError" #runtime, text}
#define RUNTIME(runtime, text) {cudaError##runtime, nullptr, "cudaError" #runtime, text}

constexpr ErrorText kErrors[] = {
    {CUDA_SUCCESS, "CUDA_SUCCESS", "cudaSuccess", "no error"},
    BOTH(INVALID_VALUE, InvalidValue, "invalid argument"),
    BOTH(OUT_OF_MEMORY, MemoryAllocation, "out of memory"),
    BOTH(NOT_INITIALIZED, InitializationError, "initialization error"),
    BOTH(DEINITIALIZED, CudartUnloading, "driver shutting down"),
    RUNTIME(InvalidConfiguration, "invalid configuration argument"),
    RUNTIME(InvalidPitchValue, "invalid pitch argument"),
    RUNTIME(InvalidSymbol, "invalid device symbol"),
    RUNTIME(InvalidChannelDescriptor, "invalid channel descriptor"),
    RUNTIME(InvalidMemcpyDirection, "invalid copy direction for memcpy"),
    RUNTIME(InsufficientDriver, "CUDA driver version is insufficient for CUDA runtime version"),
    BOTH(CALL_REQUIRES_NEWER_DRIVER, CallRequiresNewerDriver,
         "API call is not supported in the installed CUDA driver"),
    RUNTIME(MissingConfiguration, "__global__ function call is not configured"),
    RUNTIME(InvalidDeviceFunction, "invalid device function"),
    BOTH(NO_DEVICE, NoDevice, "no CUDA-capable device is detected"),
    BOTH(INVALID_DEVICE, InvalidDevice, "invalid device ordinal"),
    BOTH(INVALID_IMAGE, InvalidKernelImage, "device kernel image is invalid"),
    BOTH(INVALID_CONTEXT, DeviceUninitialized, "invalid device context"),
    BOTH(NO_BINARY_FOR_GPU, NoKernelImageForDevice,
         "no kernel image is available for execution on the device"),
    BOTH(PEER_ACCESS_UNSUPPORTED, PeerAccessUnsupported,
         "peer access is not supported between these two devices"),
    BOTH(INVALID_PTX, InvalidPtx, "a PTX JIT compilation failed"),
    BOTH(FILE_NOT_FOUND, FileNotFound, "file not found"),
    BOTH(INVALID_HANDLE, InvalidResourceHandle, "invalid resource handle"),
    BOTH(ILLEGAL_STATE, IllegalState, "the operation cannot be performed in the present state"),
    BOTH(NOT_FOUND, SymbolNotFound, "named symbol not found"),
    BOTH(NOT_READY, NotReady, "device not ready"),
    BOTH(ILLEGAL_ADDRESS, IllegalAddress, "an illegal memory access was encountered"),
    BOTH(LAUNCH_OUT_OF_RESOURCES, LaunchOutOfResources, "too many resources requested for launch"),
    BOTH(PEER_ACCESS_ALREADY_ENABLED, PeerAccessAlreadyEnabled, "peer access is already enabled"),
    BOTH(PEER_ACCESS_NOT_ENABLED, PeerAccessNotEnabled, "peer access has not been enabled"),
    BOTH(CONTEXT_IS_DESTROYED, ContextIsDestroyed, "context is destroyed"),
    BOTH(HOST_MEMORY_ALREADY_REGISTERED, HostMemoryAlreadyRegistered,
         "part or all of the requested memory range is already mapped"),
    BOTH(HOST_MEMORY_NOT_REGISTERED, HostMemoryNotRegistered,
         "pointer does not correspond to a registered memory region"),
    BOTH(MISALIGNED_ADDRESS, MisalignedAddress, "misaligned address"),
    BOTH(LAUNCH_FAILED, LaunchFailure, "unspecified launch failure"),
    BOTH(ASSERT, Assert, "device-side assert triggered"),
    BOTH(ECC_UNCORRECTABLE, ECCUncorrectable, "uncorrectable ECC error encountered"),
    BOTH(NVLINK_UNCORRECTABLE, NvlinkUncorrectable,
         "uncorrectable NVLink error detected during the execution"),
    BOTH(COOPERATIVE_LAUNCH_TOO_LARGE, CooperativeLaunchTooLarge,
         "too many blocks in cooperative launch"),
    BOTH(NOT_PERMITTED, NotPermitted, "operation not permitted"),
    BOTH(NOT_SUPPORTED, NotSupported, "operation not supported"),
    BOTH(STREAM_CAPTURE_UNSUPPORTED, StreamCaptureUnsupported,
         "operation not permitted when stream is capturing"),
    BOTH(STREAM_CAPTURE_INVALIDATED, StreamCaptureInvalidated,
         "operation failed due to a previous error during capture"),
    BOTH(STREAM_CAPTURE_MERGE, StreamCaptureMerge,
         "operation would result in a merge of separate capture sequences"),
    BOTH(STREAM_CAPTURE_UNMATCHED, StreamCaptureUnmatched,
         "capture was not ended in the same stream as it began"),
    BOTH(STREAM_CAPTURE_IMPLICIT, StreamCaptureImplicit,
         "operation would make the legacy stream depend on a capturing blocking stream"),
    BOTH(CAPTURED_EVENT, CapturedEvent,
         "operation not permitted on an event last recorded in a capturing stream"),
    BOTH(STREAM_CAPTURE_WRONG_THREAD, StreamCaptureWrongThread,
         "attempt to terminate a thread-local capture sequence from another thread"),
    BOTH(INVALID_CLUSTER_SIZE, InvalidClusterSize,
         "a kernel launch error has occurred due to cluster misconfiguration"),
    BOTH(UNKNOWN, Unknown, "unknown error"),
};

}  // namespace

const ErrorText* FindErrorText(int code) {
  for (const ErrorText& error : kErrors) {
    if (error.code == code) return &error;
  }
  return nullptr;
}

}  // namespace fake_cuda
