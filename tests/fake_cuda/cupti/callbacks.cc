// CUPTI's runtime-API callbacks, with its single subscriber slot.

#include <dlfcn.h>

#include <atomic>
#include <cstdio>

#pragma GCC visibility push(default)
#include <cupti_callbacks.h>
#include <cupti_result.h>
#pragma GCC visibility pop
#include <cupti_runtime_cbid.h>

#include "tests/fake_cuda/common/private_table.h"

struct CUpti_Subscriber_st {
  std::atomic<bool> taken;
  std::atomic<CUpti_CallbackFunc> callback;
  std::atomic<void*> user_data;
  std::atomic<bool> enabled[CUPTI_RUNTIME_TRACE_CBID_SIZE];
  char name[CUPTI_SUBSCRIBER_NAME_MAX_LEN];
};

namespace fake_cuda {
namespace {

struct CallbackName {
  uint32_t id;
  const char* name;
};

#define IN_RUNTIMES(first, last) 1
#define PLAIN(...)
#define API(...)
#define PTSZ(...)
#define TRACED(name, version, ...) \
  {CUPTI_RUNTIME_TRACE_CBID_##name##_v##version, #name "_v" #version},
#define TRACED_TWINS(name, version, suffix, twin_version, ...) \
  TRACED(name, version) TRACED(name##suffix, twin_version)
constexpr CallbackName kCallbackNames[] = {
#include "tests/fake_cuda/runtime/entry_points.inc"
};

CUpti_Subscriber_st slot;
std::atomic<uint32_t> last_correlation_id = 0;

// Null without the fake driver.
PrivateTable* DriverTable() {
  static PrivateTable* const table = [] {
    void* driver = dlopen("libcuda.so.1", RTLD_NOW);
    void* get_table = driver != nullptr ? dlsym(driver, "cuGetExportTable") : nullptr;
    const void* found = nullptr;
    if (get_table != nullptr)
      reinterpret_cast<decltype(&cuGetExportTable)>(get_table)(&found, &kPrivateTableId);
    return static_cast<PrivateTable*>(const_cast<void*>(found));
  }();
  return table;
}

void Deliver(TracedCall& call) {
  const bool entering = call.result == nullptr;
  if (!slot.enabled[call.callback_id] || (!entering && call.correlation_id == 0)) return;
  if (entering) call.correlation_id = ++last_correlation_id;
  const CUpti_CallbackData data = {
      .callbackSite = entering ? CUPTI_API_ENTER : CUPTI_API_EXIT,
      .functionName = call.name,
      .functionParams = call.parameters,
      .functionReturnValue = call.result,
      .context = DriverTable()->current_context(),
      .contextUid = static_cast<uint32_t>(DriverTable()->current_context_id()),
      .correlationData = &call.correlation_data,
      .correlationId = call.correlation_id,
  };
  slot.callback.load()(slot.user_data, CUPTI_CB_DOMAIN_RUNTIME_API, call.callback_id, &data);
}

bool IsSubscriber(CUpti_SubscriberHandle subscriber) { return subscriber == &slot && slot.taken; }

CUptiResult Subscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback,
                      void* user_data, const CUpti_SubscriberParams& names) {
  if (subscriber == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  if (DriverTable() == nullptr) return CUPTI_ERROR_NOT_INITIALIZED;
  if (slot.taken.exchange(true)) {
    if (names.oldSubscriberName != nullptr) {
      std::snprintf(names.oldSubscriberName, names.oldSubscriberSize, "%s", slot.name);
    }
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  }
  std::snprintf(slot.name, sizeof(slot.name), "%s",
                names.subscriberName != nullptr ? names.subscriberName : "CUPTI");
  slot.user_data = user_data;
  slot.callback = callback;
  if (callback != nullptr) DriverTable()->tracer = Deliver;
  *subscriber = &slot;
  return CUPTI_SUCCESS;
}

}  // namespace
}  // namespace fake_cuda

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback,
                           void* user_data) {
  return fake_cuda::Subscribe(subscriber, callback, user_data, {});
}

CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback,
                              void* user_data, CUpti_SubscriberParams* names) {
  return fake_cuda::Subscribe(subscriber, callback, user_data,
                              names != nullptr ? *names : CUpti_SubscriberParams{});
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber) {
  if (!fake_cuda::IsSubscriber(subscriber)) return CUPTI_ERROR_INVALID_PARAMETER;
  fake_cuda::DriverTable()->tracer = nullptr;
  for (std::atomic<bool>& enabled : subscriber->enabled) enabled = false;
  subscriber->taken = false;
  return CUPTI_SUCCESS;
}

// Other domains may be enabled, but nothing is reported in them.
CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  if (!fake_cuda::IsSubscriber(subscriber)) return CUPTI_ERROR_INVALID_PARAMETER;
  if (domain != CUPTI_CB_DOMAIN_RUNTIME_API) return CUPTI_SUCCESS;
  if (id >= CUPTI_RUNTIME_TRACE_CBID_SIZE) return CUPTI_ERROR_INVALID_PARAMETER;
  subscriber->enabled[id] = enable != 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle subscriber,
                              CUpti_CallbackDomain domain) {
  for (const auto& [id, name] : fake_cuda::kCallbackNames) {
    if (CUptiResult error = cuptiEnableCallback(enable, subscriber, domain, id)) return error;
  }
  return CUPTI_SUCCESS;
}

// Every id in range has a name, so a caller may count upwards until the first failure.
CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char** name) {
  if (name == nullptr || domain != CUPTI_CB_DOMAIN_RUNTIME_API ||
      id >= CUPTI_RUNTIME_TRACE_CBID_SIZE) {
    return CUPTI_ERROR_INVALID_PARAMETER;
  }
  *name = "<untraced>";
  for (const auto& known : fake_cuda::kCallbackNames) {
    if (known.id == id) *name = known.name;
  }
  return CUPTI_SUCCESS;
}
