// Freeing and registering.
#include <cstdlib>

#include "tests/e2e/scenarios/resources.h"
#include "tests/e2e/scenarios/scenario.h"

namespace cuvet::scenarios {

MISTAKE(FreeTwice, .error = "double-free", .says = {"already"}) {
  BUG(cudaFree(FreedUnless(fixed, Device(1000))));
}

MISTAKE(DriverFreeManagedTwice, .error = "double-free", .says = {"already"}) {
  BUG(cuMemFree(Ptr(FreedUnless(fixed, Managed(1000)))));
}

MISTAKE(FreeHostTwice, .error = "double-free", .says = {"already"}) {
  char* host = Pinned(1000);
  if (!fixed) OK(cudaFreeHost(host));
  BUG(cudaFreeHost(host));
}

MISTAKE(FreeAsyncTwice, .error = "double-free", .says = {"already"}, .fatal = true) {
  const cudaStream_t stream = Stream();
  char* memory = Pooled(1000, stream);
  if (!fixed) OK(cudaFreeAsync(memory, stream));
  BUG(cudaFreeAsync(memory, stream));
}

MISTAKE(FreeArrayTwice, .error = "double-free", .says = {"already"}, .fatal = true) {
  const cudaArray_t array = Array(16, 16);
  if (!fixed) OK(cudaFreeArray(array));
  BUG(cudaFreeArray(array));
}

MISTAKE(FreeAdvancedPointer, .error = "free-interior", .says = {"256 bytes"}) {
  BUG(cudaFree(Device(1000) + (fixed ? 0 : 256)));
}

MISTAKE(DriverFreeHostAdvancedPointer, .error = "free-interior", .says = {"256 bytes"}) {
  BUG(cuMemFreeHost(Pinned(1000) + (fixed ? 0 : 256)));
}

MISTAKE(FreePinned, .error = "free-wrong-deallocator", .says = {"FreeHost"}) {
  BUG(cudaFree(fixed ? Device(64) : Pinned(64)));
}

MISTAKE(FreeHostOfDeviceMemory, .error = "free-wrong-deallocator", .says = {"cudaFree|cuMemFree"}) {
  BUG(cudaFreeHost(fixed ? Pinned(64) : Device(64)));
}

MISTAKE(FreeHostOfRegistered, .error = "free-wrong-deallocator", .says = {"HostUnregister"}) {
  BUG(cudaFreeHost(fixed ? Pinned(kPage) : Registered(kPage)));
}

MISTAKE(UnregisterPinned, .error = "free-wrong-deallocator", .says = {"FreeHost"}) {
  BUG(cudaHostUnregister(fixed ? Registered(kPage) : Pinned(kPage)));
}

MISTAKE(DriverFreeMapping, .error = "free-wrong-deallocator", .says = {"cuMemUnmap"},
        .fatal = true) {
  BUG(cuMemFree(Ptr(fixed ? Device(64) : MapGranule(Reserved(1)))));
}

MISTAKE(FreeMallocMemory, .error = "free-host-pointer", .says = {"host"}) {
  BUG(cudaFree(fixed ? nullptr : std::malloc(64)));
}

MISTAKE(FreeHostOfStackMemory, .error = "free-host-pointer", .says = {"host"}) {
  char local[64] = {};
  BUG(cudaFreeHost(fixed ? Pinned(64) : local));
}

MISTAKE(FreeWildPointer, .error = "unknown-pointer", .says = {"0x123456789000"}) {
  BUG(cudaFree(fixed ? Device(64) : Wild()));
}

MISTAKE(RegisterOverlapping, .error = "register-overlap", .says = {"overlap|already"}) {
  char* host = Pageable(4 * kPage);
  OK(cudaHostRegister(host, 2 * kPage, cudaHostRegisterDefault));
  BUG(cudaHostRegister(host + (fixed ? 2 : 1) * kPage, 2 * kPage, cudaHostRegisterDefault));
}

MISTAKE(DriverRegisterAroundEarlier, .error = "register-overlap", .says = {"overlap|already"}) {
  char* host = Pageable(3 * kPage);
  OK(cuMemHostRegister(host + kPage, kPage, 0));
  if (fixed) OK(cuMemHostUnregister(host + kPage));
  BUG(cuMemHostRegister(host, 3 * kPage, 0));
}

MISTAKE(RegisterInsideEarlier, .warning = "register-overlap", .says = {"already"}) {
  char* host = Registered(4 * kPage);
  if (fixed) OK(cudaHostUnregister(host));
  BUG(cudaHostRegister(host + kPage, kPage, cudaHostRegisterDefault));
}

CORRECT(AddressesAreReused) {
  for (int round = 0; round < 20; ++round) {
    char* memory = Device(1000 + round);
    OK(cudaMemset(memory, 0, 1000 + round));
    OK(cudaFree(memory));
  }
}

CORRECT(FreeAcceptsPoolMemory) {
  char* memory = Pooled(64, Stream());
  OK(cudaDeviceSynchronize());
  OK(cudaFree(memory));
}

CORRECT(FreeHostWithCopyQueued) {
  const cudaStream_t stream = Stream();
  char* pinned = Pinned(kPage);
  char* registered = Registered(kPage);
  OK(cudaMemcpyAsync(Device(kPage), pinned, kPage, kUpload, stream));
  OK(cudaMemcpyAsync(Device(kPage), registered, kPage, kUpload, stream));
  OK(cudaFreeHost(pinned));
  OK(cudaHostUnregister(registered));
  // It is ordinary host memory again.
  OK(cudaMemcpy(Device(kPage), registered, kPage, kUpload));
}

}  // namespace cuvet::scenarios
