#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/checks/common/pointer.h"
#include "core/checks/rules/rules.h"

namespace cuvet {
namespace {

constexpr char kSignatureHint[] =
    "CUDA 12 took a device ordinal here; CUDA 13 takes a cudaMemLocation, then for a prefetch "
    "flags, then the stream";

bool IsLowHalfOfStream(uint64_t flags, const State& state) {
  bool found = false;
  state.handles(HandleKind::kStream).ForEach([&](const Handle& stream) {
    found |= !stream.destroyed && static_cast<uint32_t>(stream.value) == flags;
  });
  return found;
}

// Detects CUDA 12's arguments in CUDA 13's call: the device becomes the location's type, and the
// stream becomes the flags.
MaybeFinding CheckSignature(const Prefetch& prefetch, const State& state) {
  const bool is_cpu_device = prefetch.location && prefetch.location->type == CU_DEVICE_CPU;
  if (!is_cpu_device && (prefetch.flags == 0 || !IsLowHalfOfStream(prefetch.flags, state))) {
    return std::nullopt;
  }
  return Finding{.rule = Rule::kPrefetchOldSignature,
                 .message = "was given CUDA 12's argument list, but takes a location",
                 .detail = is_cpu_device ? "the location's type is -1, which is cudaCpuDeviceId"
                                         : absl::StrCat("the flags, ", Hex(prefetch.flags),
                                                        ", are part of a stream"),
                 .hint = kSignatureHint};
}

MaybeFinding CheckFlags(const Prefetch& prefetch, const Call& call) {
  // A later CUDA may define more advice and flags, so report them only if CUDA refused the call.
  if (!call.failed()) return std::nullopt;
  if (prefetch.advice && (*prefetch.advice < CU_MEM_ADVISE_SET_READ_MOSTLY ||
                          *prefetch.advice > CU_MEM_ADVISE_UNSET_ACCESSED_BY)) {
    return Finding{.rule = Rule::kPrefetchInvalidFlags,
                   .message = absl::StrCat("was given advice ", *prefetch.advice,
                                           ", which is no cudaMemoryAdvise (1 to 6)")};
  }
  if (prefetch.flags == 0) return std::nullopt;
  return Finding{
      .rule = Rule::kPrefetchInvalidFlags,
      .message = absl::StrCat("was given flags ", Hex(prefetch.flags), ", which must be 0"),
      .hint = kSignatureHint};
}

MaybeFinding CheckLocation(const Prefetch& prefetch, const Call& call, const State& state) {
  if (!prefetch.location || !(prefetch.UsesLocation() || call.failed())) return std::nullopt;
  const auto [type, id] = *prefetch.location;
  if (type == CU_MEM_LOCATION_TYPE_DEVICE) {
    MaybeFinding found = CheckDeviceExists("the location", id, state);
    if (found && id == CU_DEVICE_CPU) found->hint = "the host is cudaMemLocationTypeHost";
    return found;
  }
  if (type == CU_MEM_LOCATION_TYPE_DEVICE_LOCALITY_DOMAIN) return std::nullopt;
  const bool is_numa =
      type == CU_MEM_LOCATION_TYPE_HOST_NUMA || type == CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT;
  Finding finding{.rule = Rule::kPrefetchInvalidLocation};
  if (type <= CU_MEM_LOCATION_TYPE_INVALID ||
      (type > CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT && call.failed())) {
    finding.message = absl::StrCat("was given a location of type ", type, ", which is invalid");
    finding.detail = "the types are 1 (device), 2 (host), 3 (NUMA node) and 4 (current NUMA node)";
    finding.hint =
        absl::StrCat("is the type unset, or the call made as for CUDA 12? ", kSignatureHint);
  } else if (is_numa && call.failed() && prefetch.IsAboutAccess()) {
    finding.message = "was given a NUMA node as the location, which this advice does not take";
  } else if (type == CU_MEM_LOCATION_TYPE_HOST_NUMA && id < 0) {
    finding.message = absl::StrCat("was given NUMA node ", id, " as the location");
  } else {
    return std::nullopt;
  }
  return finding;
}

MaybeFinding CheckRange(const Prefetch& prefetch, const Call& call, const State& state) {
  if (MaybeFinding found = CheckNotNegative("size", prefetch.bytes)) return found;
  if (prefetch.bytes == 0) return std::nullopt;
  const CachedRegion cached = state.memory().FindCached(prefetch.address);
  if (cached.is == Region::Is::kCuda && cached.kind == MemoryKind::kManaged && !call.failed() &&
      prefetch.bytes <= cached.end - prefetch.address) {
    return std::nullopt;
  }
  Pointer pointer("the pointer", prefetch.address, state);
  pointer.access = Span::Of({.address = prefetch.address}, {prefetch.bytes});
  if (MaybeFinding found = CheckExists(pointer, "was given", call, state)) return found;
  if (!pointer.IsCuda() && !pointer.IsPageable()) return std::nullopt;

  const Allocation& allocation = pointer.region.allocation;
  const bool is_managed = pointer.IsCuda() && allocation.kind == MemoryKind::kManaged;
  if (!is_managed) {
    // With HMM any host address works, and a pool may be managed, so rely on CUDA's own result.
    const bool is_host = pointer.IsPageable() || allocation.device == kOnHost;
    const bool may_work = is_host ? CanUsePageableMemory(call.context.device, state)
                                  : allocation.kind != MemoryKind::kDevice;
    if (may_work && (!call.failed() || pointer.IsPageable())) return std::nullopt;
    return Finding{.rule = Rule::kPrefetchNotManaged,
                   .message = absl::StrCat("needs managed memory, but ", Hex(prefetch.address),
                                           " is ", pointer.Describe()),
                   .hint = "allocate it with cudaMallocManaged, or leave this call out",
                   .subjects = pointer.Subjects()};
  }
  const size_t remaining = allocation.end() - prefetch.address;
  const bool has_firm_end = allocation.id != 0 || (call.failed() && !allocation.has_unknown_extent);
  if (prefetch.bytes <= remaining || !has_firm_end) return std::nullopt;
  return Finding{.rule = Rule::kPrefetchOutOfBounds,
                 .message = absl::StrCat("covers ", Bytes(prefetch.bytes - remaining),
                                         " past the end of its allocation"),
                 .detail = absl::StrCat("the call needs ", Bytes(prefetch.bytes), "; ",
                                        Grouped(remaining), " remain from ", Hex(prefetch.address)),
                 .hint = HintForOverrun(prefetch.bytes, prefetch.address, allocation),
                 .subjects = pointer.Subjects()};
}

MaybeFinding CheckSupport(const Prefetch& prefetch, const Call& call, const State& state) {
  if (!call.failed() || !prefetch.location) return std::nullopt;
  const bool to_device = prefetch.location->type == CU_MEM_LOCATION_TYPE_DEVICE;
  const int device = to_device ? prefetch.location->id : call.context.device;
  // A prefetch needs concurrent managed access on its stream's device as well as on its target.
  for (const int needed : {device, prefetch.advice ? device : call.context.device}) {
    if (needed < 0 || state.driver().DeviceAttribute(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS,
                                                     needed) != 0) {
      continue;
    }
    return Finding{
        .rule = Rule::kPrefetchUnsupported,
        .message = absl::StrCat("is not supported on device ", needed,
                                ", whose concurrentManagedAccess is 0"),
        .detail = "CUDA reports this as an invalid device, though the ordinal is right",
        .hint =
            "ask for cudaDevAttrConcurrentManagedAccess and skip the call where it is 0, as on "
            "WSL and Jetson; managed memory works without it"};
  }
  return std::nullopt;
}

}  // namespace

void Check(const Prefetch& prefetch, const Call& call, const State& state, Findings& all) {
  // With the wrong argument list, the flags and the location mean nothing.
  if (!Append(CheckSignature(prefetch, state), all)) {
    Append(CheckFlags(prefetch, call), all);
    Append(CheckLocation(prefetch, call, state), all);
  }
  Append(CheckRange(prefetch, call, state), all);
  Append(CheckSupport(prefetch, call, state), all);
}

}  // namespace cuvet
