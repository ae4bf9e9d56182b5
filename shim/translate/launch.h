#ifndef CUVET_SHIM_TRANSLATE_LAUNCH_H_
#define CUVET_SHIM_TRANSLATE_LAUNCH_H_

#include "shim/translate/common.h"

namespace cuvet::translate {

inline void ReadExtra(void* const* extra, Launch& launch) {
  const size_t* bytes = nullptr;
  // An unknown key ends the list: the driver refuses it, and what follows may not be readable.
  for (; extra != nullptr; extra += 2) {
    if (ToAddress(extra[0]) == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT) {
      launch.packed_arguments = static_cast<const char*>(extra[1]);
    } else if (ToAddress(extra[0]) == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT) {
      bytes = static_cast<const size_t*>(extra[1]);
    } else {
      break;
    }
  }
  if (launch.packed_arguments != nullptr && bytes != nullptr) launch.packed_bytes = *bytes;
}

// Takes the driver's or the runtime's configuration.
inline void ReadAttributes(const auto& config, Launch& launch) {
  for (const auto& attribute :
       std::span(config.attrs, config.attrs != nullptr ? config.numAttrs : 0)) {
    const auto& [id, padding, value] = attribute;
    if (static_cast<int>(id) == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
      launch.cluster = Dim{value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
    } else if (static_cast<int>(id) == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE) {
      launch.is_device_updatable = value.deviceUpdatableKernelNode.deviceUpdatable != 0;
    } else if (static_cast<int>(id) == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT ||
               static_cast<int>(id) == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT) {
      launch.records_event = true;
    } else if (static_cast<int>(id) == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION) {
      launch.may_overlap_previous = value.programmaticStreamSerializationAllowed != 0;
    } else if (static_cast<int>(id) == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
      launch.is_cooperative = value.cooperative != 0;
    }
  }
}

inline Launch LaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                           unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                           CUstream stream, void** arguments, void** extra) {
  Launch launch{.function = function,
                .grid = {grid_x, grid_y, grid_z},
                .block = {block_x, block_y, block_z},
                .shared_bytes = shared,
                .arguments = arguments};
  launch.stream = stream;
  if (extra != nullptr) [[unlikely]] {
    ReadExtra(extra, launch);
  }
  return launch;
}

inline constexpr auto LaunchCooperative = [](auto... args) {
  Launch launch = LaunchKernel(args..., nullptr);
  launch.is_cooperative = true;
  return launch;
};

inline Launch LaunchKernelEx(const CUlaunchConfig* c, CUfunction function, void** arguments,
                             void** extra) {
  if (c == nullptr) return {{.null_argument = "config"}};
  Launch launch =
      LaunchKernel(function, c->gridDimX, c->gridDimY, c->gridDimZ, c->blockDimX, c->blockDimY,
                   c->blockDimZ, c->sharedMemBytes, c->hStream, arguments, extra);
  launch.config = c;
  ReadAttributes(*c, launch);
  return launch;
}

inline Batch<Launch> LaunchOnDevices(const CUDA_LAUNCH_PARAMS* launches, unsigned count, unsigned) {
  Batch<Launch> batch;
  for (const CUDA_LAUNCH_PARAMS& p :
       std::span(launches, launches != nullptr ? PlausibleCount(count) : 0)) {
    batch.items.push_back(LaunchCooperative(p.function, p.gridDimX, p.gridDimY, p.gridDimZ,
                                            p.blockDimX, p.blockDimY, p.blockDimZ, p.sharedMemBytes,
                                            p.hStream, p.kernelParams));
  }
  return batch;
}

// The legacy launches take their block size and arguments from earlier calls that cuvet ignores.
inline Launch LaunchGrid(CUfunction function, int width, int height) {
  Launch launch = LaunchKernel(function, width, height, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr);
  launch.packed_arguments = "";
  return launch;
}

inline Launch LaunchOneBlock(CUfunction function) { return LaunchGrid(function, 1, 1); }

// The runtime names a kernel by its host stub, so arguments are read only at the driver level.
inline Launch RuntimeLaunch(const void*, dim3 grid, dim3 block, void**, size_t shared) {
  return {.grid = {grid.x, grid.y, grid.z},
          .block = {block.x, block.y, block.z},
          .shared_bytes = shared};
}

inline Launch RuntimeLaunchEx(const cudaLaunchConfig_t* config, const void* stub,
                              void** arguments) {
  if (config == nullptr) return {{.null_argument = "config"}};
  Launch launch =
      RuntimeLaunch(stub, config->gridDim, config->blockDim, arguments, config->dynamicSmemBytes);
  launch.stream = config->stream;
  ReadAttributes(*config, launch);
  return launch;
}

}  // namespace cuvet::translate

#endif  // CUVET_SHIM_TRANSLATE_LAUNCH_H_
