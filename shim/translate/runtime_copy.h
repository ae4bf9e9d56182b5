// Translators for the copies and fills that only the runtime has.
#ifndef CUVET_SHIM_TRANSLATE_RUNTIME_COPY_H_
#define CUVET_SHIM_TRANSLATE_RUNTIME_COPY_H_

#include "shim/translate/driver_copy.h"

namespace cuvet::translate {

inline Copy WithKind(Copy copy, int kind) {
  if (kind < cudaMemcpyHostToHost || kind > cudaMemcpyDefault) {
    copy.invalid_kind = kind;
  } else if (kind != cudaMemcpyDefault) {
    const bool to_host = kind == cudaMemcpyHostToHost || kind == cudaMemcpyDeviceToHost;
    const bool from_host = kind == cudaMemcpyHostToHost || kind == cudaMemcpyHostToDevice;
    copy.dst.label = to_host ? Label::kHost : Label::kDevice;
    copy.src.label = from_host ? Label::kHost : Label::kDevice;
  }
  return copy;
}

inline Copy WithDevices(Copy copy, int dst_device, int src_device) {
  copy.dst.device = dst_device;
  copy.src.device = src_device;
  return WithKind(copy, cudaMemcpyDeviceToDevice);
}

inline Operand InSymbol(const void* symbol, size_t offset) {
  return {.address = ToAddress(symbol), .form = Operand::Form::kSymbol, .x = offset};
}

inline Operand WithPitch(const void* pointer, size_t pitch) {
  return At(pointer, Label::kEither, pitch);
}

inline Copy Memcpy(void* dst, const void* src, size_t bytes, int kind) {
  return WithKind(Linear(At(dst), At(src), bytes), kind);
}

inline Copy MemcpyPeer(void* dst, int dst_device, const void* src, int src_device, size_t bytes) {
  return WithDevices(Linear(At(dst), At(src), bytes), dst_device, src_device);
}

inline Copy Memcpy2D(void* dst, size_t dst_pitch, const void* src, size_t src_pitch, size_t width,
                     size_t rows, int kind) {
  return WithKind(Pitched(WithPitch(dst, dst_pitch), WithPitch(src, src_pitch), {width, rows}),
                  kind);
}

inline Operand InVolume(const void* array, const cudaPitchedPtr& pointer, const cudaPos& at) {
  if (array != nullptr) return InArray(array, at.x, at.y, at.z);
  return {.address = ToAddress(pointer.ptr),
          .pitch = pointer.pitch,
          .slice_rows = pointer.ysize,
          .x = at.x,
          .y = at.y,
          .z = at.z};
}

// Takes a cudaMemcpy3DParms or cudaMemcpy3DPeerParms.
inline constexpr auto Memcpy3D = [](const auto* p) {
  if (p == nullptr) return Undescribed();
  Copy copy = Pitched(InVolume(p->dstArray, p->dstPtr, p->dstPos),
                      InVolume(p->srcArray, p->srcPtr, p->srcPos),
                      {p->extent.width, p->extent.height, p->extent.depth});
  copy.in_elements = true;
  if constexpr (requires { p->kind; }) {
    return WithKind(copy, p->kind);
  } else {
    return WithDevices(copy, p->dstDevice, p->srcDevice);
  }
};

inline Copy MemcpyToSymbol(const void* symbol, const void* src, size_t bytes, size_t offset,
                           int kind) {
  return WithKind(Linear(InSymbol(symbol, offset), At(src), bytes), kind);
}

inline Copy MemcpyFromSymbol(void* dst, const void* symbol, size_t bytes, size_t offset, int kind) {
  return WithKind(Linear(At(dst), InSymbol(symbol, offset), bytes), kind);
}

inline Copy MemcpyToArray(cudaArray_t dst, size_t x, size_t y, const void* src, size_t bytes,
                          int kind) {
  return WithKind(Linear(InArray(dst, x, y), At(src), bytes), kind);
}

inline Copy MemcpyFromArray(void* dst, cudaArray_const_t src, size_t x, size_t y, size_t bytes,
                            int kind) {
  return WithKind(Linear(At(dst), InArray(src, x, y), bytes), kind);
}

inline Copy MemcpyArrayToArray(cudaArray_t dst, size_t dst_x, size_t dst_y, cudaArray_const_t src,
                               size_t src_x, size_t src_y, size_t bytes, int kind) {
  return WithKind(Linear(InArray(dst, dst_x, dst_y), InArray(src, src_x, src_y), bytes), kind);
}

inline Copy Memcpy2DToArray(cudaArray_t dst, size_t x, size_t y, const void* src, size_t pitch,
                            size_t width, size_t rows, int kind) {
  return WithKind(Pitched(InArray(dst, x, y), WithPitch(src, pitch), {width, rows}), kind);
}

inline Copy Memcpy2DFromArray(void* dst, size_t pitch, cudaArray_const_t src, size_t x, size_t y,
                              size_t width, size_t rows, int kind) {
  return WithKind(Pitched(WithPitch(dst, pitch), InArray(src, x, y), {width, rows}), kind);
}

inline Copy Memcpy2DArrayToArray(cudaArray_t dst, size_t dst_x, size_t dst_y, cudaArray_const_t src,
                                 size_t src_x, size_t src_y, size_t width, size_t rows, int kind) {
  return WithKind(Pitched(InArray(dst, dst_x, dst_y), InArray(src, src_x, src_y), {width, rows}),
                  kind);
}

inline Fill Memset3D(cudaPitchedPtr dst, int value, cudaExtent extent) {
  Fill fill = FillRows<1>(dst.ptr, dst.pitch, value, extent.width, extent.height);
  fill.dst.slice_rows = dst.ysize;
  fill.extent.slices = extent.depth;
  return fill;
}

}  // namespace cuvet::translate

#endif  // CUVET_SHIM_TRANSLATE_RUNTIME_COPY_H_
