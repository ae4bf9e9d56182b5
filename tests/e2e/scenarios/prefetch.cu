// Prefetch and advice.
#include "tests/e2e/scenarios/resources.h"
#include "tests/e2e/scenarios/scenario.h"

namespace cuvet::scenarios {

static cudaMemLocation Location(int type, int id) {
  return {static_cast<cudaMemLocationType>(type), id};
}

MISTAKE(PrefetchDeviceMemory, .error = "prefetch-not-managed", .says = {"managed", "device"}) {
  BUG(cudaMemPrefetchAsync(fixed ? Managed(kPage) : Device(kPage), kPage, kDevice0, 0));
}

MISTAKE(PrefetchPageable, .error = "prefetch-not-managed", .says = {"managed", "host"}) {
  SkipUnless(Attribute(cudaDevAttrPageableMemoryAccess) == 0);
  BUG(cudaMemPrefetchAsync(fixed ? Managed(kPage) : Pageable(kPage), kPage, kDevice0, 0));
}

MISTAKE(AdvisePinned, .error = "prefetch-not-managed", .says = {"managed", "pinned"}) {
  char* memory = fixed ? Managed(kPage) : Pinned(kPage);
  BUG(cudaMemAdvise(memory, kPage, cudaMemAdviseSetPreferredLocation, kDevice0));
}

MISTAKE(PrefetchFreed, .error = "use-after-free", .says = {"freed"}) {
  BUG(cudaMemPrefetchAsync(FreedUnless(fixed, Managed(kPage)), kPage, kDevice0, 0));
}

// Unlike a small allocation, this one leaves no block behind that the host can still read.
MISTAKE(PrefetchFreedLarge, .error = "use-after-free", .says = {"freed"}) {
  BUG(cudaMemPrefetchAsync(FreedUnless(fixed, Managed(kGranule)), kPage, kDevice0, 0));
}

MISTAKE(PrefetchPastEnd, .error = "prefetch-out-of-bounds", .says = {"4,096 bytes past"}) {
  BUG(cudaMemPrefetchAsync(Managed(kPage), fixed ? kPage : 2 * kPage, kDevice0, 0, Stream()));
}

MISTAKE(DriverPrefetchPastEnd, .error = "prefetch-out-of-bounds", .says = {"100 bytes past"}) {
  const CUmemLocation host = {CU_MEM_LOCATION_TYPE_HOST};
  BUG(cuMemPrefetchAsync(Ptr(Managed(kPage) + (fixed ? 0 : 100)), kPage, host, 0, nullptr));
}

MISTAKE(AdvisePastEnd, .error = "prefetch-out-of-bounds", .says = {"4,096 bytes past"}) {
  const size_t bytes = fixed ? kPage : 2 * kPage;
  BUG(cudaMemAdvise(Managed(kPage), bytes, cudaMemAdviseSetReadMostly, kDevice0));
}

MISTAKE(BatchPrefetchPastEnd, .error = "prefetch-out-of-bounds", .says = {"4,096 bytes past"}) {
  void* ranges[] = {Managed(kPage), Managed(kPage)};
  size_t sizes[] = {kPage, fixed ? kPage : 2 * kPage};
  cudaMemLocation location = kDevice0;
  size_t first = 0;
  BUG(cudaMemPrefetchBatchAsync(ranges, sizes, 2, &location, &first, 1, 0, Stream()));
}

MISTAKE(PrefetchLocationLeftZero, .error = "prefetch-invalid-location", .says = {"0", "CUDA 12"}) {
  BUG(cudaMemPrefetchAsync(Managed(kPage), kPage, Location(fixed ? 1 : 0, 0), 0));
}

MISTAKE(AdviseLocationOutsideEnum, .error = "prefetch-invalid-location", .says = {"7"}) {
  const cudaMemLocation location = Location(fixed ? 2 : 7, 0);
  BUG(cudaMemAdvise(Managed(kPage), kPage, cudaMemAdviseSetPreferredLocation, location));
}

MISTAKE(PrefetchFlagsNotZero, .error = "prefetch-invalid-flags", .says = {"flags", "1"}) {
  BUG(cudaMemPrefetchAsync(Managed(kPage), kPage, kDevice0, fixed ? 0 : 1));
}

MISTAKE(AdviceOutsideEnum, .error = "prefetch-invalid-flags", .says = {"advice", "7"}) {
  const auto advice = static_cast<cudaMemoryAdvise>(fixed ? 6 : 7);
  BUG(cudaMemAdvise(Managed(kPage), kPage, advice, kDevice0));
}

// A caller of the old signature leaves its device where the location's type now is...
MISTAKE(CpuDeviceIdAsLocation, .error = "prefetch-old-signature", .says = {"CUDA 12"}) {
  const cudaMemLocation location = Location(fixed ? cudaMemLocationTypeHost : cudaCpuDeviceId, 0);
  BUG(cudaMemPrefetchAsync(Managed(kPage), kPage, location, 0));
}

// ...and its stream where the flags are.
MISTAKE(StreamAsFlags, .error = "prefetch-old-signature", .says = {"CUDA 12", "stream"}) {
  const auto flags = static_cast<unsigned>(Ptr(Stream()));
  BUG(cudaMemPrefetchAsync(Managed(kPage), kPage, kDevice0, fixed ? 0 : flags));
}

MISTAKE(PrefetchToAbsentDevice, .error = "invalid-device", .says = {"device 99"}) {
  BUG(cudaMemPrefetchAsync(Managed(kPage), kPage, Location(1, fixed ? 0 : 99), 0));
}

MISTAKE(DriverAdviseForAbsentDevice, .error = "invalid-device", .says = {"device 99"}) {
  const CUmemLocation location = {CU_MEM_LOCATION_TYPE_DEVICE, fixed ? 0 : 99};
  BUG(cuMemAdvise(Ptr(Managed(kPage)), kPage, CU_MEM_ADVISE_SET_ACCESSED_BY, location));
}

CORRECT(ReadMostlyIgnoresItsLocation) {
  OK(cudaMemAdvise(Managed(kPage), kPage, cudaMemAdviseSetReadMostly, Location(1, 99)));
}

MISTAKE(PrefetchWithoutConcurrentAccess, .error = "prefetch-unsupported",
        .says = {"concurrentManagedAccess"}, .machine = "CONCURRENT_MANAGED=0") {
  char* memory = Managed(kPage);
  if (fixed && Attribute(cudaDevAttrConcurrentManagedAccess) == 0) return;
  BUG(cudaMemPrefetchAsync(memory, kPage, kDevice0, 0));
}

MISTAKE(UnsupportedPrefetchIsSkipped, .error = "prefetch-unsupported",
        .machine = "CONCURRENT_MANAGED=0", .repair = Repair::kSucceeds) {
  char* memory = Managed(kPage);
  OK(cudaMemAdvise(memory, kPage, cudaMemAdviseSetReadMostly, kDevice0));
  if (!fixed) BUG(cudaMemPrefetchAsync(memory, kPage, kDevice0, 0, Stream()));
}

MISTAKE(UnsupportedAdviceIsSkipped, .error = "prefetch-unsupported",
        .machine = "CONCURRENT_MANAGED=0", .repair = Repair::kSucceeds) {
  const cudaMemLocation location = fixed ? Location(cudaMemLocationTypeHost, 0) : kDevice0;
  BUG(cudaMemAdvise(Managed(kPage), kPage, cudaMemAdviseSetPreferredLocation, location));
}

MISTAKE(UnsupportedPrefetchWithFlagsIsNotSkipped, .error = "prefetch-invalid-flags",
        .machine = "CONCURRENT_MANAGED=0", .repair = Repair::kDeclines) {
  if (!fixed) BUG(cudaMemPrefetchAsync(Managed(kPage), kPage, kDevice0, 1));
}

CORRECT(SupportedPrefetchIsNotSkipped, .repair = Repair::kDeclines) {
  OK(cudaMemPrefetchAsync(Managed(kPage), kPage, kDevice0, 0));
}

CORRECT(PrefetchPageableWithHmm, .machine = "PAGEABLE_ACCESS=1") {
  char* memory = Pageable(kPage);
  OK(cudaMemPrefetchAsync(memory, kPage, kDevice0, 0));
  OK(cudaMemAdvise(memory, kPage, cudaMemAdviseSetPreferredLocation, kDevice0));
}

}  // namespace cuvet::scenarios
