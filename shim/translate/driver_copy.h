// The driver's copies and fills, some of which the runtime spells alike.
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
  // Without a type, the one field that is set shows what was meant.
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

inline constexpr auto CopyBatch = [](const auto* dsts, const auto* srcs, const size_t* sizes,
                                     size_t count, auto...) {
  Batch<Copy> batch;
  if (dsts == nullptr || srcs == nullptr || sizes == nullptr) return batch;
  for (size_t i = 0; i < Believable(count); ++i) {
    batch.items.push_back({{}, At(dsts[i]), At(srcs[i]), {sizes[i]}});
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

inline constexpr auto CopyBatch3D = [](size_t count, const auto* copies, auto...) {
  Batch<Copy> batch;
  for (const auto& copy : std::span(copies, copies != nullptr ? Believable(count) : 0)) {
    Copy& item = batch.items.emplace_back(
        Pitched(Batched(copy.dst), Batched(copy.src),
                {copy.extent.width, copy.extent.height, copy.extent.depth}));
    item.stream.reset();
    item.in_elements = true;
    for (Operand* side : {&item.dst, &item.src}) {
      if (side->pitch == 0) side->pitch = item.extent.width;
      if (side->slice_rows == 0) side->slice_rows = item.extent.rows;
    }
    for (const int type : {copy.dst.type, copy.src.type}) {
      const bool is_known =
          type == CU_MEMCPY_OPERAND_TYPE_POINTER || type == CU_MEMCPY_OPERAND_TYPE_ARRAY;
      if (!is_known) item.extent = {};
    }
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
