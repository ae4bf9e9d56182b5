// Finding driver functions, and what the driver says about itself.

#include <cudaTypedefs.h>
#include <dlfcn.h>
#include <pthread.h>

#include <regex>
#include <string>

#include "tests/conformance/fixture.h"

namespace conformance {
namespace {

using LookupTest = CudaTest;

constexpr cuuint64_t kLegacy = CU_GET_PROC_ADDRESS_LEGACY_STREAM;
constexpr cuuint64_t kPerThread = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;

void* Exported(const char* symbol) { return dlsym(dlopen("libcuda.so.1", RTLD_NOW), symbol); }

TEST_F(LookupTest, AnswersAreExportedSymbols) {
  constexpr struct {
    const char* name;
    int version;
    cuuint64_t flags;
    const char* symbol;
  } kLookups[] = {
      {"cuGetProcAddress", 11030, 0, "cuGetProcAddress"},
      {"cuGetProcAddress", 12000, 0, "cuGetProcAddress_v2"},
      {"cuMemAlloc", 3020, 0, "cuMemAlloc_v2"},
      {"cuMemAlloc", 13000, kPerThread, "cuMemAlloc_v2"},
      {"cuMemcpyHtoD", 13000, 0, "cuMemcpyHtoD_v2"},
      {"cuMemcpyHtoD", 13000, kLegacy, "cuMemcpyHtoD_v2"},
      {"cuMemcpyHtoD", 7000, kPerThread, "cuMemcpyHtoD_v2_ptds"},
      {"cuLaunchKernel", 13000, 0, "cuLaunchKernel"},
      {"cuLaunchKernel", 13000, kPerThread, "cuLaunchKernel_ptsz"},
      {"cuMemPrefetchAsync", 12010, 0, "cuMemPrefetchAsync"},
      {"cuMemPrefetchAsync", 12020, kPerThread, "cuMemPrefetchAsync_v2_ptsz"},
      {"cuMemcpyBatchAsync", 12080, 0, "cuMemcpyBatchAsync"},
      {"cuMemcpyBatchAsync", 13000, 0, "cuMemcpyBatchAsync_v2"},
      {"cuCtxSynchronize", 12090, 0, "cuCtxSynchronize"},
      {"cuCtxSynchronize", 13000, 0, "cuCtxSynchronize_v2"},
      {"cuCtxCreate", 12000, 0, "cuCtxCreate_v3"},
  };
  for (const auto& [name, version, flags, symbol] : kLookups) {
    SCOPED_TRACE(symbol);
    void* function = nullptr;
    CUdriverProcAddressQueryResult status = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    EXPECT_OK(cuGetProcAddress(name, &function, version, flags, &status));
    EXPECT_EQ(status, CU_GET_PROC_ADDRESS_SUCCESS);
    EXPECT_NE(function, nullptr);
    EXPECT_EQ(function, Exported(symbol));
  }
}

TEST_F(LookupTest, FailuresAreInTheStatus) {
  void* function = this;
  CUdriverProcAddressQueryResult status = CU_GET_PROC_ADDRESS_SUCCESS;
  EXPECT_OK(cuGetProcAddress("cuNoSuchFunction", &function, 13000, 0, &status));
  EXPECT_EQ(function, nullptr);
  EXPECT_EQ(status, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
  EXPECT_OK(cuGetProcAddress("cuMemAlloc_v2", &function, 13000, 0, &status));
  EXPECT_EQ(status, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
  EXPECT_OK(cuGetProcAddress("cuFuncGetName", &function, 12000, 0, &status));
  EXPECT_EQ(function, nullptr);
  EXPECT_EQ(status, CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
  EXPECT_OK(cuGetProcAddress("cuInit", &function, 13000, 0, nullptr));
  EXPECT_EQ(cuGetProcAddress("cuInit", &function, 99000, 0, &status), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(LookupTest, FourArgumentFormFailsInItsResult) {
  const auto look_up = reinterpret_cast<PFN_cuGetProcAddress_v11030>(Exported("cuGetProcAddress"));
  void* function = nullptr;
  EXPECT_OK(look_up("cuMemFree", &function, 11030, 0));
  EXPECT_EQ(function, Exported("cuMemFree_v2"));
  EXPECT_EQ(look_up("cuNoSuchFunction", &function, 11030, 0), CUDA_ERROR_NOT_FOUND);
}

TEST_F(LookupTest, RuntimeSymbolsAreVersioned) {
  EXPECT_NE(dlvsym(RTLD_DEFAULT, "cudaMemcpy2D_ptds", "libcudart.so.13"), nullptr);
  EXPECT_EQ(dlsym(RTLD_DEFAULT, "cudaMemPrefetchAsync_v2"), nullptr);
}

TEST_F(LookupTest, ErrorNames) {
  const char* text = "";
  EXPECT_OK(cuGetErrorName(CUDA_ERROR_ILLEGAL_ADDRESS, &text));
  EXPECT_STREQ(text, "CUDA_ERROR_ILLEGAL_ADDRESS");
  EXPECT_OK(cuGetErrorString(CUDA_ERROR_INVALID_VALUE, &text));
  EXPECT_STREQ(text, "invalid argument");
  EXPECT_EQ(cuGetErrorName(static_cast<CUresult>(cudaErrorInvalidPitchValue), &text),
            CUDA_ERROR_INVALID_VALUE);
  EXPECT_STREQ(text, nullptr);
  EXPECT_STREQ(cudaGetErrorName(cudaErrorInvalidPitchValue), "cudaErrorInvalidPitchValue");
  EXPECT_STREQ(cudaGetErrorString(cudaErrorInvalidDevice), "invalid device ordinal");
}

TEST_F(LookupTest, LogHoldsFailedCalls) {
  CUlogIterator position = 0;
  EXPECT_OK(cuLogsCurrent(&position, 0));
  EXPECT_EQ(cuMemFree(Address(PageableMemory())), CUDA_ERROR_INVALID_VALUE);
  char buffer[4096] = {};
  size_t size = sizeof(buffer);
  EXPECT_OK(cuLogsDumpToMemory(&position, buffer, &size, 0));
  EXPECT_NE(std::string(buffer).find("Returning 1 (CUDA_ERROR_INVALID_VALUE) from cuMemFree"),
            std::string::npos)
      << buffer;
  size = sizeof(buffer);
  EXPECT_OK(cuLogsDumpToMemory(&position, buffer, &size, 0));
  EXPECT_EQ(size, 0u);
}

TEST_F(LookupTest, LogGivesTheThreadAndTheReason) {
  CUlogIterator position = 0;
  EXPECT_OK(cuLogsCurrent(&position, 0));
  EXPECT_EQ(cudaMemset(PageableMemory(), 0, 8), cudaErrorInvalidValue);
  char buffer[4096] = {};
  size_t size = sizeof(buffer);
  EXPECT_OK(cuLogsDumpToMemory(&position, buffer, &size, 0));
  const std::string prefix =
      R"(\[\d\d:\d\d:\d\d\.\d{3}\]\[)" + std::to_string(pthread_self()) + R"(\]\[CUDA\]\[E\] )";
  const std::regex lines(prefix + ".+\n" + prefix +
                         R"(Returning 1 \(CUDA_ERROR_INVALID_VALUE\) from cuMemsetD8_v2\n)");
  EXPECT_TRUE(std::regex_search(buffer, lines)) << buffer;
}

}  // namespace
}  // namespace conformance
