#include "tests/e2e/scenarios/resources.h"

#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>

namespace cuvet::scenarios {

char* Device(size_t bytes) {
  void* memory = nullptr;
  OK(cudaMalloc(&memory, bytes));
  return static_cast<char*>(memory);
}

char* Managed(size_t bytes) {
  void* memory = nullptr;
  OK(cudaMallocManaged(&memory, bytes));
  return static_cast<char*>(memory);
}

char* Pinned(size_t bytes, unsigned flags) {
  void* memory = nullptr;
  OK(cudaHostAlloc(&memory, bytes, flags));
  return static_cast<char*>(memory);
}

char* Registered(size_t bytes) {
  char* memory = Pageable(bytes);
  OK(cudaHostRegister(memory, bytes, cudaHostRegisterDefault));
  return memory;
}

char* Pooled(size_t bytes, cudaStream_t stream) {
  void* memory = nullptr;
  OK(cudaMallocAsync(&memory, bytes, stream));
  return static_cast<char*>(memory);
}

char* Pageable(size_t bytes) {
  const size_t usable = (bytes + kPage - 1) / kPage * kPage;
  void* memory = mmap(nullptr, usable + kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  VERIFY(mprotect(memory, usable, PROT_READ | PROT_WRITE) == 0);
  return static_cast<char*>(memory);
}

char* Pitched(size_t rows) {
  void* memory = nullptr;
  size_t pitch = 0;
  OK(cudaMallocPitch(&memory, &pitch, 400, rows));
  SkipUnless(pitch == 512);
  return static_cast<char*>(memory);
}

cudaArray_t Array(size_t width, size_t rows, size_t slices) {
  const cudaChannelFormatDesc format = {32, 0, 0, 0, cudaChannelFormatKindFloat};
  cudaArray_t array = nullptr;
  if (slices == 0) {
    OK(cudaMallocArray(&array, &format, width, rows));
  } else {
    OK(cudaMalloc3DArray(&array, &format, {width, rows, slices}));
  }
  return array;
}

char* Reserved(size_t granules) {
  CUdeviceptr address = 0;
  OK(cuMemAddressReserve(&address, granules * kGranule, kGranule, 0, 0));
  return reinterpret_cast<char*>(address);
}

char* MapGranule(char* address) {
  const CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                          .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  CUmemGenericAllocationHandle physical = 0;
  OK(cuMemCreate(&physical, kGranule, &properties, 0));
  OK(cuMemMap(Ptr(address), kGranule, 0, physical, 0));
  OK(cuMemRelease(physical));  // The mapping keeps it.
  GrantAccess(address, 0);
  return address;
}

void GrantAccess(char* granule, int device) {
  const CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, device},
                                  CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  OK(cuMemSetAccess(Ptr(granule), kGranule, &access, 1));
}

cudaIpcMemHandle_t ForeignHandle() {
  int ends[2];
  VERIFY(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
  if (fork() == 0) {
    dup2(ends[1], STDIN_FILENO);
    unsetenv("LD_PRELOAD");
    execl("/proc/self/exe", "exporter", kExporterMode, nullptr);
    _exit(EXIT_FAILURE);
  }
  close(ends[1]);
  cudaIpcMemHandle_t handle;
  VERIFY(recv(ends[0], &handle, sizeof(handle), MSG_WAITALL) == sizeof(handle));
  return handle;
}

char* OpenIpc(const cudaIpcMemHandle_t& handle) {
  void* memory = nullptr;
  OK(cudaIpcOpenMemHandle(&memory, handle, cudaIpcMemLazyEnablePeerAccess));
  return static_cast<char*>(memory);
}

void ServeExport() {
  void* memory = nullptr;
  cudaIpcMemHandle_t handle;
  VERIFY(cudaMalloc(&memory, kGranule) == cudaSuccess);
  VERIFY(cudaIpcGetMemHandle(&handle, memory) == cudaSuccess);
  VERIFY(send(STDIN_FILENO, &handle, sizeof(handle), 0) == sizeof(handle));
  recv(STDIN_FILENO, &handle, 1, 0);  // Returns when the importer exits.
}

cudaStream_t Stream() {
  cudaStream_t stream = nullptr;
  OK(cudaStreamCreate(&stream));
  return stream;
}

cudaEvent_t Event() {
  cudaEvent_t event = nullptr;
  OK(cudaEventCreate(&event));
  return event;
}

int Attribute(cudaDeviceAttr attribute) {
  int value = 0;
  OK(cudaDeviceGetAttribute(&value, attribute, 0));
  return value;
}

bool OnRealGpu() { return getenv("CUVET_TEST_REAL_GPU") != nullptr; }

cudaStream_t CapturingStream() {
  const cudaStream_t stream = Stream();
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  return stream;
}

cudaGraphExec_t EndCapture(cudaStream_t stream) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  OK(cudaStreamEndCapture(stream, &graph));
  OK(cudaGraphInstantiate(&executable, graph, 0));
  return executable;
}

char* FreedUnless(bool fixed, char* memory) {
  if (!fixed) OK(cudaFree(memory));
  return memory;
}

cudaStream_t DestroyedUnless(bool fixed, cudaStream_t stream) {
  if (!fixed) OK(cudaStreamDestroy(stream));
  return stream;
}

}  // namespace cuvet::scenarios
