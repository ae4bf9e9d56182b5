// Memory and handles for scenarios, each from calls that must succeed.
#ifndef CUVET_TESTS_E2E_SCENARIOS_RESOURCES_H_
#define CUVET_TESTS_E2E_SCENARIOS_RESOURCES_H_

#include <cstddef>

#include "tests/e2e/scenarios/scenario.h"

namespace cuvet::scenarios {

inline constexpr cudaMemcpyKind kUpload = cudaMemcpyHostToDevice;
inline constexpr cudaMemcpyKind kDownload = cudaMemcpyDeviceToHost;
inline constexpr cudaMemcpyKind kOnDevice = cudaMemcpyDeviceToDevice;
inline constexpr cudaMemLocation kDevice0 = {cudaMemLocationTypeDevice, 0};
inline constexpr size_t kPage = 4096;
// The granularity of virtual memory management.
inline constexpr size_t kGranule = 2 << 20;

inline CUdeviceptr Ptr(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }
// An address that neither the host nor a device has mapped.
inline char* Wild() { return reinterpret_cast<char*>(0x1234'5678'9000); }

char* Device(size_t bytes);
char* Managed(size_t bytes);
char* Pinned(size_t bytes, unsigned flags = cudaHostAllocDefault);
char* Registered(size_t bytes);
char* Pooled(size_t bytes, cudaStream_t stream);
// Whole pages, followed by one that cannot be touched.
char* Pageable(size_t bytes);
// Device memory whose rows of 400 bytes are 512 apart.
char* Pitched(size_t rows);
// Of 4-byte elements.
cudaArray_t Array(size_t width, size_t rows, size_t slices = 0);

// Addresses without memory, and memory of device 0 for one granule of them.
char* Reserved(size_t granules);
char* MapGranule(char* address);
void GrantAccess(char* granule, int device);

// Another process's 2 MiB of device memory, which lasts as long as this process.
cudaIpcMemHandle_t ForeignHandle();
char* OpenIpc(const cudaIpcMemHandle_t& handle);
// That other process is this program, given this mode.
inline constexpr char kExporterMode[] = "export";
void ServeExport();

cudaStream_t Stream();
cudaEvent_t Event();
int Attribute(cudaDeviceAttr attribute);
// Whether kernels really compute.
bool OnRealGpu();

// Returns a stream that is being captured, in the mode that forbids most.
cudaStream_t CapturingStream();
cudaGraphExec_t EndCapture(cudaStream_t stream);

// Returns `memory`, which is still live only in the fixed twin.
char* FreedUnless(bool fixed, char* memory);
cudaStream_t DestroyedUnless(bool fixed, cudaStream_t stream);

}  // namespace cuvet::scenarios

#endif  // CUVET_TESTS_E2E_SCENARIOS_RESOURCES_H_
