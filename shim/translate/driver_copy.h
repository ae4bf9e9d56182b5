// Translators for the driver's copies and fills. Some also serve the runtime's equivalents.
#ifndef CUVET_SHIM_TRANSLATE_DRIVER_COPY_H_
#define CUVET_SHIM_TRANSLATE_DRIVER_COPY_H_

#include "shim/translate/common.h"

namespace cuvet::translate {

using Label = Operand::Label;

// A call without a stream argument runs on the default one.
inline constexpr Operation kOnDefaultStream = {.stream = CUstream{}};

inline Operand At(auto pointer, Label label = Label::kEither, size_t pitch = 0) {
  return {.address = ToAddress(pointer), .label = label, .pitch = pitch};
}

inline Operand InArray(const void* array, size_t x, size_t y = 0, size_t z = 0) {
  return {.address = ToAddress(array),
          .form = Operand::Form::kArray,
          .label = Label::kDevice,
          .x = x,
          .y = y,
          .z = z};
}

inline Copy Linear(const Operand& dst, const Operand& src, size_t bytes) {
  return {kOnDefaultStream, dst, src, {bytes}};
}

inline Copy Pitched(const Operand& dst, const Operand& src, const Extent& extent) {
  return {kOnDefaultStream, dst, src, extent, /*has_pitch=*/true};
}

inline Copy Undescribed() { return {{.null_argument = "the copy's description"}}; }

template <Label kDst, Label kSrc>
inline constexpr auto CopyLinear =
    [](auto dst, auto src, size_t bytes) { return Linear(At(dst, kDst), At(src, kSrc), bytes); };

inline Copy CopyPeer(CUdeviceptr dst, CUcontext dst_context, CUdeviceptr src, CUcontext src_context,
                     size_t bytes) {
  Copy copy = Linear(At(dst, Label::kDevice), At(src, Label::kDevice), bytes);
  copy.dst.context = dst_context;
  copy.src.context = src_context;
  return copy;
}

template <Label kSrc>
inline constexpr auto CopyToArray = [](CUarray dst, size_t offset, auto src, size_t bytes) {
  return Linear(InArray(dst, offset), At(src, kSrc), bytes);
};

template <Label kDst>
inline constexpr auto CopyFromArray = [](auto dst, CUarray src, size_t offset, size_t bytes) {
  return Linear(At(dst, kDst), InArray(src, offset), bytes);
};

inline Copy CopyBetweenArrays(CUarray dst, size_t dst_offset, CUarray src, size_t src_offset,
                              size_t bytes) {
  return Linear(InArray(dst, dst_offset), InArray(src, src_offset), bytes);
}

inline bool IsMemoryType(int type) {
  return type >= CU_MEMORYTYPE_HOST && type <= CU_MEMORYTYPE_UNIFIED;
}

inline Operand Described(int type, const void* host, CUdeviceptr device, CUarray array,
                         size_t pitch, size_t x, size_t y) {
  const bool is_ambiguous =
      !IsMemoryType(type) && (host != nullptr) + (device != 0) + (array != nullptr) != 1;
  // If the memory type is invalid, infer it from the one pointer field that is set.
  if (!IsMemoryType(type) && !is_ambiguous && device == 0) {
    type = array != nullptr ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_HOST;
  }
  if (type == CU_MEMORYTYPE_ARRAY) return InArray(array, x, y);
  Operand operand = type == CU_MEMORYTYPE_HOST     ? At(host, Label::kHost, pitch)
                    : type == CU_MEMORYTYPE_DEVICE ? At(device, Label::kDevice, pitch)
                                                   : At(device, Label::kEither, pitch);
  operand.is_ambiguous = is_ambiguous;
  operand.x = x;
  operand.y = y;
  return operand;
}

// Takes a CUDA_MEMCPY2D, CUDA_MEMCPY3D or CUDA_MEMCPY3D_PEER.
inline constexpr auto CopyDescribed = [](const auto* p) {
  if (p == nullptr) return Undescribed();
  Copy copy = Pitched(Described(p->dstMemoryType, p->dstHost, p->dstDevice, p->dstArray,
                                p->dstPitch, p->dstXInBytes, p->dstY),
                      Described(p->srcMemoryType, p->srcHost, p->srcDevice, p->srcArray,
                                p->srcPitch, p->srcXInBytes, p->srcY),
                      {p->WidthInBytes, p->Height});
  for (const int type : {p->dstMemoryType, p->srcMemoryType}) {
    if (!IsMemoryType(type)) copy.invalid_kind = type;
  }
  if constexpr (requires { p->Depth; }) {
    copy.extent.slices = p->Depth;
    std::tie(copy.dst.z, copy.dst.slice_rows) = std::pair(p->dstZ, p->dstHeight);
    std::tie(copy.src.z, copy.src.slice_rows) = std::pair(p->srcZ, p->srcHeight);
  }
  if constexpr (requires { p->dstContext; }) {
    copy.dst.context = p->dstContext;
    copy.src.context = p->srcContext;
  }
  return copy;
};

// Takes the driver's or the runtime's attributes, or description of a 3-D copy.
inline bool ReadsSourceDuringCall(const auto& attributes) {
  return static_cast<int>(attributes.srcAccessOrder) == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL;
}

inline constexpr auto CopyWithAttributes = [](auto dst, auto src, size_t bytes,
                                              const auto* attributes) {
  Copy copy = {{}, At(dst), At(src), {bytes}};
  copy.reads_source_during_call = attributes != nullptr && ReadsSourceDuringCall(*attributes);
  return copy;
};

// attributes[i] applies to the copies from firsts[i] up to firsts[i + 1].
inline constexpr auto CopyBatch = [](const auto* dsts, const auto* srcs, const size_t* sizes,
                                     size_t count, const auto* attributes, const size_t* firsts,
                                     size_t attribute_count, auto...) {
  Batch<Copy> batch;
  if (dsts == nullptr || srcs == nullptr || sizes == nullptr) return batch;
  const bool has_attributes = attributes != nullptr && attribute_count != 0;
  for (size_t i = 0, at = 0; i < PlausibleCount(count); ++i) {
    if (firsts != nullptr && at + 1 < attribute_count && firsts[at + 1] <= i) ++at;
    batch.items.push_back(
        CopyWithAttributes(dsts[i], srcs[i], sizes[i], has_attributes ? &attributes[at] : nullptr));
  }
  return batch;
};

// Takes the driver's or the runtime's operand.
inline Operand Batched(const auto& operand) {
  if (static_cast<int>(operand.type) == CU_MEMCPY_OPERAND_TYPE_ARRAY) {
    const auto& [array, offset] = operand.op.array;
    return InArray(array, offset.x, offset.y, offset.z);
  }
  return {.address = ToAddress(operand.op.ptr.ptr),
          .pitch_in_elements = true,
          .pitch = operand.op.ptr.rowLength,
          .slice_rows = operand.op.ptr.layerHeight};
}

inline constexpr auto CopyWithAttributes3D = [](const auto* p, auto...) {
  if (p == nullptr) return Undescribed();
  Copy copy = Pitched(Batched(p->dst), Batched(p->src),
                      {p->extent.width, p->extent.height, p->extent.depth});
  copy.stream.reset();
  copy.in_elements = true;
  copy.reads_source_during_call = ReadsSourceDuringCall(*p);
  for (Operand* side : {&copy.dst, &copy.src}) {
    if (side->pitch == 0) side->pitch = copy.extent.width;
    if (side->slice_rows == 0) side->slice_rows = copy.extent.rows;
  }
  for (const int type : {p->dst.type, p->src.type}) {
    const bool is_known =
        type == CU_MEMCPY_OPERAND_TYPE_POINTER || type == CU_MEMCPY_OPERAND_TYPE_ARRAY;
    if (!is_known) copy.extent = {};
  }
  return copy;
};

inline constexpr auto CopyBatch3D = [](size_t count, const auto* copies, auto...) {
  Batch<Copy> batch;
  for (const auto& copy : std::span(copies, copies != nullptr ? PlausibleCount(count) : 0)) {
    batch.items.push_back(CopyWithAttributes3D(&copy));
  }
  return batch;
};

template <size_t kElementBytes>
inline constexpr auto FillLinear = [](auto dst, auto /*value*/, size_t count) {
  return Fill{kOnDefaultStream, At(dst, Label::kDevice), {count}, kElementBytes};
};

template <size_t kElementBytes>
inline constexpr auto FillRows =
    [](auto dst, size_t pitch, auto /*value*/, size_t width, size_t rows) {
      return Fill{kOnDefaultStream,
                  At(dst, Label::kDevice, pitch),
                  {width, rows},
                  kElementBytes,
                  /*has_pitch=*/true};
    };

}  // namespace cuvet::translate

#endif  // CUVET_SHIM_TRANSLATE_DRIVER_COPY_H_
