// What the conformance tests share. They use EXPECT throughout, so that one run on a GPU shows
// every disagreement.

#ifndef TESTS_CONFORMANCE_FIXTURE_H_
#define TESTS_CONFORMANCE_FIXTURE_H_

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <ostream>

void PrintTo(CUresult result, std::ostream* out);
void PrintTo(cudaError_t error, std::ostream* out);

#define EXPECT_OK(call) EXPECT_EQ(call, decltype(call){})

// Runs expectations in a process of their own: for those that ruin the context, and for those
// that a driver might answer with a crash.
#define EXPECT_IN_CHILD(...)                       \
  EXPECT_EXIT(({                                   \
                __VA_ARGS__;                       \
                ::conformance::ExitWithFailures(); \
              }),                                  \
              ::testing::ExitedWithCode(0), "")

namespace conformance {

inline constexpr size_t kPage = 4096;
inline constexpr size_t kChunk = 2 << 20;  // The granularity of virtual memory.
inline constexpr int kAbsentDevice = 64;

// Each test starts with a fresh primary context. Its reset frees what the test left behind.
class CudaTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;
};

[[noreturn]] void ExitWithFailures();

inline CUdeviceptr Address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

CUcontext CurrentContext();
cudaStream_t NewStream(unsigned flags = cudaStreamDefault);

char* DeviceMemory(size_t size);
char* ManagedMemory(size_t size);
char* PinnedMemory(size_t size);
char* PoolMemory(size_t size);
char* FreedMemory(size_t size);
// Sixteen aligned pages, the same at every call.
char* PageableMemory();

char ReadByte(const void* device);

// A reservation of three chunks, of which the first two are mapped, each on its own.
class TwoMappings {
 public:
  explicit TwoMappings(bool grant_access = true);
  ~TwoMappings();

  CUdeviceptr address() const { return address_; }
  char* pointer() const { return reinterpret_cast<char*>(address_); }

 private:
  CUdeviceptr address_ = 0;
};

}  // namespace conformance

#endif  // TESTS_CONFORMANCE_FIXTURE_H_
