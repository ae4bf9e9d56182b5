// Under `bounds`, redirects the functions of frameworks' allocators that have no dynamic symbol.
// Each is found by its mangled name, which spells out its parameters.
//
// No hook may have an object with a destructor while the original runs: a framework's exceptions
// pass through, and they belong to another copy of the C++ runtime.

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/settings.h"
#include "shim/frameworks/frameworks.h"
#include "shim/loader/loader.h"
#include "shim/process.h"
#include "shim/static_runtime/patch/object_file.h"
#include "shim/static_runtime/patch/redirect.h"
#include "shim/thread_scope.h"

namespace cuvet {
namespace {

// Call first in a hook.
template <typename Function>
Function* Original(Function& /*hook*/) {
  return reinterpret_cast<Function*>(redirected_call->original);
}

template <typename Work>
void WithState(Work work) {
  if (Layer* layer = ActiveLayer()) RunInternal([&] { work(layer->state()); });
}

// It returns a DataPtr, and so has the place for that as a first parameter.
void* TorchAllocate(void* result, void* allocator, size_t bytes) {
  last_torch_tensor = 0;
  result = Original(TorchAllocate)(result, allocator, bytes);
  if (last_torch_tensor != 0)
    WithState([&](State& state) { state.SetExactSize(last_torch_tensor, bytes); });
  return result;
}

constexpr std::string_view kXlaAllocator = "XLA's allocator";

// One overload has no `attributes`.
void* XlaAllocate(void* allocator, size_t alignment, size_t bytes, const void* attributes) {
  const Frame origin = CallerFrame();
  void* memory = Original(XlaAllocate)(allocator, alignment, bytes, attributes);
  const Tensor tensor{.base = reinterpret_cast<Address>(memory),
                      .size = bytes,
                      .framework = Framework::kXla,
                      .is_exact = true};
  if (memory != nullptr && bytes != 0)
    WithState([&](State& state) { state.AddTensor(tensor, kXlaAllocator, origin); });
  return memory;
}

void XlaFree(void* allocator, void* memory) {
  const Frame origin = CallerFrame();
  auto* original = Original(XlaFree);
  WithState([&](State& state) {
    state.FreeTensor(reinterpret_cast<Address>(memory), kXlaAllocator, origin);
  });
  original(allocator, memory);
}

// Reads object.name, or with `inner` object.name.inner, as an address or size. Zero if that fails.
// The thread must be attached to the interpreter.
Address PythonAttribute(void* object, const char* name, const char* inner = nullptr) {
  static auto* const get = FindFunction<void*(void*, const char*)>("PyObject_GetAttrString");
  static auto* const to_address = FindFunction<Address(void*)>("PyLong_AsVoidPtr");
  static auto* const release = FindFunction<void(void*)>("Py_DecRef");
  static auto* const clear_error = FindFunction<void()>("PyErr_Clear");
  void* attribute = get(object, name);
  Address value = 0;
  if (attribute != nullptr) {
    value = inner != nullptr ? PythonAttribute(attribute, inner) : to_address(attribute);
    release(attribute);
  }
  if (value == 0) clear_error();
  return value;
}

constexpr std::string_view kCupyAllocator = "CuPy's memory pool";

// Returns a MemoryPointer.
void* CupyAllocate(void* pool, size_t bytes, int skips_dispatch) {
  const Frame origin = CallerFrame();
  void* pointer = Original(CupyAllocate)(pool, bytes, skips_dispatch);
  if (pointer == nullptr) return nullptr;
  WithState([&](State& state) {
    const size_t rounded = PythonAttribute(pointer, "mem", "size");
    const bool is_exact = bytes <= rounded && rounded - bytes < kAllocationAlignment;
    const Tensor tensor{.base = PythonAttribute(pointer, "ptr"),
                        .size = is_exact ? bytes : rounded,
                        .framework = Framework::kCupy,
                        .is_exact = is_exact};
    if (tensor.base != 0 && tensor.size != 0) state.AddTensor(tensor, kCupyAllocator, origin);
  });
  return pointer;
}

void* CupyFree(void* memory, int skips_dispatch) {
  const Frame origin = CallerFrame();
  auto* original = Original(CupyFree);
  WithState([&](State& state) {
    state.FreeTensor(PythonAttribute(memory, "ptr"), kCupyAllocator, origin);
  });
  return original(memory, skips_dispatch);
}

struct HookedFunction {
  std::string_view symbol;
  void* hook;
};

struct Allocator {
  std::string_view gap;  // What is not known without the hooks.
  std::vector<HookedFunction> functions;
};

template <typename Function>
HookedFunction Hooked(std::string_view symbol, Function& hook) {
  return {symbol, reinterpret_cast<void*>(&hook)};
}

// It runs for each library that any process loads, so it allocates only for one that it knows.
std::optional<Allocator> AllocatorIn(const LoadedObject& object) {
  if (BaseName(object.path).starts_with("libc10_cuda")) {
    return Allocator{
        "the exact sizes of PyTorch's tensors",
        {Hooked("_ZN3c104cuda20CUDACachingAllocator6Native22NativeCachingAllocator8allocateEm",
                TorchAllocate)}};
  }
  if (BaseName(object.path).starts_with("xla_cuda_plugin")) {
    return Allocator{
        "JAX's arrays",
        {Hooked("_ZN3tsl12BFCAllocator11AllocateRawEmm", XlaAllocate),
         Hooked("_ZN3tsl12BFCAllocator11AllocateRawEmmRKNS_20AllocationAttributesE", XlaAllocate),
         Hooked("_ZN3tsl12BFCAllocator13DeallocateRawEPv", XlaFree)}};
  }
  if (absl::StrContains(object.path, "/cupy/cuda/memory.")) {
    return Allocator{"CuPy's arrays",
                     {Hooked("_ZL59__pyx_f_4cupy_4cuda_6memory_22SingleDeviceMemoryPool_mallocP52__"
                             "pyx_obj_4cupy_4cuda_6memory_"
                             "SingleDeviceMemoryPoolmi",
                             CupyAllocate),
                      Hooked("_ZL47__pyx_f_4cupy_4cuda_6memory_12PooledMemory_freeP42__pyx_obj_"
                             "4cupy_4cuda_6memory_PooledMemoryi",
                             CupyFree)}};
  }
  return std::nullopt;
}

// Empty unless every call of every function can be caught, since a missed allocation would look
// freed.
std::vector<Redirection> RedirectionsFor(const Allocator& allocator, const ObjectFile& file) {
  std::vector<Redirection> redirections;
  size_t originals = 0;
  bool is_complete = file.elf().has_value();
  const auto visit = [&](std::string_view name, const Elf64_Sym& symbol) {
    const std::string_view stem = name.substr(0, name.find('.'));
    const auto function = std::ranges::find(allocator.functions, stem, &HookedFunction::symbol);
    const std::string_view suffix = name.substr(stem.size());
    if (function == allocator.functions.end() || absl::StrContains(suffix, ".cold")) return;
    // GCC clones a function for its constant last argument. Other clones have other parameters.
    const std::optional<ObjectFile::Code> code = file.CodeOf(symbol);
    is_complete &= code && (suffix.empty() || suffix.starts_with(".constprop."));
    originals += suffix.empty();
    if (code) redirections.push_back({code->loaded, function->hook, nullptr});
  };
  if (is_complete) file.elf()->ForEachFunction(visit);
  if (!is_complete || originals != allocator.functions.size()) redirections.clear();
  return redirections;
}

}  // namespace

void HookAllocatorIn(const LoadedObject& object) {
  const std::optional<Allocator> allocator = AllocatorIn(object);
  if (!allocator) return;
  const Options options = OptionsFromEnvironment();
  if (options.bounds && options.patch) Redirect(RedirectionsFor(*allocator, ObjectFile(object)));
}

std::vector<std::string> DescribeUnknownTensors(bool checks_bounds) {
  std::vector<std::string> gaps;
  for (const LoadedObject& object : LoadedObjects()) {
    const std::optional<Allocator> allocator = AllocatorIn(object);
    if (!allocator) continue;
    if (BaseName(object.path).starts_with("libc10_cuda") && !ReportsTorchTensors(object)) {
      gaps.emplace_back("PyTorch's tensors, as only the blocks of this release's cache are known");
    } else if (checks_bounds) {
      const ObjectFile file(object);
      const std::vector<Redirection> wanted = RedirectionsFor(*allocator, file);
      if (wanted.empty() || !IsRedirected(wanted[0].function))
        gaps.push_back(absl::StrCat(allocator->gap, ", as its allocator could not be hooked"));
    }
  }
  return gaps;
}

}  // namespace cuvet
