// Contexts, reset, the last error, streams and capture.

#include "tests/conformance/fixture.h"
#include "tests/conformance/kernels.h"

namespace conformance {
namespace {

using ContextTest = CudaTest;
using CaptureTest = CudaTest;

bool IsKnown(const void* pointer) {
  unsigned type = 0;
  return cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, Address(pointer)) ==
         CUDA_SUCCESS;
}

bool PrimaryIsActive() {
  unsigned flags = 0;
  int active = 0;
  EXPECT_OK(cuDevicePrimaryCtxGetState(0, &flags, &active));
  return active != 0;
}

TEST_F(ContextTest, LastErrorOutlivesSuccessUntilRead) {
  EXPECT_EQ(cudaSetDevice(kAbsentDevice), cudaErrorInvalidDevice);
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT_EQ(cudaPeekAtLastError(), cudaErrorInvalidDevice);
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidDevice);
  EXPECT_EQ(cuMemFree(Address(PageableMemory())), CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(cudaGetLastError());
}

TEST_F(ContextTest, NoCurrentContext) {
  CUcontext primary = CurrentContext();
  EXPECT_OK(cuCtxSetCurrent(nullptr));
  CUdeviceptr address = 0;
  CUdevice device = 0;
  CUstreamCaptureStatus status;
  EXPECT_EQ(CurrentContext(), nullptr);
  EXPECT_EQ(cuMemAlloc(&address, 4), CUDA_ERROR_INVALID_CONTEXT);
  EXPECT_EQ(cuCtxGetDevice(&device), CUDA_ERROR_INVALID_CONTEXT);
  EXPECT_EQ(cuStreamIsCapturing(nullptr, &status), CUDA_ERROR_INVALID_CONTEXT);
  DeviceMemory(4);
  EXPECT_EQ(CurrentContext(), primary);
}

TEST_F(ContextTest, ResetFreesWhatTheContextOwns) {
  CUcontext primary = CurrentContext();
  const TwoMappings mapped;
  char* device = DeviceMemory(kChunk);
  char* pinned = PinnedMemory(kPage);
  char* pool = PoolMemory(kPage);
  EXPECT_OK(cudaHostRegister(PageableMemory(), kPage, 0));
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT_OK(cudaDeviceReset());

  CUdeviceptr address = 0;
  EXPECT_FALSE(PrimaryIsActive());
  EXPECT_EQ(CurrentContext(), primary);
  EXPECT_EQ(cuMemAlloc(&address, 4), CUDA_ERROR_CONTEXT_IS_DESTROYED);
  EXPECT_FALSE(IsKnown(device));
  EXPECT_FALSE(IsKnown(pinned));
  EXPECT_FALSE(IsKnown(PageableMemory()));

  EXPECT_EQ(cudaFree(device), cudaErrorInvalidValue);
  EXPECT_TRUE(PrimaryIsActive());
  EXPECT_EQ(CurrentContext(), primary);
  EXPECT_TRUE(IsKnown(mapped.pointer()));
  EXPECT_TRUE(IsKnown(pool));
  EXPECT_OK(cudaFree(pool));
}

TEST_F(ContextTest, ReleaseKeepsAContextThatOthersHold) {
  char* device = DeviceMemory(4);
  CUcontext primary = nullptr;
  EXPECT_OK(cuDevicePrimaryCtxRetain(&primary, 0));
  EXPECT_EQ(primary, CurrentContext());
  EXPECT_OK(cuDevicePrimaryCtxRelease(0));
  EXPECT_TRUE(IsKnown(device));
}

TEST_F(ContextTest, RuntimeUsesACreatedContext) {
  CUcontext primary = CurrentContext();
  CUcontext created = nullptr;
  CUcontext owner = nullptr;
  EXPECT_OK(cuCtxCreate(&created, nullptr, 0, 0));
  char* device = DeviceMemory(4);
  EXPECT_OK(cuPointerGetAttribute(&owner, CU_POINTER_ATTRIBUTE_CONTEXT, Address(device)));
  EXPECT_EQ(owner, created);
  EXPECT_OK(cuStreamGetCtx(NewStream(), &owner));
  EXPECT_EQ(owner, created);
  EXPECT_OK(cuCtxDestroy(created));
  EXPECT_EQ(CurrentContext(), primary);
  EXPECT_FALSE(IsKnown(device));
}

TEST_F(ContextTest, DeviceIsNotItsOwnPeer) {
  int can = -1;
  EXPECT_OK(cuDeviceCanAccessPeer(&can, 0, 0));
  EXPECT_EQ(can, 0);
  EXPECT_EQ(cuDeviceCanAccessPeer(&can, 0, kAbsentDevice), CUDA_ERROR_INVALID_DEVICE);
  EXPECT_EQ(cuCtxEnablePeerAccess(CurrentContext(), 0), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
  EXPECT_EQ(cudaDeviceEnablePeerAccess(kAbsentDevice, 0), cudaErrorInvalidDevice);
}

TEST_F(ContextTest, Events) {
  cudaEvent_t event = nullptr;
  float milliseconds = -1;
  EXPECT_OK(cudaEventCreate(&event));
  EXPECT_OK(cudaEventQuery(event));
  EXPECT_EQ(cudaEventElapsedTime(&milliseconds, event, event), cudaErrorInvalidResourceHandle);
  EXPECT_OK(cudaEventRecord(event, NewStream()));
  EXPECT_OK(cudaStreamWaitEvent(NewStream(), event));
  EXPECT_OK(cudaEventSynchronize(event));
  EXPECT_OK(cudaEventElapsedTime(&milliseconds, event, event));
  EXPECT_OK(cudaEventDestroy(event));
}

cudaStream_t BeginCapture(unsigned flags,
                          cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal) {
  cudaStream_t stream = NewStream(flags);
  EXPECT_OK(cudaStreamBeginCapture(stream, mode));
  return stream;
}

cudaError_t EndCapture(cudaStream_t stream) {
  cudaGraph_t graph = nullptr;
  return cudaStreamEndCapture(stream, &graph);
}

cudaStreamCaptureStatus StatusOf(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  EXPECT_OK(cudaStreamIsCapturing(stream, &status));
  return status;
}

TEST_F(CaptureTest, WorkRunsOnlyWhenTheGraphIsLaunched) {
  char* device = DeviceMemory(4);
  EXPECT_OK(cudaMemset(device, 1, 4));
  cudaStream_t stream = BeginCapture(cudaStreamDefault);
  EXPECT_EQ(StatusOf(stream), cudaStreamCaptureStatusActive);
  EXPECT_OK(cudaMemsetAsync(device, 2, 4, stream));
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t instance = nullptr;
  EXPECT_OK(cudaStreamEndCapture(stream, &graph));
  EXPECT_OK(cudaGraphInstantiate(&instance, graph, 0));
  EXPECT_OK(cudaGraphDestroy(graph));
  EXPECT_EQ(ReadByte(device), 1);
  EXPECT_OK(cudaGraphLaunch(instance, stream));
  EXPECT_EQ(ReadByte(device), 2);
  EXPECT_OK(cudaGraphExecDestroy(instance));
}

TEST_F(CaptureTest, AllocationInvalidatesUnlessRelaxed) {
  void* pointer = nullptr;
  cudaStream_t stream = BeginCapture(cudaStreamNonBlocking);
  EXPECT_EQ(cudaMalloc(&pointer, 4), cudaErrorStreamCaptureUnsupported);
  EXPECT_EQ(StatusOf(stream), cudaStreamCaptureStatusInvalidated);
  EXPECT_EQ(cudaLaunchKernel(EmptyKernel(), 1, 1, nullptr, 0, stream),
            cudaErrorStreamCaptureInvalidated);
  EXPECT_EQ(EndCapture(stream), cudaErrorStreamCaptureInvalidated);

  stream = BeginCapture(cudaStreamNonBlocking, cudaStreamCaptureModeRelaxed);
  EXPECT_OK(cudaMalloc(&pointer, 4));
  EXPECT_OK(EndCapture(stream));
}

TEST_F(CaptureTest, WaitingInvalidates) {
  cudaStream_t stream = BeginCapture(cudaStreamNonBlocking);
  EXPECT_EQ(cudaStreamSynchronize(stream), cudaErrorStreamCaptureUnsupported);
  EXPECT_EQ(EndCapture(stream), cudaErrorStreamCaptureInvalidated);

  stream = BeginCapture(cudaStreamNonBlocking);
  EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorStreamCaptureUnsupported);
  EXPECT_EQ(EndCapture(stream), cudaErrorStreamCaptureInvalidated);
}

TEST_F(CaptureTest, SynchronousCopyLeavesANonBlockingCaptureIntact) {
  char* device = DeviceMemory(4);
  cudaStream_t stream = BeginCapture(cudaStreamNonBlocking);
  EXPECT_OK(cudaMemcpy(PageableMemory(), device, 4, cudaMemcpyDeviceToHost));
  EXPECT_OK(EndCapture(stream));
}

TEST_F(CaptureTest, LegacyStreamConflictsWithABlockingCapture) {
  char* device = DeviceMemory(4);
  EXPECT_EQ(cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal),
            cudaErrorStreamCaptureUnsupported);
  cudaStream_t stream = BeginCapture(cudaStreamDefault);
  cudaStreamCaptureStatus status;
  EXPECT_EQ(cudaStreamIsCapturing(nullptr, &status), cudaErrorStreamCaptureImplicit);
  EXPECT_EQ(StatusOf(stream), cudaStreamCaptureStatusActive);
  EXPECT_EQ(cudaMemsetAsync(device, 0, 4, nullptr), cudaErrorStreamCaptureImplicit);
  EXPECT_EQ(EndCapture(stream), cudaErrorStreamCaptureInvalidated);
  EXPECT_EQ(EndCapture(stream), cudaErrorIllegalState);
}

TEST_F(CaptureTest, QueriesLeaveACaptureIntact) {
  char* device = DeviceMemory(4);
  cudaStream_t stream = BeginCapture(cudaStreamDefault);
  size_t size = 0;
  size_t total = 0;
  CUcontext context = nullptr;
  CUkernel kernel = nullptr;
  CUfunction function = nullptr;
  EXPECT_TRUE(IsKnown(device));
  EXPECT_OK(cuMemGetAddressRange(nullptr, &size, Address(device)));
  EXPECT_OK(cuMemGetInfo(&size, &total));
  EXPECT_OK(cuStreamGetCtx(stream, &context));
  EXPECT_OK(cudaGetKernel(&kernel, StoreKernel()));
  EXPECT_OK(cuKernelGetFunction(&function, kernel));
  EXPECT_OK(EndCapture(stream));
}

TEST_F(CaptureTest, EventsCarryACaptureToOtherStreams) {
  cudaEvent_t event = nullptr;
  EXPECT_OK(cudaEventCreate(&event));
  cudaStream_t other = NewStream();
  cudaStream_t stream = BeginCapture(cudaStreamDefault);
  EXPECT_OK(cudaEventRecord(event, stream));
  EXPECT_OK(cudaStreamWaitEvent(other, event));
  EXPECT_EQ(StatusOf(other), cudaStreamCaptureStatusActive);
  EXPECT_OK(cudaEventRecord(event, other));
  EXPECT_OK(cudaStreamWaitEvent(stream, event));
  EXPECT_OK(EndCapture(stream));
  EXPECT_EQ(StatusOf(other), cudaStreamCaptureStatusNone);
}

}  // namespace
}  // namespace conformance
