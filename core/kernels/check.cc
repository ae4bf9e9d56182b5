#include "core/kernels/check.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/kernels/plan/types.h"

namespace cuvet::kernels {
namespace {

// The largest x86-64 address space. Sums of a few sizes this large cannot overflow.
constexpr int64_t kMostBytes = int64_t{1} << 57;

std::string Tuple(const Sizes& sizes) { return absl::StrCat("(", absl::StrJoin(sizes, ", "), ")"); }

bool IsEmpty(const Sizes& shape) { return std::ranges::count(shape, 0) != 0; }

absl::Status CheckView(std::string_view name, uint64_t address, const Sizes& shape,
                       const Sizes& strides, int64_t element_bytes) {
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; })) {
    return Invalid(name, " has a negative size in its shape, ", Tuple(shape));
  }
  if (IsEmpty(shape)) return absl::OkStatus();
  if (address == 0) return Invalid(name, " is a null pointer");
  __int128 bytes = element_bytes;
  __int128 below = 0;
  __int128 above = element_bytes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const __int128 reach = static_cast<__int128>(shape[axis] - 1) * strides[axis];
    (reach < 0 ? below : above) += reach;
    bytes *= shape[axis];
    if (std::max(bytes, above - below) > kMostBytes) break;
  }
  if (std::max(bytes, above - below) > kMostBytes || address + below <= 0 ||
      address + above > UINT64_MAX) {
    return Invalid(name, " reaches beyond any memory, with shape ", Tuple(shape), " and strides ",
                   Tuple(strides));
  }
  return absl::OkStatus();
}

absl::Status CheckWrittenOnce(std::string_view name, const Sizes& shape, const Sizes& strides,
                              int64_t element_bytes) {
  PerDimension<Dimension> dims;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    dims.push_back({shape[axis], 0, strides[axis]});
  if (IsEmpty(shape) || !WritesAByteTwice(dims, element_bytes)) return absl::OkStatus();
  return Invalid(name, " overlaps itself, with shape ", Tuple(shape), ", strides ", Tuple(strides),
                 " and elements of ", element_bytes, " bytes");
}

absl::Status CheckArray(std::string_view name, const Array& array) {
  CUVET_RETURN_IF_ERROR(CheckType(name, array.type));
  const int64_t bytes = BytesOf(array.type);
  CUVET_RETURN_IF_ERROR(CheckView(name, array.address, array.shape, array.strides, bytes));
  uint64_t bits = array.address;
  for (size_t axis = 0; axis < array.shape.size(); ++axis) {
    bits |= array.shape[axis] > 1 ? array.strides[axis] : 0;
  }
  if (IsEmpty(array.shape) || bits % bytes == 0) return absl::OkStatus();
  return Invalid(name, " is misaligned: its address, 0x", absl::Hex(array.address),
                 ", and its strides in bytes, ", Tuple(array.strides), ", must be multiples of ",
                 bytes);
}

absl::Status CheckInAndOut(cuvet_op op, const Array& out, const Array& in) {
  CUVET_RETURN_IF_ERROR(CheckOp(op));
  CUVET_RETURN_IF_ERROR(CheckArray("in", in));
  CUVET_RETURN_IF_ERROR(CheckArray("out", out));
  const cuvet_type result = ResultType(op, in.type);
  if (!CanHoldResult(out.type, result, in.type)) {
    return Invalid("out has type ", kTypes[out.type].name, ", but the ", kOpNames[op], " of ",
                   kTypes[in.type].name, " is ", kTypes[result].name);
  }
  return CheckWrittenOnce("out", out.shape, out.strides, BytesOf(out.type));
}

absl::Status CheckDimensionCount(std::string_view what, int64_t count) {
  if (count <= kMaxDimensions) return absl::OkStatus();
  return Invalid(count, " ", what, " remain after merging; the limit is ", kMaxDimensions);
}

absl::StatusOr<PerDimension<bool>> ReducedAxes(const ReduceRequest& request) {
  const auto rank = static_cast<int>(request.in.shape.size());
  PerDimension<bool> is_reduced(rank);
  for (const int given : request.axes) {
    if (given < -rank || given >= rank) {
      return Invalid("axis ", given, " is out of range for ", rank, " dimensions");
    }
    const int axis = given < 0 ? given + rank : given;
    if (is_reduced[axis]) return Invalid("axis ", axis, " is given twice");
    if (request.in.shape[axis] == 0 && IsMinOrMax(request.op)) {
      return Invalid("axis ", axis, " is empty, and so has no ", kOpNames[request.op]);
    }
    is_reduced[axis] = true;
  }
  return is_reduced;
}

SegmentArguments::Vector AsVector(const Array& array) {
  return {array.address, array.strides[0], static_cast<uint64_t>(array.shape[0]), array.type};
}

}  // namespace

absl::Status CheckType(std::string_view name, cuvet_type type) {
  if (static_cast<size_t>(type) < std::size(kTypes)) return absl::OkStatus();
  return Invalid(name, " has type ", static_cast<int>(type), ", which is no cuvet_type");
}

absl::Status CheckOp(cuvet_op op) {
  if (static_cast<size_t>(op) < std::size(kOpNames)) return absl::OkStatus();
  return Invalid("op is ", static_cast<int>(op), ", which is no cuvet_op");
}

absl::StatusOr<std::optional<Layout>> Check(const CopyRequest& request) {
  const auto& [dst, dst_strides, src, src_strides, shape, element_bytes] = request;
  if (element_bytes <= 0) return Invalid("an element has ", element_bytes, " bytes");
  CUVET_RETURN_IF_ERROR(CheckView("dst", dst, shape, dst_strides, element_bytes));
  CUVET_RETURN_IF_ERROR(CheckView("src", src, shape, src_strides, element_bytes));
  CUVET_RETURN_IF_ERROR(CheckWrittenOnce("dst", shape, dst_strides, element_bytes));
  if (IsEmpty(shape)) return std::nullopt;
  Layout layout = {src, dst, {{element_bytes, 1, 1}}};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    layout.dims.push_back({shape[axis], src_strides[axis], dst_strides[axis]});
  }
  layout = Simplified(layout);
  CUVET_RETURN_IF_ERROR(CheckDimensionCount("dimensions", std::ssize(layout.dims)));
  return layout;
}

absl::StatusOr<std::optional<CheckedReduce>> Check(const ReduceRequest& request) {
  const auto& [op, out, in, axes] = request;
  CUVET_RETURN_IF_ERROR(CheckInAndOut(op, out, in));
  const absl::StatusOr<PerDimension<bool>> is_reduced = ReducedAxes(request);
  CUVET_RETURN_IF_ERROR(is_reduced.status());

  const bool keeps_dimensions = out.shape.size() == in.shape.size();
  Sizes wanted;
  for (size_t axis = 0; axis < in.shape.size(); ++axis) {
    if (!(*is_reduced)[axis]) wanted.push_back(in.shape[axis]);
    if ((*is_reduced)[axis] && keeps_dimensions) wanted.push_back(1);
  }
  if (out.shape != wanted) {
    return Invalid("out has shape ", Tuple(out.shape), ", but the result has ", Tuple(wanted));
  }
  if (IsEmpty(out.shape)) return std::nullopt;

  CheckedReduce checked = {{op, in.type, out.type, {in.address, out.address}}, IsEmpty(in.shape)};
  Layout& layout = checked.job.layout;
  for (size_t axis = 0, out_axis = 0; axis < in.shape.size(); ++axis) {
    const int64_t stride = checked.has_empty_input ? 0 : in.strides[axis];
    if (!(*is_reduced)[axis]) {
      layout.dims.push_back({in.shape[axis], stride, out.strides[out_axis++]});
      continue;
    }
    if (!checked.has_empty_input) layout.dims.push_back({in.shape[axis], stride, 0});
    if (keeps_dimensions) ++out_axis;
  }
  layout = Simplified(layout);
  const auto reduced = std::ranges::count_if(layout.dims, &Dimension::is_reduced);
  CUVET_RETURN_IF_ERROR(CheckDimensionCount("reduced axes", reduced));
  CUVET_RETURN_IF_ERROR(CheckDimensionCount("kept axes", std::ssize(layout.dims) - reduced));
  return checked;
}

absl::StatusOr<std::optional<SegmentArguments>> Check(const SegmentsRequest& request) {
  const auto& [op, out, in, offsets] = request;
  for (const auto& [name, array] : {std::pair("in", &in), {"out", &out}, {"offsets", &offsets}}) {
    if (array->shape.size() != 1) {
      return Invalid(name, " has shape ", Tuple(array->shape), ", but must have one dimension");
    }
  }
  CUVET_RETURN_IF_ERROR(CheckInAndOut(op, out, in));
  CUVET_RETURN_IF_ERROR(CheckArray("offsets", offsets));
  if (BytesOf(offsets.type) < 4 || kTypes[offsets.type].accumulated != CUVET_UINT64) {
    return Invalid("offsets has type ", kTypes[offsets.type].name,
                   ", but must hold 32- or 64-bit integers");
  }
  if (offsets.shape[0] - 1 != out.shape[0]) {
    return Invalid("there are ", offsets.shape[0], " offsets, but ", out.shape[0],
                   " segments need ", out.shape[0] + 1);
  }
  if (out.shape[0] == 0) return std::nullopt;
  return SegmentArguments{.src = AsVector(in), .offsets = AsVector(offsets), .dst = AsVector(out)};
}

}  // namespace cuvet::kernels
