// Address reservations, and the physical memory that is mapped into them.

#ifndef TESTS_FAKE_CUDA_DRIVER_VIRTUAL_MEMORY_H_
#define TESTS_FAKE_CUDA_DRIVER_VIRTUAL_MEMORY_H_

#include <cuda.h>

#include <cstddef>

namespace fake_cuda::driver {

struct AddressRange {
  CUdeviceptr start = 0;
  size_t size = 0;
};

// Empty if the address is in no reservation.
AddressRange FindReservation(CUdeviceptr address);

}  // namespace fake_cuda::driver

#endif  // TESTS_FAKE_CUDA_DRIVER_VIRTUAL_MEMORY_H_
