// Copies and fills.

#include <cstdint>
#include <cstring>

#include "tests/conformance/fixture.h"
#include "tests/conformance/kernels.h"

namespace conformance {
namespace {

constexpr cudaMemcpyKind kUp = cudaMemcpyHostToDevice;
constexpr cudaMemcpyKind kDown = cudaMemcpyDeviceToHost;
constexpr cudaMemcpyKind kAcross = cudaMemcpyDeviceToDevice;
constexpr cudaMemcpyKind kBadKind = static_cast<cudaMemcpyKind>(7);
constexpr size_t kSize = 4000;  // Not a multiple of any allocator's granularity.

class CopyTest : public CudaTest {
 protected:
  void SetUp() override {
    CudaTest::SetUp();
    device_ = DeviceMemory(kSize);
    large_ = DeviceMemory(4 * kSize);
  }

  // 16 by 8 elements of 4 bytes.
  static cudaArray_t NewArray() {
    const cudaChannelFormatDesc format = {32, 0, 0, 0, cudaChannelFormatKindFloat};
    cudaArray_t array = nullptr;
    EXPECT_OK(cudaMallocArray(&array, &format, 16, 8));
    return array;
  }

  char* host_ = PageableMemory();
  char* device_ = nullptr;
  char* large_ = nullptr;
};

TEST_F(CopyTest, BytesMove) {
  std::memset(host_, 5, kSize);
  EXPECT_OK(cudaMemcpy(device_, host_, kSize, kUp));
  EXPECT_OK(cudaMemset(device_, 6, 1));
  EXPECT_OK(cudaMemcpyPeer(large_, 0, device_, 0, kSize));
  EXPECT_EQ(ReadByte(large_), 6);
  EXPECT_EQ(ReadByte(large_ + kSize - 1), 5);
}

TEST_F(CopyTest, KindOutsideTheEnum) {
  EXPECT_EQ(cudaMemcpy(device_, host_, 4, kBadKind), cudaErrorInvalidMemcpyDirection);
  EXPECT_EQ(cudaMemcpyAsync(device_, host_, 4, kBadKind), cudaErrorInvalidMemcpyDirection);
  EXPECT_EQ(cudaMemcpy2D(device_, 8, host_, 8, 4, 2, kBadKind), cudaErrorInvalidMemcpyDirection);
}

TEST_F(CopyTest, KindThatContradictsThePointers) {
  EXPECT_EQ(cudaMemcpy(device_, host_, 4, kDown), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy(host_ + kPage, host_, 4, kDown), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy(host_, device_, 4, kUp), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy(device_, host_, 4, kAcross), cudaErrorInvalidValue);
  EXPECT_OK(cudaMemcpy(device_, large_, 4, kUp));
  EXPECT_OK(cudaMemcpy(PinnedMemory(4), host_, 4, kUp));
  EXPECT_OK(cudaMemcpy(device_, PinnedMemory(4), 4, kAcross));
  EXPECT_OK(cudaMemcpy(host_, ManagedMemory(4), 4, kDown));
}

TEST_F(CopyTest, DeviceMemoryLabelledAsHost) {
  EXPECT_IN_CHILD(EXPECT_OK(cudaMemcpy(device_, large_, 4, kDown)));
  EXPECT_IN_CHILD(EXPECT_OK(cudaMemcpy(device_, host_, 4, cudaMemcpyHostToHost)));
}

TEST_F(CopyTest, PastTheEnd) {
  EXPECT_EQ(cudaMemcpy(device_, host_, kSize + 1, kUp), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy(host_, device_ + 1, kSize, kDown), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy(large_, PinnedMemory(kSize), kSize + 1, kUp), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy(ManagedMemory(kSize), large_, kSize + 1, kAcross), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy(PoolMemory(kSize), large_, kSize + 1, kAcross), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy(device_, large_, SIZE_MAX - 15, kAcross), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemset(device_, 0, kSize + 1), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemset(PinnedMemory(kSize), 0, kSize + 1), cudaErrorInvalidValue);
}

TEST_F(CopyTest, PartlyRegisteredHostRange) {
  EXPECT_OK(cudaHostRegister(host_ + kPage, kPage, 0));
  EXPECT_EQ(cudaMemcpy(large_, host_ + kPage, 2 * kPage, kUp), cudaErrorInvalidValue);
  EXPECT_OK(cudaMemcpy(large_, host_, 2 * kPage, kUp));
}

// With cudaMemcpyDefault the real driver takes freed memory for host memory, and crashes.
TEST_F(CopyTest, FreedMemory) {
  for (size_t size : {kSize, 2 * kChunk}) {
    SCOPED_TRACE(size);
    char* freed = FreedMemory(size);
    EXPECT_EQ(cudaMemcpy(freed, host_, 4, kUp), cudaErrorInvalidValue);
    EXPECT_EQ(cudaMemcpy(host_, freed, 4, kDown), cudaErrorInvalidValue);
    EXPECT_EQ(cudaMemset(freed, 0, 4), cudaErrorInvalidValue);
  }
}

TEST_F(CopyTest, OverlapSucceeds) {
  EXPECT_OK(cudaMemcpy(device_, device_ + 16, kSize - 16, kAcross));
  EXPECT_OK(cudaMemcpy(device_, device_, kSize, kAcross));
}

TEST_F(CopyTest, NothingToDo) {
  EXPECT_OK(cudaMemcpy(nullptr, nullptr, 0, kUp));
  EXPECT_OK(cudaMemcpy(device_ + kSize, device_, 0, kAcross));
  EXPECT_OK(cudaMemcpy(device_, host_, 0, kBadKind));
  EXPECT_OK(cudaMemcpy2D(nullptr, 0, nullptr, 0, 0, 4, kUp));
  EXPECT_OK(cudaMemcpy2D(nullptr, 0, nullptr, 0, 4, 0, kUp));
  EXPECT_OK(cudaMemcpyToSymbol(host_, host_, 0));
  EXPECT_OK(cudaMemset(nullptr, 0, 0));
  EXPECT_OK(cuMemcpyHtoD(0, nullptr, 0));
  EXPECT_OK(cuMemsetD32(0, 0, 0));
}

TEST_F(CopyTest, NullPointers) {
  EXPECT_EQ(cudaMemcpy(nullptr, host_, 4, kUp), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemset(nullptr, 0, 4), cudaErrorInvalidValue);
  EXPECT_IN_CHILD(EXPECT_EQ(cudaMemcpy(device_, nullptr, 4, kUp), cudaErrorInvalidValue));
  EXPECT_IN_CHILD(EXPECT_EQ(cudaMemcpy3D(nullptr), cudaErrorInvalidValue));
  EXPECT_IN_CHILD(EXPECT_EQ(cuMemcpy2D(nullptr), CUDA_ERROR_INVALID_VALUE));
}

TEST_F(CopyTest, Pitches) {
  EXPECT_EQ(cudaMemcpy2D(device_, 8, host_, 16, 16, 2, kUp), cudaErrorInvalidPitchValue);
  EXPECT_EQ(cudaMemcpy2D(device_, 16, host_, 8, 16, 2, kUp), cudaErrorInvalidPitchValue);
  EXPECT_EQ(cudaMemcpy2D(device_, 8, host_, 8, 16, 1, kUp), cudaErrorInvalidValue);
  EXPECT_OK(cudaMemcpy2D(device_, size_t{4} << 30, host_, 16, 16, 1, kUp));
  EXPECT_OK(cudaMemcpy2D(device_, 13, large_, 17, 11, 3, kAcross));
  // The last row needs only its width.
  EXPECT_OK(cudaMemcpy2D(device_, 1300, host_, 100, 100, 4, kUp));
  EXPECT_EQ(cudaMemcpy2D(device_, 1300, host_, 101, 101, 4, kUp), cudaErrorInvalidValue);
}

TEST_F(CopyTest, PitchAboveTheDeviceLimit) {
  constexpr size_t kPitch = size_t{1} << 31;
  EXPECT_OK(cudaMemcpy2D(DeviceMemory(kPitch + 16), kPitch, host_, 16, 16, 2, kUp));
}

TEST_F(CopyTest, DriverPitches) {
  CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                        .srcHost = host_,
                        .srcPitch = 16,
                        .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                        .dstDevice = Address(device_),
                        .dstPitch = 8,
                        .WidthInBytes = 16,
                        .Height = 2};
  EXPECT_EQ(cuMemcpy2D(&copy), CUDA_ERROR_INVALID_VALUE);
  copy.Height = 1;
  EXPECT_EQ(cuMemcpy2D(&copy), CUDA_ERROR_INVALID_VALUE);
  copy.Height = 2;
  copy.dstPitch = 32;
  copy.dstXInBytes = 24;
  EXPECT_EQ(cuMemcpy2D(&copy), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(CopyTest, Volumes) {
  EXPECT_OK(cudaMemset(device_, 0, kSize));
  std::memset(host_, 3, kSize);
  cudaMemcpy3DParms copy = {.srcPtr = {host_, 10, 10, 4},
                            .dstPos = {1, 1, 1},
                            .dstPtr = {device_, 100, 100, 10},
                            .extent = {10, 4, 3},
                            .kind = kUp};
  EXPECT_OK(cudaMemcpy3D(&copy));
  EXPECT_EQ(ReadByte(device_ + 1100), 0);
  EXPECT_EQ(ReadByte(device_ + 1101), 3);
  EXPECT_EQ(ReadByte(device_ + 3410), 3);
  copy.extent = {10, 4, 4};
  EXPECT_EQ(cudaMemcpy3D(&copy), cudaErrorInvalidValue);
  copy.extent = {11, 4, 3};
  EXPECT_EQ(cudaMemcpy3D(&copy), cudaErrorInvalidPitchValue);
  copy.extent = {10, 5, 3};
  EXPECT_EQ(cudaMemcpy3D(&copy), cudaErrorInvalidPitchValue);
}

TEST_F(CopyTest, Arrays) {
  cudaArray_t array = NewArray();
  std::memset(host_, 9, kSize);
  EXPECT_OK(cudaMemcpy2DToArray(array, 0, 0, host_, 64, 64, 8, kUp));
  EXPECT_OK(cudaMemcpy2DFromArray(device_, 4, array, 60, 7, 4, 1, kAcross));
  EXPECT_EQ(ReadByte(device_), 9);
  EXPECT_EQ(cudaMemcpy2DToArray(array, 4, 0, host_, 64, 64, 8, kUp), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy2DToArray(array, 0, 1, host_, 64, 64, 8, kUp), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy2DToArray(array, 0, 0, host_, 32, 64, 8, kUp), cudaErrorInvalidPitchValue);
  EXPECT_EQ(cudaMemcpy2DToArray(array, 0, 0, host_, 64, 64, 8, kDown),
            cudaErrorInvalidMemcpyDirection);

  CUDA_ARRAY3D_DESCRIPTOR descriptor = {};
  EXPECT_OK(cuArray3DGetDescriptor(&descriptor, reinterpret_cast<CUarray>(array)));
  EXPECT_EQ(descriptor.Width, 16u);
  EXPECT_EQ(descriptor.Depth, 0u);
  EXPECT_OK(cudaFreeArray(array));
}

TEST_F(CopyTest, Symbols) {
  int values[kTableLength] = {};
  EXPECT_OK(cudaMemcpyFromSymbol(values, TableSymbol(), sizeof(values)));
  EXPECT_EQ(values[3], 4);
  EXPECT_EQ(cudaMemcpyToSymbol(host_, values, 4), cudaErrorInvalidSymbol);
  EXPECT_EQ(cudaMemcpyToSymbol(device_, values, 4), cudaErrorInvalidSymbol);
  EXPECT_EQ(cudaMemcpyToSymbol(TableSymbol(), values, sizeof(values), 4), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpyToSymbol(TableSymbol(), values, 4, 0, kDown),
            cudaErrorInvalidMemcpyDirection);
}

TEST_F(CopyTest, Batches) {
  cudaStream_t stream = NewStream();
  EXPECT_OK(cudaMemset(large_, 8, kSize));
  void* dst = device_;
  const void* src = large_;
  size_t size = kSize;
  size_t first = 0;
  cudaMemcpyAttributes attributes = {.srcAccessOrder = cudaMemcpySrcAccessOrderStream};
  const auto copy = [&](cudaStream_t on) {
    return cudaMemcpyBatchAsync(&dst, &src, &size, 1, &attributes, &first, 1, on);
  };
  EXPECT_OK(copy(stream));
  EXPECT_EQ(ReadByte(device_), 8);
  EXPECT_EQ(copy(nullptr), cudaErrorInvalidValue);
  ++size;
  EXPECT_EQ(copy(stream), cudaErrorInvalidValue);
}

TEST_F(CopyTest, Fills) {
  EXPECT_EQ(cudaMemset(host_, 0, 4), cudaErrorInvalidValue);
  EXPECT_OK(cudaMemset(PinnedMemory(4), 0, 4));
  EXPECT_EQ(cuMemsetD32(Address(device_ + 2), 0, 1), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemsetD32(Address(device_), 0, kSize / 4 + 1), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cudaMemset2D(device_, 8, 0, 16, 2), cudaErrorInvalidValue);
  EXPECT_OK(cudaMemset2D(device_, 8, 0, 16, 1));
  EXPECT_OK(cudaMemset2D(device_, 1300, 0, 100, 4));
  EXPECT_EQ(cudaMemset2D(device_, 1300, 0, 101, 4), cudaErrorInvalidValue);
  EXPECT_OK(cudaMemset3D({device_, 100, 100, 10}, 0, {50, 5, 4}));
  EXPECT_EQ(cudaMemset3D({device_, 100, 100, 10}, 0, {50, 5, 5}), cudaErrorInvalidValue);
}

TEST_F(CopyTest, AcrossTwoMappings) {
  const TwoMappings memory;
  char* seam = memory.pointer() + kChunk;
  EXPECT_OK(cudaMemset(memory.pointer(), 2, 2 * kChunk));
  EXPECT_OK(cudaMemcpy(device_, seam - 8, 16, kAcross));
  EXPECT_EQ(ReadByte(device_ + 15), 2);
  EXPECT_IN_CHILD(
      EXPECT_EQ(cudaMemcpy(host_, seam + kChunk - 8, 16, kDown), cudaErrorInvalidValue));
}

TEST_F(CopyTest, MappingWithoutAccess) {
  const TwoMappings memory(/*grant_access=*/false);
  EXPECT_IN_CHILD(EXPECT_EQ(cudaMemcpy(memory.pointer(), host_, 4, kUp), cudaErrorInvalidValue));
}

TEST_F(CopyTest, HostMemoryReleasedUnderAQueuedCopy) {
  cudaStream_t stream = NewStream();
  char* pinned = PinnedMemory(kSize);
  std::memset(pinned, 4, kSize);
  EXPECT_OK(cudaMemcpyAsync(device_, pinned, kSize, kUp, stream));
  EXPECT_OK(cudaFreeHost(pinned));
  EXPECT_EQ(ReadByte(device_ + kSize - 1), 4);

  std::memset(host_, 5, kSize);
  EXPECT_OK(cudaHostRegister(host_, kSize, 0));
  EXPECT_OK(cudaMemcpyAsync(device_, host_, kSize, kUp, stream));
  EXPECT_OK(cudaHostUnregister(host_));
  EXPECT_EQ(ReadByte(device_ + kSize - 1), 5);
}

}  // namespace
}  // namespace conformance
