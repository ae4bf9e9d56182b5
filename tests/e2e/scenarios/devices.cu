// Machines with two devices. Memory is on device 0, and kernels run on device 1.
#include "tests/e2e/scenarios/julia.h"
#include "tests/e2e/scenarios/resources.h"
#include "tests/e2e/scenarios/scenario.h"

namespace cuvet::scenarios {

__global__ void Receive(char*) {}
__global__ void ReceiveDoubles(double*) {}
__global__ void Touch(char* data) { *data = 1; }
__global__ void TouchAll(char* a, char* b, char* c) { *a = *b = *c = 1; }

// Laid out as a strided view is in Julia, and as any other large struct.
template <typename Parent>
struct SubArray {
  int64_t indices[8];
  Parent parent;
};
struct Pointer {
  void* pointer;
};
template <typename Parent>
__global__ void TouchView(SubArray<Parent> view) {
  *static_cast<char*>(view.parent.pointer) = 1;
}

constexpr char kPeers[] = "DEVICES=2 PEER=1";
constexpr char kStrangers[] = "DEVICES=2 PEER=0";

static void SwitchToDevice1(bool with_peer_access) {
  OK(cudaSetDevice(1));
  if (with_peer_access) OK(cudaDeviceEnablePeerAccess(0, 0));
}

static void OpenDefaultPoolToDevice1() {
  cudaMemPool_t pool = nullptr;
  OK(cudaDeviceGetDefaultMemPool(&pool, 0));
  const cudaMemAccessDesc access = {{cudaMemLocationTypeDevice, 1},
                                    cudaMemAccessFlagsProtReadWrite};
  OK(cudaMemPoolSetAccess(pool, &access, 1));
}

MISTAKE(PeerAccessNotEnabled, .warning = "launch-unreachable-argument",
        .says = {"device 0", "device 1", "EnablePeerAccess"}, .machine = kPeers) {
  char* memory = Device(64);
  SwitchToDevice1(fixed);
  BUG_LAUNCH(Receive<<<1, 1>>>(memory));
}

MISTAKE(PeerAccessDisabledAgain, .warning = "launch-unreachable-argument", .machine = kPeers) {
  char* memory = Device(64);
  SwitchToDevice1(true);
  OK_LAUNCH(Receive<<<1, 1>>>(memory));
  if (!fixed) OK(cudaDeviceDisablePeerAccess(0));
  BUG_LAUNCH(Receive<<<1, 1>>>(memory));
}

MISTAKE(PeerAccessEnabledTheOtherWay, .warning = "launch-unreachable-argument", .machine = kPeers) {
  char* memory = Device(64);
  OK(cudaDeviceEnablePeerAccess(1, 0));
  SwitchToDevice1(fixed);
  BUG_LAUNCH(Receive<<<1, 1>>>(memory));
}

MISTAKE(DevicesAreNoPeers, .warning = "launch-unreachable-argument",
        .says = {"device 0", "device 1"}, .machine = kStrangers) {
  char* memory = fixed ? Managed(64) : Device(64);
  SwitchToDevice1(false);
  BUG_LAUNCH(Receive<<<1, 1>>>(memory));
}

MISTAKE(PoolIgnoresPeerAccess, .warning = "launch-unreachable-argument", .says = {"PoolSetAccess"},
        .machine = kPeers) {
  char* memory = Pooled(64, nullptr);
  if (fixed) OpenDefaultPoolToDevice1();
  SwitchToDevice1(!fixed);
  BUG_LAUNCH(Receive<<<1, 1>>>(memory));
}

MISTAKE(MappingIgnoresPeerAccess, .warning = "launch-unreachable-argument",
        .says = {"cuMemSetAccess"}, .machine = kPeers) {
  char* memory = MapGranule(Reserved(1));
  if (fixed) GrantAccess(memory, 1);
  SwitchToDevice1(!fixed);
  BUG_LAUNCH(Receive<<<1, 1>>>(memory));
}

MISTAKE(BlockedUnreachableArgument, .warning = "launch-unreachable-argument",
        .options = "on_error=block", .machine = kPeers) {
  char* memory = Device(64);
  SwitchToDevice1(fixed);
  const int result = BUG_LAUNCH(Touch<<<1, 1>>>(memory));
  VERIFY(fixed || result != cudaSuccess);
  OK_LAUNCH(Touch<<<1, 1>>>(Device(64)));
}

MISTAKE(BlockedJuliaArrayOfOtherDevice, .warning = "launch-unreachable-argument",
        .says = {"clear", "CuDeviceArray", "device 0"}, .options = "on_error=block",
        .machine = kPeers) {
  CuDeviceArray array = {Pooled(64, nullptr)};
  void* arguments[] = {&array};
  if (fixed) OpenDefaultPoolToDevice1();
  SwitchToDevice1(false);
  const CUfunction kernel = LoadJuliaKernel();
  const int result = BUG(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  VERIFY(fixed || result != CUDA_SUCCESS);
  array.pointer = Pooled(64, nullptr);
  OK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
}

MISTAKE(GrantedPeerAccessIsHidden, .warning = "launch-unreachable-argument", .machine = kPeers,
        .repair = Repair::kSucceeds) {
  char* memory = Device(64);
  SwitchToDevice1(fixed);
  BUG_LAUNCH(Touch<<<1, 1>>>(memory));
  if (fixed) OK(cudaDeviceDisablePeerAccess(0));
  VERIFY(TRY(cudaDeviceDisablePeerAccess(0)) == cudaErrorPeerAccessNotEnabled);
  if (!fixed) OK_LAUNCH(Touch<<<1, 1>>>(memory));
  OK(cudaDeviceEnablePeerAccess(0, 0));
  VERIFY(TRY(cudaDeviceEnablePeerAccess(0, 0)) == cudaErrorPeerAccessAlreadyEnabled);
  OK_LAUNCH(Touch<<<1, 1>>>(memory));
  OK(cudaDeviceDisablePeerAccess(0));
}

MISTAKE(EveryArgumentIsGranted, .warning = "launch-unreachable-argument",
        .options = "on_error=block", .machine = kPeers, .repair = Repair::kSucceeds) {
  char* plain = Device(64);
  char* pooled = Pooled(64, nullptr);
  char* mapped = MapGranule(Reserved(2));
  char* next_mapping = MapGranule(mapped + kGranule);
  if (fixed) {
    OpenDefaultPoolToDevice1();
    GrantAccess(mapped, 1);
    GrantAccess(next_mapping, 1);
  }
  SwitchToDevice1(fixed);
  BUG_LAUNCH(TouchAll<<<1, 1>>>(plain, pooled, mapped));
  OK_LAUNCH(Touch<<<1, 1>>>(next_mapping));
}

MISTAKE(MisalignmentIsReportedAfterAGrant, .warning = "launch-misaligned-argument",
        .foretold_by = "launch-unreachable-argument", .machine = kPeers,
        .repair = Repair::kDeclines) {
  auto* memory = reinterpret_cast<double*>(Device(64) + (fixed ? 8 : 4));
  SwitchToDevice1(fixed);
  BUG_LAUNCH(ReceiveDoubles<<<1, 1>>>(memory));
}

MISTAKE(GrantDuringCapture, .warning = "launch-unreachable-argument", .machine = kPeers,
        .repair = Repair::kSucceeds) {
  char* memory = Device(64);
  SwitchToDevice1(fixed);
  const cudaStream_t stream = CapturingStream();
  BUG_LAUNCH(Touch<<<1, 1, 0, stream>>>(memory));
  OK(cudaGraphLaunch(EndCapture(stream), stream));
}

MISTAKE(JuliaArrayOfOtherDeviceIsGranted, .warning = "launch-unreachable-argument",
        .says = {"clear", "CuDeviceArray"}, .machine = kPeers, .repair = Repair::kSucceeds) {
  CuDeviceArray array = {Pooled(64, nullptr)};
  void* arguments[] = {&array};
  if (fixed) OpenDefaultPoolToDevice1();
  SwitchToDevice1(false);
  const CUfunction kernel = LoadJuliaKernel();
  BUG(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  OK(cuCtxSynchronize());
  OpenDefaultPoolToDevice1();
  OK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
}

MISTAKE(JuliaArrayOfStrangerIsBlocked, .warning = "launch-unreachable-argument",
        .machine = kStrangers, .repair = Repair::kBlocks) {
  CuDeviceArray array = {fixed ? Managed(64) : Pooled(64, nullptr)};
  void* arguments[] = {&array};
  SwitchToDevice1(false);
  const CUfunction kernel = LoadJuliaKernel();
  const int result = BUG(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  VERIFY(fixed || result == CUDA_ERROR_INVALID_VALUE);
}

MISTAKE(JuliaViewOfOtherDeviceIsGranted, .warning = "launch-unreachable-argument",
        .says = {"at byte 64"}, .machine = kPeers, .repair = Repair::kSucceeds) {
  const SubArray<CuDeviceArray> view = {.parent = {Device(64)}};
  SwitchToDevice1(fixed);
  BUG_LAUNCH(TouchView<<<1, 1>>>(view));
}

MISTAKE(WordOfLargeStructIsGranted, .note = "launch-unreachable-argument", .machine = kPeers,
        .repair = Repair::kSucceeds) {
  const SubArray<Pointer> view = {.parent = {Device(64)}};
  SwitchToDevice1(fixed);
  BUG_LAUNCH(TouchView<<<1, 1>>>(view));
}

MISTAKE(ClosedMappingStaysClosed, .warning = "launch-unreachable-argument", .machine = kPeers,
        .repair = Repair::kDeclines) {
  char* mapped = MapGranule(Reserved(1));
  const CUmemAccessDesc none = {{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_NONE};
  OK(cuMemSetAccess(Ptr(mapped), kGranule, &none, 1));
  if (fixed) GrantAccess(mapped, 1);
  SwitchToDevice1(false);
  BUG_LAUNCH(Receive<<<1, 1>>>(mapped));
}

MISTAKE(MemoryOfStrangerIsBlocked, .warning = "launch-unreachable-argument",
        .says = {"the repair failed: CUDA_ERROR_PEER_ACCESS_UNSUPPORTED"}, .machine = kStrangers,
        .repair = Repair::kBlocks) {
  char* memory = fixed ? Managed(64) : Device(64);
  SwitchToDevice1(false);
  const int result = BUG_LAUNCH(Touch<<<1, 1>>>(memory));
  VERIFY(fixed || result == cudaErrorInvalidValue);
}

MISTAKE(FaultOnMemoryOfOtherDevice, .error = "kernel-fault",
        .says = {"Touch", "argument 1", "no access"}, .foretold_by = "launch-unreachable-argument",
        .machine = kPeers, .fatal = true) {
  char* memory = Device(64);
  SwitchToDevice1(fixed);
  BUG_LAUNCH(Touch<<<1, 1>>>(memory));
}

MISTAKE(PeerCopyDevicesSwapped, .warning = "copy-wrong-device", .says = {"device 0", "device 1"},
        .machine = kPeers) {
  char* source = Device(64);
  SwitchToDevice1(false);
  BUG(cudaMemcpyPeer(Device(64), fixed ? 1 : 0, source, fixed ? 0 : 1, 64));
}

MISTAKE(DriverPeerCopyWrongContext, .warning = "copy-wrong-device", .says = {"src", "device 0"},
        .machine = kPeers) {
  CUcontext first = nullptr;
  CUcontext second = nullptr;
  const CUdeviceptr source = Ptr(Device(64));
  OK(cuCtxGetCurrent(&first));
  SwitchToDevice1(false);
  OK(cuCtxGetCurrent(&second));
  BUG(cuMemcpyPeer(Ptr(Device(64)), second, source, fixed ? first : second, 64));
}

MISTAKE(PrefetchToThirdDevice, .error = "invalid-device", .says = {"device 2"}, .machine = kPeers) {
  BUG(cudaMemPrefetchAsync(Managed(kPage), kPage, {cudaMemLocationTypeDevice, fixed ? 1 : 2}, 0));
}

CORRECT(CopiesNeedNoPeerAccess, .machine = kStrangers) {
  char* source = Device(64);
  SwitchToDevice1(false);
  OK(cudaMemcpy(Device(64), source, 64, kOnDevice));
  OK(cudaFree(source));
}

CORRECT(PeerAccessAlreadyEnabled, .machine = kPeers) {
  SwitchToDevice1(true);
  VERIFY(TRY(cudaDeviceEnablePeerAccess(0, 0)) == cudaErrorPeerAccessAlreadyEnabled);
}

CORRECT(IpcEnablesPeerAccessLazily, .machine = kPeers) {
  const cudaIpcMemHandle_t handle = ForeignHandle();
  SwitchToDevice1(false);
  OK_LAUNCH(Touch<<<1, 1>>>(OpenIpc(handle)));
}

CORRECT(ResetSparesTheOtherDevice, .machine = kPeers) {
  char* memory = Device(64);
  SwitchToDevice1(false);
  Device(64);
  OK(cudaDeviceReset());
  OK(cudaSetDevice(0));
  OK(cudaMemset(memory, 0, 64));
  OK(cudaFree(memory));
}

}  // namespace cuvet::scenarios
