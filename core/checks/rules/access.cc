#include "core/checks/rules/access.h"

#include <algorithm>
#include <bit>

#include "absl/strings/str_cat.h"
#include "core/base/text.h"

namespace cuvet {
namespace {

using Form = Operand::Form;

// Where the usable range ends. The driver treats adjacent cuMemMap mappings as one range.
Address EndOfRange(const Allocation& allocation, Address wanted, const State& state) {
  Address end = allocation.end();
  while (allocation.kind == MemoryKind::kMapping && end < wanted) {
    const Region next = state.memory().FindOrAskDriver(end);
    if (next.is != Region::Is::kCuda || next.allocation.end() <= end ||
        (next.allocation.kind != MemoryKind::kMapping && next.allocation.id != 0)) {
      break;
    }
    if (next.allocation.has_unknown_extent) return wanted;
    end = next.allocation.end();
  }
  return end;
}

bool HasGaps(const Span& span) {
  std::pair<size_t, size_t> axes[] = {{span.pitch, span.extent.rows},
                                      {span.slice_pitch, span.extent.slices}};
  std::ranges::sort(axes);
  size_t covered = span.extent.width;
  for (const auto& [pitch, count] : axes) {
    if (count > 1 && pitch > covered) return true;
    covered += (count - 1) * pitch;
  }
  return false;
}

// Whether an access past this allocation's end is an error even if the driver accepts the call.
bool HasFirmEnd(const Allocation& allocation, const Span& span, const Call& call) {
  switch (allocation.kind) {
    case MemoryKind::kGraph:  // A node may run while another allocation has the address.
      return allocation.id != 0 && !call.capturing;
    case MemoryKind::kRegistered:  // The host buffer may extend past the registered range.
    case MemoryKind::kIpc:
      return false;
    case MemoryKind::kMapping:  // Rows and slices may step over a hole.
      return !HasGaps(span);
    default:
      return allocation.id != 0;
  }
}

// Why a pitch is smaller than the width, where the numbers show it.
std::string HintForPitch(size_t pitch, const Extent& extent, const Allocation& allocation) {
  if (allocation.pitch == extent.width && allocation.row_bytes == pitch) {
    return "the pitch and the width are those of the allocation, but swapped";
  }
  if (allocation.pitch != 0) return "the allocation's pitch is " + Grouped(allocation.pitch);
  const size_t factor = pitch != 0 && extent.width % pitch == 0 ? extent.width / pitch : 0;
  if (!std::has_single_bit(factor) || factor < 2 || factor > 16) return "";
  return absl::StrCat("the width is exactly ", factor,
                      " times the pitch, which counts bytes too, not elements");
}

size_t Excess(size_t offset, size_t size, size_t limit) {
  size_t end = 0;
  if (__builtin_add_overflow(offset, size, &end)) return SIZE_MAX - limit;
  return end > limit ? end - limit : 0;
}

}  // namespace

std::optional<Overreach> FindOverreach(const Pointer& pointer, const Call& call,
                                       const State& state) {
  const Allocation& allocation =
      (IsAgainstTensor(pointer, state) ? *pointer.tensor : pointer.region).allocation;
  if (allocation.has_unknown_extent) return std::nullopt;
  const Span& span = *pointer.access;
  const Address end = EndOfRange(allocation, span.end, state);
  if (span.end <= end || !(HasFirmEnd(allocation, span, call) || call.failed()))
    return std::nullopt;
  return Overreach{allocation, end};
}

MaybeFinding CheckExtent(const Extent& extent, bool has_pitch) {
  if (MaybeFinding found = CheckNotNegative(has_pitch ? "width" : "size", extent.width))
    return found;
  if (MaybeFinding found = CheckNotNegative("height", extent.rows)) return found;
  return CheckNotNegative("depth", extent.slices);
}

Access::Access(Side side, const Operand& operand, const Extent& extent, bool has_pitch,
               const Call& call, const State& state)
    : side_(side),
      operand_(operand),
      extent_(extent),
      has_pitch_(has_pitch),
      call_(call),
      state_(state),
      span_(Span::Of(operand, extent)) {
  if (operand.form != Form::kPointer) return;
  pointer_.emplace(std::string(role()), operand.address, call, state);
  pointer_->access = span_;
}

MaybeFinding Access::CheckShape() const {
  if (operand_.form != Form::kPointer) return CheckNotNegative("offset", operand_.x);
  const size_t pitch = operand_.pitch;
  const bool has_rows = extent_.rows > 1 || extent_.slices > 1;
  if (has_rows) {
    if (MaybeFinding found = CheckNotNegative(absl::StrCat(role(), " pitch"), pitch)) return found;
  }
  // Some calls ignore the pitch of a single row, and others take a pitch of zero to mean packed.
  const bool is_too_wide = call_.failed() ? Excess(operand_.x, extent_.width, pitch) != 0 &&
                                                (pitch != 0 || call_.level == Level::kRuntime)
                                          : has_rows && pitch != 0 && extent_.width > pitch;
  if (has_pitch_ && is_too_wide) {
    return Finding{
        .rule = Rule::kPitchTooSmall,
        .message = absl::StrCat("was given a width of ", Bytes(extent_.width),
                                operand_.x != 0 ? absl::StrCat(" from byte ", operand_.x) : "",
                                ", over the ", role(), " pitch of ", Grouped(pitch)),
        .detail = "a pitch is the distance in bytes from one row to the next, so a row must fit it",
        .hint = HintForPitch(pitch, extent_, pointer_->region.allocation),
        .subjects = pointer_->Subjects()};
  }
  if (extent_.slices > 1 && extent_.rows > operand_.slice_rows &&
      (operand_.slice_rows != 0 || (call_.failed() && call_.level == Level::kRuntime))) {
    return Finding{
        .rule = Rule::kPitchTooSmall,
        .message =
            absl::StrCat("was given a height of ", Counted(extent_.rows, "row"), ", over the ",
                         role(), " slice height of ", Grouped(operand_.slice_rows)),
        .detail = "the slice pitch is the pitch times that height, so slices would overlap",
        .subjects = pointer_->Subjects()};
  }
  if (span_) return std::nullopt;
  if (MaybeFinding truncated = CheckTruncation(*pointer_, state_)) return truncated;
  return Finding{.rule = Rule::kSizeOverflow,
                 .message = absl::StrCat("was given sizes whose product overflows for ", role()),
                 .detail = absl::StrCat(DescribeNeed(), " more than the address space holds"),
                 .subjects = pointer_->Subjects()};
}

MaybeFinding Access::CheckTarget() const {
  if (operand_.form == Form::kSymbol) return CheckSymbol(operand_.address, call_, state_);
  if (operand_.form == Form::kPointer) return CheckExists(*pointer_, verb(), call_, state_);
  const Handle handle = array();
  if (!handle.destroyed) return std::nullopt;
  return Finding{.rule = Rule::kUseAfterFree,
                 .message = absl::StrCat(verb(), " the array ", role(), ", which was freed"),
                 .related = {{"the array was allocated", state_.traces().Find(handle.created_at)},
                             {"and freed", state_.traces().Find(handle.destroyed->at)}}};
}

MaybeFinding Access::CheckBounds() const {
  if (operand_.form != Form::kPointer && CheckShape()) return std::nullopt;  // A negative offset.
  if (operand_.form == Form::kArray) return CheckArrayBounds();
  if (operand_.form == Form::kSymbol) return CheckSymbolBounds();
  if (pointer_->IsCuda()) return CheckAllocationBounds();
  if (!pointer_->IsPageable()) return std::nullopt;
  MaybeFinding found = CheckHeapBounds();
  return found ? found : CheckPageableBounds();
}

Finding Access::Overrun(size_t excess, std::string detail) const {
  return {.rule = side_ == Side::kFill ? Rule::kFillOutOfBounds : Rule::kCopyOutOfBounds,
          .message = absl::StrCat(verb(), " ", Bytes(excess), " past the end of ", role()),
          .detail = std::move(detail)};
}

Finding Access::OverrunOfRange(Address from, Address end) const {
  return Overrun(span_->end - end, absl::StrCat(DescribeNeed(), " ", Bytes(span_->end - from), "; ",
                                                Grouped(end - from), " remain from ", Hex(from)));
}

// "64 rows of 400 bytes at pitch 512 need"
std::string Access::DescribeNeed() const {
  if (extent_.rows == 1 && extent_.slices == 1) return "the call needs";
  return absl::StrCat(extent_.slices > 1 ? Counted(extent_.slices, "slice") + " of " : "",
                      Counted(extent_.rows, "row"), " of ", Bytes(extent_.width), " at pitch ",
                      Grouped(operand_.pitch), " need");
}

MaybeFinding Access::CheckAllocationBounds() const {
  const std::optional<Overreach> overreach = FindOverreach(*pointer_, call_, state_);
  if (!overreach) return std::nullopt;
  const auto& [allocation, end] = *overreach;
  const Address from = span_->begin < end ? span_->begin : operand_.address;
  Finding finding = OverrunOfRange(from, end);
  finding.subjects = pointer_->Subjects();
  if (allocation.pitch != 0 && span_->has_rows()) {
    finding.hint =
        allocation.pitch == span_->pitch
            ? "the allocation holds " + Counted(allocation.size / allocation.pitch, "row")
            : "the allocation's pitch is " + Grouped(allocation.pitch);
  } else if (allocation.kind == MemoryKind::kRegistered) {
    finding.hint = "a range that starts in registered memory must end in the same registration";
  } else if (!span_->has_rows() && allocation.Contains(span_->begin)) {
    finding.hint = HintForOverrun(span_->bytes(), span_->begin, allocation);
  }
  return finding;
}

MaybeFinding Access::CheckHeapBounds() const {
  const Host& host = state_.host();
  const HeapBlock block = host.HeapBlockAt(span_->begin, span_->end);
  if (call_.capturing || !block.EndsBefore(span_->end)) return std::nullopt;
  // A two-row copy can address two separate buffers, with the distance between them as the pitch.
  if (extent_.rows == 2 && extent_.slices == 1 && span_->begin + extent_.width <= block.end()) {
    const HeapBlock second = host.HeapBlockAt(span_->end - extent_.width, span_->end);
    if (span_->end <= second.end()) return std::nullopt;
  }
  const size_t remaining = block.end() - span_->begin;
  Finding finding = OverrunOfRange(span_->begin, block.end());
  absl::StrAppend(&finding.message, ", which is in a host heap block of ", Bytes(block.size));
  if (span_->has_rows()) {
    if (extent_.slices == 1 && remaining >= extent_.width) {
      finding.hint =
          remaining / extent_.width == extent_.rows
              ? "the block would hold the rows packed; is the pitch that of the other side?"
              : "at that pitch the block holds " +
                    Counted((remaining - extent_.width) / span_->pitch + 1, "row");
    }
  } else if (remaining != 0) {
    finding.hint =
        HintForOverrun(span_->bytes(), span_->begin, {.base = block.begin, .size = block.size});
  }
  return finding;
}

// Outside a known heap block, an overrun can be detected only if it reaches an unmapped page.
MaybeFinding Access::CheckPageableBounds() const {
  Address unreadable = span_->end - 1;
  if (call_.capturing || state_.memory().FindOrAskDriver(unreadable).is == Region::Is::kUnknown ||
      state_.host().IsReadable(unreadable)) {
    return std::nullopt;
  }
  for (Address readable = operand_.address; unreadable - readable > 1;) {
    const Address middle = readable + (unreadable - readable) / 2;
    (state_.host().IsReadable(middle) ? readable : unreadable) = middle;
  }
  Finding finding =
      Overrun(span_->end - unreadable,
              absl::StrCat(DescribeNeed(), " ", Bytes(span_->bytes()), " from ", Hex(span_->begin),
                           ", but the host has nothing mapped at ", Hex(unreadable)));
  finding.hint = "the host buffer itself may end well before that";
  return finding;
}

MaybeFinding Access::CheckArrayBounds() const {
  const Handle handle = array();
  const ArrayShape& shape = handle.shape;
  if (shape.element_bytes == 0) return std::nullopt;
  const size_t row_bytes = shape.row_bytes();
  const size_t too_wide = Excess(operand_.x, extent_.width, row_bytes);
  const size_t too_tall = Excess(operand_.y, extent_.rows, shape.extent.rows);
  size_t excess = 0;
  std::string need;
  if (!has_pitch_) {
    // The 1-D array copies, such as cudaMemcpyToArray, wrap from one row into the next.
    const size_t offset = std::min(operand_.y, shape.extent.rows) * row_bytes + operand_.x;
    excess = Excess(offset, extent_.width, shape.bytes());
    need = absl::StrCat(Bytes(extent_.width), " from byte ", Grouped(offset));
  } else if (too_wide != 0) {
    excess = too_wide;
    need = absl::StrCat(Bytes(extent_.width), " of each row from byte ", Grouped(operand_.x));
  } else if (too_tall != 0) {
    excess = too_tall * row_bytes;
    need = absl::StrCat(Counted(extent_.rows, "row"), " from row ", Grouped(operand_.y));
  } else {
    excess =
        Excess(operand_.z, extent_.slices, shape.extent.slices) * row_bytes * shape.extent.rows;
    need = absl::StrCat(Counted(extent_.slices, "slice"), " from slice ", Grouped(operand_.z));
  }
  if (excess == 0) return std::nullopt;
  Finding finding = Overrun(
      excess, absl::StrCat("the call needs ", need, "; the array is ", shape.extent.width, " x ",
                           shape.extent.rows, " x ", shape.extent.slices, " elements of ",
                           Bytes(shape.element_bytes), ", ", Bytes(row_bytes), " a row"));
  if (has_pitch_ && too_wide != 0) {
    finding.hint = "cudaMemcpy3D counts an array's width in elements, and the 2-D copies in bytes";
  }
  finding.related = {{"the array was allocated", state_.traces().Find(handle.created_at)}};
  return finding;
}

// A symbol's size is read from its host-side shadow variable, which is as large as the device's.
MaybeFinding Access::CheckSymbolBounds() const {
  if (call_.status != CUDA_ERROR_INVALID_VALUE) return std::nullopt;
  const std::optional<Variable> variable = state_.host().VariableAt(operand_.address);
  const size_t excess = variable ? Excess(operand_.x, extent_.width, variable->size) : 0;
  if (excess == 0) return std::nullopt;
  return Overrun(excess, absl::StrCat("the call needs ", Bytes(extent_.width), " from offset ",
                                      Grouped(operand_.x), "; the symbol ", variable->name, " has ",
                                      Bytes(variable->size)));
}

MaybeFinding Access::CheckSliceHeightMatches() const {
  const Allocation& allocation = pointer_->region.allocation;
  const size_t height = operand_.slice_rows;
  if (allocation.slice_rows == 0 || operand_.pitch != allocation.pitch || height == 0 ||
      (extent_.slices == 1 && operand_.z == 0)) {
    return std::nullopt;
  }
  // Two uses are valid: a multiple of the height takes every n-th slice, and a call that covers all
  // rows in order may group them in any way.
  const bool has_all_rows =
      extent_.rows == height && height * extent_.slices == allocation.size / allocation.pitch;
  if (height % allocation.slice_rows == 0 || has_all_rows) return std::nullopt;
  return Finding{
      .rule = Rule::kPitchMismatch,
      .message =
          absl::StrCat(verb(), " ", role(), " with a slice height of ", Counted(height, "row"),
                       ", but it was allocated with ", Grouped(allocation.slice_rows)),
      .detail = "every slice after the first is in the wrong place for code that uses that height",
      .hint = "pass the cudaPitchedPtr that cudaMalloc3D returned: its ysize is the slice height",
      .subjects = pointer_->Subjects(),
      .severity = Severity::kWarning};
}

MaybeFinding Access::CheckPitchMatches() const {
  if (!pointer_ || !pointer_->IsCuda()) return std::nullopt;
  if (MaybeFinding found = CheckSliceHeightMatches()) return found;
  const Allocation& allocation = pointer_->region.allocation;
  const size_t packed = allocation.row_bytes;
  if (allocation.pitch == packed || allocation.size == allocation.pitch) return std::nullopt;
  const bool is_at_start = span_->begin == allocation.base;
  if (span_->has_rows()) {
    // A pitch that divides the allocation's is also how video code lays out its chroma planes.
    const bool may_be_plane =
        allocation.pitch % packed == 0 && (!is_at_start || extent_.width != packed);
    if (span_->pitch != packed || may_be_plane) return std::nullopt;
  } else if (!is_at_start || extent_.width != packed * (allocation.size / allocation.pitch)) {
    return std::nullopt;
  }
  return Finding{
      .rule = Rule::kPitchMismatch,
      .message =
          absl::StrCat(verb(), " ", role(), has_pitch_ ? " at pitch " : " as if its pitch were ",
                       Grouped(packed), ", its packed row size, but it was allocated with pitch ",
                       Grouped(allocation.pitch)),
      .detail = "every row after the first is in the wrong place for code that uses that pitch",
      .hint = "use a 2-D or 3-D call with the pitch that the allocation returned",
      .subjects = pointer_->Subjects(),
      .severity = Severity::kWarning};
}

}  // namespace cuvet
