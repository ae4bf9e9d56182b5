#include <driver_types.h>

#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/base/thread_stack.h"
#include "core/checks/rules/access.h"

namespace cuvet {
namespace {

using Form = Operand::Form;
using Label = Operand::Label;

size_t SaturatingProduct(size_t a, size_t b) {
  size_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? PTRDIFF_MAX : product;
}

// Converts a copy's sizes from elements to bytes. Empty if an array's element size is not known.
std::optional<Copy> InBytes(Copy copy, const State& state) {
  if (!copy.in_elements) return copy;
  size_t element_bytes = 1;
  for (Operand* side : {&copy.dst, &copy.src}) {
    if (side->form != Form::kArray) continue;
    element_bytes = state.handles(HandleKind::kArray).Find(side->address).shape.element_bytes;
    if (element_bytes == 0) return std::nullopt;
    side->x = SaturatingProduct(side->x, element_bytes);
  }
  for (Operand* side : {&copy.dst, &copy.src}) {
    if (side->pitch_in_elements) side->pitch = SaturatingProduct(side->pitch, element_bytes);
  }
  copy.extent.width = SaturatingProduct(copy.extent.width, element_bytes);
  return copy;
}

// Whether the memory is on the device, where that is certain.
std::optional<bool> IsOnDevice(const Access& side) {
  if (!side.pointer()) return true;
  if (side.pointer()->IsPageable()) return false;
  if (!side.pointer()->IsCuda()) return std::nullopt;
  return side.pointer()->region.allocation.device != kOnHost;
}

std::string Describe(const Access& side) {
  if (side.pointer()) return side.pointer()->Describe();
  return side.operand().form == Form::kArray ? "an array" : "a device symbol";
}

std::string HintForKind(const Access& dst, const Access& src) {
  const std::optional<bool> to_device = IsOnDevice(dst);
  const std::optional<bool> from_device = IsOnDevice(src);
  if (!to_device || !from_device) return "cudaMemcpyDefault takes the direction from the pointers";
  return absl::StrCat("the pointers call for cudaMemcpy", *from_device ? "Device" : "Host", "To",
                      *to_device ? "Device" : "Host", ", or cudaMemcpyDefault");
}

// The severity if the copy's direction contradicts this side's memory. Managed, mapped and HMM
// memory may be called either host or device.
std::optional<Severity> Mislabelled(const Access& side, const Access& other, const Call& call,
                                    const State& state) {
  const Label label = side.operand().label;
  const std::optional<Pointer>& pointer = side.pointer();
  if (!pointer) return label == Label::kHost ? std::optional(Severity::kError) : std::nullopt;
  if (label == Label::kDevice && pointer->IsPageable()) {
    if (call.failed() || !CanUsePageableMemory(call.context.device, state)) return Severity::kError;
  }
  if (!pointer->IsCuda()) return std::nullopt;
  // CUDA accepts the mismatches below, though its documentation calls them undefined.
  const Allocation& allocation = pointer->region.allocation;
  if (label == Label::kHost && allocation.IsDeviceOnly()) return Severity::kWarning;
  const bool is_unmapped_pinned =
      IsHostMemory(allocation.kind) && allocation.id != 0 && !allocation.is_device_mapped;
  // Passing pinned memory as a CUdeviceptr is deliberate, as in JAX; a wrong cudaMemcpyKind is not.
  const bool has_kind = call.level == Level::kRuntime || call.outer != nullptr;
  if (has_kind && label == Label::kDevice && is_unmapped_pinned &&
      other.operand().label == Label::kHost) {
    return Severity::kWarning;
  }
  return std::nullopt;
}

std::vector<Subject> SubjectsOf(const Access& dst, const Access& src) {
  std::vector<Subject> subjects;
  for (const Access* side : {&dst, &src}) {
    if (side->pointer())
      std::ranges::move(side->pointer()->Subjects(), std::back_inserter(subjects));
  }
  return subjects;
}

MaybeFinding CheckDirection(const Access& dst, const Access& src, const Call& call,
                            const State& state) {
  const std::optional<Severity> dst_wrong = Mislabelled(dst, src, call, state);
  const std::optional<Severity> src_wrong = Mislabelled(src, dst, call, state);
  if (!dst_wrong && !src_wrong) return std::nullopt;
  const auto claim = [](const Access& side) {
    return side.operand().label == Label::kHost ? "host" : "device";
  };
  Finding finding{.rule = Rule::kCopyWrongDirection,
                  .message = absl::StrCat("was told that the direction is ", claim(src), " to ",
                                          claim(dst), ", which contradicts its pointers"),
                  .detail = absl::StrCat("src is ", Describe(src), ", and dst is ", Describe(dst)),
                  .hint = HintForKind(dst, src),
                  .subjects = SubjectsOf(dst, src),
                  .severity = std::min(dst_wrong.value_or(Severity::kNote),
                                       src_wrong.value_or(Severity::kNote))};
  if (dst_wrong && src_wrong && dst.operand().label != src.operand().label) {
    finding.hint += "; or dst and src are swapped";
  }
  if (const Access& side = dst_wrong ? dst : src;
      !(dst_wrong && src_wrong) && side.pointer() && side.pointer()->IsPageable()) {
    finding.hint = HintForHostAddress(side.operand().address, finding.hint, state);
  }
  return finding;
}

Finding InvalidKind(const Copy& copy, const Call& call, const State& state) {
  const Access dst(Access::Side::kCopyTo, copy.dst, {1}, false, call, state);
  const Access src(Access::Side::kCopyFrom, copy.src, {1}, false, call, state);
  const bool is_runtime = call.level == Level::kRuntime;
  return {.rule = Rule::kCopyInvalidKind,
          .message =
              absl::StrCat("was given ", is_runtime ? "kind " : "memory type ", *copy.invalid_kind,
                           ", which is no ", is_runtime ? "cudaMemcpyKind" : "CUmemorytype"),
          .detail = is_runtime ? "a copy's direction is a kind from 0 to 4"
                               : "each side's kind of memory is a type from 1 to 4",
          .hint = is_runtime ? HintForKind(dst, src) : "is srcMemoryType or dstMemoryType unset?"};
}

bool ArraysOverlap(const Operand& a, const Operand& b, const Extent& extent) {
  const auto near = [](size_t p, size_t q, size_t size) { return (p > q ? p - q : q - p) < size; };
  return a.address == b.address && near(a.x, b.x, extent.width) && near(a.y, b.y, extent.rows) &&
         near(a.z, b.z, extent.slices) && (a.x != b.x || a.y != b.y || a.z != b.z);
}

// A copy of a range onto itself changes nothing, and frameworks make such copies.
bool IsSame(const Span& a, const Span& b) {
  return a.begin == b.begin && a.end == b.end && (a.extent.rows == 1 || a.pitch == b.pitch);
}

MaybeFinding CheckOverlap(const Access& dst, const Access& src, const Extent& extent) {
  Finding finding{.rule = Rule::kCopyOverlap,
                  .message = "copies between ranges that overlap",
                  .hint = "CUDA's copies are not memmove: go through a scratch buffer"};
  if (dst.operand().form == Form::kArray && src.operand().form == Form::kArray) {
    finding.detail = "dst and src are parts of one array";
    return ArraysOverlap(dst.operand(), src.operand(), extent) ? MaybeFinding(finding)
                                                               : std::nullopt;
  }
  if (!dst.pointer() || !src.pointer()) return std::nullopt;
  const Span& to = dst.span();
  const Span& from = src.span();
  if (!to.IsOrdered() || !from.IsOrdered() || IsSame(to, from) || !ShareAByte(to, from)) {
    return std::nullopt;
  }
  finding.detail = absl::StrCat(
      "dst starts ", Bytes(std::max(to.begin, from.begin) - std::min(to.begin, from.begin)),
      to.begin < from.begin ? " before" : " after", " src, which spans ", Bytes(from.bytes()),
      "; the result is undefined");
  finding.subjects = dst.pointer()->Subjects();
  return finding;
}

std::optional<int> ClaimedDevice(const Operand& operand, const State& state) {
  if (operand.context == nullptr) return operand.device;
  const int device = state.contexts().Find(operand.context).device;
  return device >= 0 ? std::optional(device) : std::nullopt;
}

MaybeFinding CheckPeerDevice(const Access& side, const State& state) {
  if (!side.pointer() || !side.pointer()->IsCuda()) return std::nullopt;
  const Allocation& allocation = side.pointer()->region.allocation;
  const std::optional<int> claimed = ClaimedDevice(side.operand(), state);
  if (!claimed || allocation.kind != MemoryKind::kDevice || allocation.id == 0 ||
      allocation.device < 0 || allocation.device == *claimed) {
    return std::nullopt;
  }
  return Finding{.rule = Rule::kCopyWrongDevice,
                 .message = absl::StrCat("was told that ", side.role(), " is on device ", *claimed,
                                         ", but it is on device ", allocation.device),
                 .subjects = side.pointer()->Subjects(),
                 .severity = Severity::kWarning};
}

[[gnu::noinline]] void Examine(const Copy& given, const Call& call, const State& state,
                               Findings& all) {
  if (given.extent.empty() && !call.failed()) return;
  if (given.invalid_kind) all.push_back(InvalidKind(given, call, state));
  const auto lacks_device = [&](std::string_view role, const Operand& side) {
    return side.device && Append(CheckDeviceExists(role, *side.device, state), all);
  };
  const bool dst_lacks_device = lacks_device("dst's device", given.dst);
  const bool src_lacks_device = lacks_device("src's device", given.src);
  if (given.extent.empty() || given.dst.is_ambiguous || given.src.is_ambiguous ||
      Append(CheckExtent(given.extent, given.has_pitch), all)) {
    return;
  }
  const std::optional<Copy> copy = InBytes(given, state);
  if (!copy) return;

  const Access dst(Access::Side::kCopyTo, copy->dst, copy->extent, copy->has_pitch, call, state);
  const Access src(Access::Side::kCopyFrom, copy->src, copy->extent, copy->has_pitch, call, state);
  const auto check_sides = [&](MaybeFinding (Access::*check)() const) {
    Append((dst.*check)(), all);
    Append((src.*check)(), all);
  };
  check_sides(&Access::CheckShape);
  if (!dst.has_span() || !src.has_span()) return;
  check_sides(&Access::CheckTarget);
  const MaybeFinding direction = CheckDirection(dst, src, call, state);
  const bool is_direction_certain = direction && direction->severity == Severity::kError;
  if (is_direction_certain) Append(direction, all);
  check_sides(&Access::CheckBounds);
  Append(CheckOverlap(dst, src, copy->extent), all);
  if (!is_direction_certain) Append(direction, all);
  if (!dst_lacks_device) Append(CheckPeerDevice(dst, state), all);
  if (!src_lacks_device) Append(CheckPeerDevice(src, state), all);
  check_sides(&Access::CheckPitchMatches);
}

bool IsPlainlyRight(const Copy& copy, const State& state) {
  const Address dst_end = PlainEnd(copy.dst, copy.extent, copy.has_pitch);
  const Address src_end = PlainEnd(copy.src, copy.extent, copy.has_pitch);
  return !copy.invalid_kind && dst_end != 0 && src_end != 0 &&
         (dst_end <= copy.src.address || src_end <= copy.dst.address) &&
         IsPlainlyValid(copy.dst, dst_end, state) && IsPlainlyValid(copy.src, src_end, state);
}

}  // namespace

[[gnu::hot]] void Check(const Copy& copy, const Call& call, const State& state, Findings& all) {
  if (!call.failed() && IsPlainlyRight(copy, state)) return;
  WithLargeStack([&] { Examine(copy, call, state, all); });
}

}  // namespace cuvet
