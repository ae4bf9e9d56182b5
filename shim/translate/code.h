#ifndef CUVET_SHIM_TRANSLATE_CODE_H_
#define CUVET_SHIM_TRANSLATE_CODE_H_

// Translators for loading device code, and for the tensor maps that kernels are given.

#include "shim/translate/common.h"

namespace cuvet::translate {

inline constexpr auto LoadModule = [](const CUmodule* result, const void* image, auto...) {
  return LoadCode{Output<"module">(result), image, nullptr, nullptr, nullptr, nullptr, result};
};

inline LoadCode LoadModuleFile(const CUmodule* result, const char* path) {
  return {Output<"module">(result), nullptr, path, nullptr, nullptr, nullptr, result};
}

inline constexpr auto LoadLibrary = [](const CUlibrary* result, const void* image, auto...) {
  return LoadCode{Output<"library">(result), image, nullptr, result};
};

inline constexpr auto LoadLibraryFile = [](const CUlibrary* result, const char* path, auto...) {
  return LoadCode{Output<"library">(result), nullptr, path, result};
};

inline LoadCode KernelOfLibrary(const CUkernel*, CUlibrary library, const char* name) {
  return {.library = library, .kernel = name};
}

inline LoadCode ModuleOfLibrary(const CUmodule* result, CUlibrary library) {
  return {.library = library, .module = result};
}

inline LoadCode VariableOfLibrary(const CUdeviceptr*, const size_t*, CUlibrary library,
                                  const char*) {
  return {{.is_probe = true}, nullptr, nullptr, nullptr, library};
}

inline UnloadCode UnloadModule(CUmodule module) { return {.module = module}; }
inline UnloadCode UnloadLibrary(CUlibrary library) { return {.library = library}; }

inline EncodeTensorMap DescribeTensor(const CUtensorMap* map, CUtensorMapDataType type,
                                      cuuint32_t rank, const void* address,
                                      const cuuint64_t* dimensions, const cuuint64_t* strides,
                                      const cuuint32_t* box, const cuuint32_t* element_strides,
                                      CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                      CUtensorMapL2promotion promotion,
                                      CUtensorMapFloatOOBfill fill) {
  const char* null_argument = map == nullptr          ? "tensorMap"
                              : dimensions == nullptr ? "globalDim"
                              : strides == nullptr && rank > 1
                                  ? "globalStrides"
                                  : IfNull(element_strides, "elementStrides");
  return {{.null_argument = null_argument},
          ToAddress(map),
          type,
          rank,
          ToAddress(address),
          dimensions,
          strides,
          element_strides,
          interleave,
          swizzle,
          promotion,
          fill,
          box};
}

inline constexpr auto EncodeTiled = [](auto... arguments) {
  EncodeTensorMap encode = DescribeTensor(arguments...);
  if (encode.box == nullptr) encode.null_argument = "boxDim";
  return encode;
};

// The wide form has a mode before the swizzle.
inline constexpr auto EncodeIm2col =
    [](const CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, const void* address,
       const cuuint64_t* dimensions, const cuuint64_t* strides, auto /*lower_corner*/,
       auto /*upper_corner*/, cuuint32_t channels, cuuint32_t pixels,
       const cuuint32_t* element_strides, CUtensorMapInterleave interleave, auto... rest) {
      const std::tuple last(rest...);
      EncodeTensorMap encode = DescribeTensor(
          map, type, rank, address, dimensions, strides, nullptr, element_strides, interleave,
          std::get<CUtensorMapSwizzle>(last), std::get<CUtensorMapL2promotion>(last),
          std::get<CUtensorMapFloatOOBfill>(last));
      encode.channels_per_pixel = channels;
      encode.pixels_per_column = pixels;
      return encode;
    };

}  // namespace cuvet::translate

#endif  // CUVET_SHIM_TRANSLATE_CODE_H_
