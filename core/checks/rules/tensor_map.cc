// Rules for the tensor maps of the Tensor Memory Accelerator. The limits are those of cuda.h.

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/checks/common/pointer.h"
#include "core/checks/rules/rules.h"

namespace cuvet {
namespace {

constexpr unsigned kHighestRank = 5;
// By CUtensorMapDataType.
constexpr unsigned kElementBits[] = {8, 16, 32, 32, 64, 64, 16, 32, 64, 16, 32, 32, 32, 4, 4, 6};

// Finds the first field that is outside its limits.
class TensorMapLimits {
 public:
  explicit TensorMapLimits(const EncodeTensorMap& map) : map_(map) {}

  MaybeFinding FirstViolation() && {
    CheckEnumerations();
    if (!found_) CheckTensor();
    if (!found_) CheckBox();
    // CUDA 13.0 documents a limit of 2^32, and later releases this one.
    for (unsigned i = 0; !found_ && i < map_.rank; ++i)
      RequireWithin(Item("globalDim", i), map_.dimensions[i], 1, uint64_t{1} << 31);
    return std::move(found_);
  }

 private:
  bool is_interleaved() const { return map_.interleave != CU_TENSOR_MAP_INTERLEAVE_NONE; }
  bool is_padded_type() const {
    return map_.type == CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B ||
           map_.type == CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B;
  }
  static std::string Item(std::string_view array, unsigned index) {
    return absl::StrCat(array, "[", index, "]");
  }

  void Require(bool holds, std::string_view field, std::string_view value, std::string_view limit,
               std::string_view hint = "") {
    if (holds || found_) return;
    found_ = Finding{
        .rule = Rule::kTensorMapInvalid,
        .message = absl::StrCat("was given ", field, " = ", value, ", which must be ", limit),
        .hint = std::string(hint)};
  }

  void RequireWithin(std::string_view field, uint64_t value, uint64_t least, uint64_t most) {
    Require(value >= least && value <= most, field, Grouped(value),
            absl::StrCat("from ", least, " to ", Grouped(most)));
  }

  void CheckEnumerations() {
    Require(map_.map % 64 == 0, "tensorMap", Hex(map_.map), "aligned to 64 bytes");
    RequireWithin("tensorDataType", map_.type, 0, std::size(kElementBits) - 1);
    RequireWithin("interleave", map_.interleave, 0, CU_TENSOR_MAP_INTERLEAVE_32B);
    RequireWithin("swizzle", map_.swizzle, 0, CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B);
    RequireWithin("l2Promotion", map_.promotion, 0, CU_TENSOR_MAP_L2_PROMOTION_L2_256B);
    RequireWithin("oobFill", map_.fill, 0, CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA);
    RequireWithin("tensorRank", map_.rank, is_interleaved() || map_.box == nullptr ? 3 : 1,
                  kHighestRank);
    const bool is_float = map_.type >= CU_TENSOR_MAP_DATA_TYPE_FLOAT16 &&
                          map_.type <= CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ;
    Require(map_.fill == 0 || is_float, "oobFill", "NAN_REQUEST_ZERO_FMA",
            "NONE unless the type is a floating-point one");
    Require(map_.interleave != CU_TENSOR_MAP_INTERLEAVE_32B ||
                map_.swizzle == CU_TENSOR_MAP_SWIZZLE_32B,
            "swizzle", Grouped(map_.swizzle), "SWIZZLE_32B with INTERLEAVE_32B");
  }

  void CheckTensor() {
    const unsigned unit =
        map_.interleave == CU_TENSOR_MAP_INTERLEAVE_32B || is_padded_type() ? 32 : 16;
    Require(map_.address % unit == 0, "globalAddress", Hex(map_.address),
            absl::StrCat("aligned to ", unit, " bytes"));
    for (unsigned i = 0; i < map_.rank; ++i) {
      RequireWithin(Item("globalDim", i), map_.dimensions[i], 1, uint64_t{1} << 32);
      if (i > 0 || is_interleaved())
        RequireWithin(Item("elementStrides", i), map_.element_strides[i], 1, 8);
      if (i + 1 == map_.rank) break;
      const uint64_t stride = map_.strides[i];
      Require(
          stride % unit == 0, Item("globalStrides", i), Grouped(stride),
          absl::StrCat("a multiple of ", unit, " bytes"),
          absl::StrCat("strides count bytes; the next valid one is ",
                       Grouped(RoundUpTo(unit, stride)), ", for which the tensor needs padding"));
      RequireWithin(Item("globalStrides", i), stride, 0, (uint64_t{1} << 40) - 1);
    }
    const unsigned group = is_padded_type() ? 128 : kElementBits[map_.type] == 4 ? 2 : 1;
    Require(map_.dimensions[0] % group == 0, "globalDim[0]", Grouped(map_.dimensions[0]),
            absl::StrCat("a multiple of ", group, " for this type"));
  }

  void CheckBox() {
    const bool is_tiled = map_.box != nullptr;
    for (unsigned i = 0; is_tiled && i < map_.rank; ++i)
      RequireWithin(Item("boxDim", i), map_.box[i], 1, 256);
    if (!is_tiled) {
      RequireWithin("channelsPerPixel", map_.channels_per_pixel, 1, 256);
      RequireWithin("pixelsPerColumn", map_.pixels_per_column, 1, 1024);
    }
    const std::string_view field = is_tiled ? "boxDim[0]" : "channelsPerPixel";
    const uint64_t count = is_tiled ? map_.box[0] : map_.channels_per_pixel;
    Require(!is_padded_type() || count == 128, field, Grouped(count), "128 for this type");
    if (is_interleaved() || is_padded_type()) return;
    const uint64_t bits = count * kElementBits[map_.type];
    const std::string value = absl::StrCat(count, ", or ", Bytes(bits / 8));
    Require(!is_tiled || bits % (uint64_t{16} * 8) == 0, field, value, "a multiple of 16 bytes");
    const uint64_t span = uint64_t{16} << std::min<int>(map_.swizzle, CU_TENSOR_MAP_SWIZZLE_128B);
    Require(map_.swizzle == CU_TENSOR_MAP_SWIZZLE_NONE || bits / 8 <= span, field, value,
            absl::StrCat("at most the swizzle's ", Bytes(span)));
  }

  const EncodeTensorMap& map_;
  MaybeFinding found_;
};

// From the tensor's first byte to its last. Zero if the description is not one that CUDA accepts.
uint64_t ExtentOf(const EncodeTensorMap& map) {
  if (map.rank - 1 >= kHighestRank || static_cast<size_t>(map.type) >= std::size(kElementBits) ||
      map.interleave != CU_TENSOR_MAP_INTERLEAVE_NONE)
    return 0;
  unsigned __int128 bytes =
      static_cast<unsigned __int128>(map.dimensions[0]) * kElementBits[map.type] / 8;
  for (unsigned i = 1; i < map.rank; ++i) {
    if (map.dimensions[i] - 1 > UINT32_MAX || map.strides[i - 1] % 16 != 0) return 0;
    bytes += static_cast<unsigned __int128>(map.dimensions[i] - 1) * map.strides[i - 1];
  }
  return static_cast<uint64_t>(std::min<unsigned __int128>(bytes, INT64_MAX));
}

MaybeFinding CheckTensorFits(const EncodeTensorMap& map, const State& state) {
  const uint64_t bytes = ExtentOf(map);
  const CachedRegion cached = state.memory().FindCached(map.address);
  if (cached.is != Region::Is::kCuda || bytes <= cached.end - map.address) return std::nullopt;
  Pointer pointer("globalAddress", map.address, state);
  const Allocation& allocation = pointer.region.allocation;
  // Adjacent mappings make one range, and a graph's memory changes from replay to replay.
  if (!pointer.IsCuda() || allocation.id == 0 || allocation.has_unknown_extent ||
      allocation.kind == MemoryKind::kMapping || allocation.kind == MemoryKind::kGraph)
    return std::nullopt;
  const uint64_t remaining = allocation.end() - map.address;
  if (bytes <= remaining) return std::nullopt;
  pointer.access = Span::Of({.address = map.address}, {bytes});
  return Finding{.rule = Rule::kTensorMapOutOfBounds,
                 .message = absl::StrCat("describes a tensor that runs ", Bytes(bytes - remaining),
                                         " past the end of its allocation"),
                 .detail = absl::StrCat("globalDim and globalStrides span ", Bytes(bytes), "; ",
                                        Grouped(remaining), " remain from ", Hex(map.address)),
                 .hint =
                     "the hardware checks each access against globalDim alone, which counts "
                     "elements, innermost dimension first",
                 .subjects = pointer.Subjects(),
                 .severity = Severity::kWarning,
                 .spares_libraries = true};
}

}  // namespace

MaybeFinding Check(const EncodeTensorMap& map, const Call& call, const State& state) {
  if (!call.failed()) return CheckTensorFits(map, state);
  return call.status == CUDA_ERROR_INVALID_VALUE ? TensorMapLimits(map).FirstViolation()
                                                 : std::nullopt;
}

}  // namespace cuvet
