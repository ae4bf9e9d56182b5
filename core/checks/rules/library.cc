// Rules for the calls of cuBLAS, cuFFT and NCCL.

#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/checks/common/pointer.h"
#include "core/checks/rules/access.h"
#include "core/checks/rules/rules.h"

namespace cuvet {
namespace {

using Use = LibraryOperand::Use;

std::string_view VerbOf(const LibraryOperand& operand) {
  return operand.use == Use::kReads ? "reads" : operand.use == Use::kWrites ? "writes" : "uses";
}

MaybeFinding CheckLeadingDimension(const LibraryOperand& operand) {
  if (!operand.is_matrix || operand.step >= operand.length || operand.lines <= 0)
    return std::nullopt;
  return Finding{
      .rule = Rule::kLeadingDimensionTooSmall,
      .message = absl::StrCat("was given ", operand.step_name, " = ", operand.step,
                              ", which must be at least ", operand.length),
      .detail = absl::StrCat(operand.name, " is stored as ", Counted(operand.lines, "line"), " of ",
                             Counted(operand.length, "element"), ", and ", operand.step_name,
                             " is the distance from one to the next"),
      .hint = operand.step == operand.lines
                  ? "that is its other dimension; cuBLAS sees a row-major matrix as its transpose"
                  : ""};
}

// Names the parameter that would make the operand fit `room` bytes, where the numbers show one.
std::string HintForOperand(const LibraryOperand& operand, size_t room) {
  const auto fits = [&](auto change) {
    LibraryOperand changed = operand;
    change(changed);
    const std::optional<Span> span = changed.ToSpan();
    return span && span->bytes() <= room;
  };
  const int element_bytes = operand.element_bits / 8;
  if (operand.step_name != nullptr && fits([](auto& packed) { packed.step = packed.length; })) {
    return absl::StrCat("is ", operand.step_name, " = ", operand.step, " meant to be ",
                        operand.length, "?");
  }
  if (operand.batch > 1 && element_bytes > 1 && operand.stride % element_bytes == 0 &&
      operand.stride / element_bytes >= operand.lines * operand.length &&
      fits([&](auto& scaled) { scaled.stride /= element_bytes; })) {
    return absl::StrCat("is the stride, ", Grouped(operand.stride),
                        ", in bytes? It counts elements");
  }
  if (operand.length_name == nullptr) return "";
  const int64_t count = operand.length / operand.length_factor;
  const std::string given = absl::StrCat(operand.length_name, " = ", Grouped(count));
  if (operand.length_factor > 1 && fits([&](auto& one) { one.length = count; })) {
    return absl::StrCat("it needs room for ", given, " from each of ", operand.length_factor,
                        " ranks");
  }
  if (element_bytes > 1 && count % element_bytes == 0 &&
      fits([&](auto& scaled) { scaled.length /= element_bytes; })) {
    return absl::StrCat("is ", given, " in bytes? It counts elements of ", Bytes(element_bytes));
  }
  return "";
}

// "64 x 256 elements of 4 bytes, with lda = 256"
std::string DescribeShape(const LibraryOperand& operand) {
  const bool is_vector = !operand.is_matrix;
  std::string text =
      absl::StrCat(operand.batch > 1 ? absl::StrCat(operand.batch, " x ") : "",
                   is_vector ? Grouped(operand.length * operand.lines)
                             : absl::StrCat(operand.length, " x ", operand.lines),
                   " elements of ",
                   operand.element_bits % 8 == 0 ? Bytes(operand.element_bits / 8)
                                                 : Counted(operand.element_bits, "bit"));
  if (operand.step_name != nullptr)
    absl::StrAppend(&text, ", with ", operand.step_name, " = ", operand.step);
  if (operand.length_name != nullptr) {
    absl::StrAppend(&text, ", from ", operand.length_name, " = ",
                    operand.length / operand.length_factor);
  }
  if (operand.batch > 1) absl::StrAppend(&text, " and a stride of ", operand.stride);
  return text;
}

MaybeFinding CheckOperandFits(const LibraryOperand& operand, const Pointer& pointer,
                              const Call& call, const State& state) {
  const std::optional<Overreach> overreach = FindOverreach(pointer, call, state);
  if (!overreach) return std::nullopt;
  const Span& span = *pointer.access;
  const size_t room = overreach->end - pointer.address;
  return Finding{
      .rule = Rule::kOperandOutOfBounds,
      .message = absl::StrCat(VerbOf(operand), " ", Bytes(span.end - pointer.address), " of ",
                              operand.name, ", which has ",
                              overreach->allocation.is_rounded ? "at most " : "", Grouped(room)),
      .detail = absl::StrCat(operand.name, " is taken to be ", DescribeShape(operand)),
      .hint = HintForOperand(operand, room),
      .subjects = pointer.Subjects()};
}

[[gnu::noinline]] MaybeFinding ExamineOperand(const LibraryOperand& operand, const Span& span,
                                              const Call& call, const State& state) {
  Pointer pointer(operand.name, operand.address, call, state);
  pointer.access = span;
  if (MaybeFinding missing = CheckExists(pointer, VerbOf(operand), call, state)) return missing;
  if (pointer.IsCuda()) return CheckOperandFits(operand, pointer, call, state);
  if (!pointer.IsPageable() || CanUsePageableMemory(call.context.device, state))
    return std::nullopt;
  return Finding{.rule = Rule::kOperandOnHost,
                 .message = absl::StrCat("was given ", pointer.Named(), " in pageable host memory"),
                 .detail = "the library hands it to a kernel, which cannot reach it",
                 .hint = HintForHostAddress(operand.address, "copy it to the device first", state)};
}

MaybeFinding CheckScalar(const LibraryScalar& scalar, const LibraryCall& library, const Call& call,
                         const State& state) {
  const bool on_device = library.are_scalars_on_device;
  const CachedRegion cached = state.memory().FindCached(scalar.address);
  const bool is_cuda = cached.is == Region::Is::kCuda;
  // A result in the host's mode is copied, which works for any memory.
  if (on_device ? is_cuda : !is_cuda || !cached.IsDeviceOnly() || scalar.is_result) [[likely]] {
    return std::nullopt;
  }
  const Pointer pointer(scalar.name, scalar.address, call, state);
  const bool is_wrong =
      on_device ? pointer.IsPageable() && !CanUsePageableMemory(call.context.device, state)
                : pointer.IsCuda() && pointer.region.allocation.IsDeviceOnly();
  if (!is_wrong) return std::nullopt;
  return Finding{
      .rule = Rule::kPointerModeMismatch,
      .message = absl::StrCat("was given ", pointer.Named(), " in ", pointer.Describe(),
                              ", but the pointer mode is ", on_device ? "DEVICE" : "HOST"),
      .detail = on_device ? "a kernel uses it, and faults" : "the host reads it, and crashes",
      .hint = "the mode stays with the handle or descriptor until it is set again",
      .subjects = pointer.Subjects()};
}

}  // namespace

[[gnu::hot]] void Check(const LibraryCall& library, const Call& call, const State& state,
                        Findings& all) {
  const size_t first = all.size();
  bool does_work = false;
  for (const LibraryOperand& operand : library.operands) {
    if (call.failed()) {
      // Frameworks try cuBLASLt first, and fall back.
      if (Append(CheckLeadingDimension(operand), all))
        all.back().spares_libraries = call.api.starts_with("cublasLt");
      continue;
    }
    const std::optional<Span> span = operand.ToSpan();
    if (!span) continue;
    does_work = true;
    const CachedRegion cached = state.memory().FindCached(operand.address);
    if (cached.is == Region::Is::kCuda && span->end <= cached.end &&
        state.memory().tensors().Allows(operand.address, span->end)) [[likely]] {
      continue;
    }
    if (IsScaledToNothing(operand, library, state)) continue;
    if (Append(ExamineOperand(operand, *span, call, state), all) && operand.use == Use::kMayUse) {
      all.back().severity = Severity::kWarning;
    }
  }
  for (const LibraryScalar& scalar : library.scalars) {
    if (does_work) Append(CheckScalar(scalar, library, call, state), all);
  }
  if (all.size() != first && IsCalledByNvidiaLibrary(call)) all.resize(first);
}

Finding DescribeFailure(const LibraryCall& library, const Call& call) {
  return {
      .rule = Rule::kApiError,
      .message = absl::StrCat("failed with the library's status ", library.status),
      .detail = call.driver_log.empty() ? "" : absl::StrCat("the driver says: ", call.driver_log),
      .severity = Severity::kNote};
}

}  // namespace cuvet
