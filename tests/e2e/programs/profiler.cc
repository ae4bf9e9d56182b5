// A statically linked program that asks for CUPTI's one subscriber slot, as torch.profiler does.
// Usage: profiler linked|dlsym early|late
#include <cuda_runtime_api.h>
#include <cupti_callbacks.h>
#include <cupti_runtime_cbid.h>
#include <dlfcn.h>

#include <cstdio>
#include <string_view>

namespace {

int callbacks = 0;

void Count(void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) { ++callbacks; }

}  // namespace

int main(int, char** argv) {
  void* buffer = nullptr;
  if (std::string_view(argv[2]) == "late") cudaMalloc(&buffer, 64);

  auto* subscribe = &cuptiSubscribe;
  if (std::string_view(argv[1]) == "dlsym") {
    void* cupti = dlopen("libcupti.so.13", RTLD_NOW);
    subscribe = reinterpret_cast<decltype(subscribe)>(dlsym(cupti, "cuptiSubscribe"));
  }
  CUpti_SubscriberHandle subscriber = nullptr;
  const CUptiResult result = subscribe(&subscriber, Count, nullptr);
  cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API,
                      CUPTI_RUNTIME_TRACE_CBID_cudaMemcpy_v3020);

  const char host[65] = {};
  cudaMalloc(&buffer, 64);
  cudaMemcpy(buffer, host, sizeof(host), cudaMemcpyHostToDevice);
  printf("subscribe=%d callbacks=%d\n", result, callbacks);
}
