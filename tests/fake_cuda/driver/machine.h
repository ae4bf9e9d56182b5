// The simulated machine: H100-like devices, varied through the environment.

#ifndef TESTS_FAKE_CUDA_DRIVER_MACHINE_H_
#define TESTS_FAKE_CUDA_DRIVER_MACHINE_H_

#include <cstddef>

namespace fake_cuda::driver {

inline constexpr int kMaxDevices = 16;
inline constexpr int kMultiprocessors = 132;
inline constexpr int kMaxThreadsPerMultiprocessor = 2048;
inline constexpr int kMaxBlocksPerMultiprocessor = 32;
inline constexpr int kMaxThreadsPerBlock = 1024;
inline constexpr int kMaxBlockDepth = 64;
inline constexpr int kMaxGridWidth = 2147483647;
inline constexpr int kMaxGridHeight = 65535;  // Also its depth.
inline constexpr int kSharedBytesPerBlock = 48 << 10;
inline constexpr int kSharedBytesPerBlockOptIn = 227 << 10;

struct Machine {
  // How the channels' progress counters behave.
  enum Counters { kTrueCounters, kNoCounters, kUnnumberedLaunches, kStuckCounters };

  int devices;              // FAKE_CUDA_DEVICES, default 1.
  size_t memory_bytes;      // FAKE_CUDA_MEMORY_MIB, default 16384, for each device.
  bool peer_access;         // FAKE_CUDA_PEER, default 1: whether devices can be peers.
  bool concurrent_managed;  // FAKE_CUDA_CONCURRENT_MANAGED, default 1.
  bool pageable_access;     // FAKE_CUDA_PAGEABLE_ACCESS, default 0.
  bool no_work;             // FAKE_CUDA_NO_WORK, default 0: launches and copies just succeed.
  Counters counters;        // FAKE_CUDA_COUNTERS, default 0.
  int compute_major;        // FAKE_CUDA_COMPUTE_MAJOR, default 9.
  // FAKE_CUDA_FAULTS_SHOW_AT_ONCE, default 0: the next call returns a fault, whether it waits or
  // not.
  bool faults_show_at_once;
  int hardware_error;   // FAKE_CUDA_HARDWARE_ERROR, default 0: replaces a kernel's fault.
  int version;          // FAKE_CUDA_VERSION, default 13000, or 12000 for the old driver.
  bool launches_block;  // CUDA_LAUNCH_BLOCKING, default 0.
};

const Machine& GetMachine();

inline bool IsDevice(int ordinal) { return ordinal >= 0 && ordinal < GetMachine().devices; }

}  // namespace fake_cuda::driver

#endif  // TESTS_FAKE_CUDA_DRIVER_MACHINE_H_
