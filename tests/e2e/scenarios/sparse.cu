// Pointers that are right although nothing is where they point: the empty last section of a
// workspace, and the base of a range that is only partly mapped.
#include "tests/e2e/scenarios/resources.h"
#include "tests/e2e/scenarios/scenario.h"

namespace cuvet::scenarios {

constexpr char kFreedArgument[] = "launch-freed-argument";

// These use nothing, so that the mistakes do not fault.
__global__ void TakeSections(char*, int*) {}
__global__ void TakeBase(char*) {}

// A workspace that has taken the start of a larger allocation's place.
static char* WorkspaceInFreedMemory(size_t bytes) {
  Device(512);
  char* earlier = Device(100'000);
  OK(cudaFree(earlier));
  char* workspace = Device(bytes);
  SkipUnless(workspace == earlier);
  return workspace;
}

MISTAKE(SectionPastTheSlack, .warning = kFreedArgument, .options = "print_limit=0") {
  char* workspace = WorkspaceInFreedMemory(40);
  OK_LAUNCH(TakeSections<<<1, 1>>>(workspace, reinterpret_cast<int*>(workspace + 128)));
  BUG_LAUNCH(
      TakeSections<<<1, 1>>>(workspace, reinterpret_cast<int*>(workspace + (fixed ? 512 : 640))));
}

// In the mistake the neighbour is the older one, as when one of a kernel's two buffers was freed.
MISTAKE(SectionAtAFreedStart, .warning = kFreedArgument, .options = "print_limit=0") {
  Device(512);
  char* first = Device(400);
  char* second = Device(400);
  SkipUnless(second == first + 512);
  OK(cudaFree(second));
  if (fixed) {
    OK(cudaFree(first));
    SkipUnless(Device(400) == first);
  }
  BUG_LAUNCH(TakeSections<<<1, 1>>>(first, reinterpret_cast<int*>(second)));
}

// Pages 0 and 1 of a reserved range.
static char* TwoMappedPages() {
  char* base = Reserved(4);
  GrantAccess(MapGranule(base), 0);
  GrantAccess(MapGranule(base + kGranule), 0);
  return base;
}

static void Unmap(char* granule) { OK(cuMemUnmap(Ptr(granule), kGranule)); }

MISTAKE(BaseOfARangeWithNoPageLeft, .warning = kFreedArgument) {
  char* base = TwoMappedPages();
  Unmap(base);
  if (!fixed) Unmap(base + kGranule);
  BUG_LAUNCH(TakeBase<<<1, 1>>>(base));
}

MISTAKE(PointerIntoAnUnmappedPage, .warning = kFreedArgument) {
  char* base = TwoMappedPages();
  Unmap(base);
  BUG_LAUNCH(TakeBase<<<1, 1>>>(base + (fixed ? 0 : 4096)));
}

MISTAKE(PointerToAnUnmappedPageInTheMiddle, .warning = kFreedArgument) {
  char* base = TwoMappedPages();
  MapGranule(base + 2 * kGranule);
  Unmap(base + kGranule);
  BUG_LAUNCH(TakeBase<<<1, 1>>>(base + (fixed ? 0 : kGranule)));
}

// The fixed twin has asked for the second range to continue the first. Only the fake is sure to
// place them side by side.
MISTAKE(BaseBesideAnotherRange, .warning = kFreedArgument, .machine = "DEVICES=1") {
  char* base = MapGranule(Reserved(1));
  CUdeviceptr next = 0;
  OK(cuMemAddressReserve(&next, kGranule, 0, fixed ? Ptr(base + kGranule) : 0, 0));
  VERIFY(next == Ptr(base + kGranule));
  MapGranule(base + kGranule);
  Unmap(base);
  BUG_LAUNCH(TakeBase<<<1, 1>>>(base));
}

MISTAKE(ReplayWithNoPageLeft, .warning = "graph-use-after-free", .says = {"unmapped"}) {
  char* base = TwoMappedPages();
  const cudaStream_t stream = CapturingStream();
  OK_LAUNCH(TakeBase<<<1, 1, 0, stream>>>(base));
  const cudaGraphExec_t executable = EndCapture(stream);
  Unmap(base);
  OK(cudaGraphLaunch(executable, stream));
  OK(cudaStreamSynchronize(stream));
  if (!fixed) Unmap(base + kGranule);
  BUG(cudaGraphLaunch(executable, stream));
}

MISTAKE(FillOfAPageNeverMapped, .error = "unknown-pointer", .says = {"cuMemAddressReserve"},
        .options = "on_error=block") {
  char* base = TwoMappedPages();
  BUG(cudaMemset(base + (fixed ? 1 : 2) * kGranule, 0, 64));
}

}  // namespace cuvet::scenarios
