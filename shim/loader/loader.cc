#include "shim/loader/loader.h"

#include <dlfcn.h>

#include <cerrno>
#include <span>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/string_view.h"
#include "core/base/exported_symbols.h"

// Linker-defined symbols at the start and the end of this library.
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[], _end[];

namespace cuvet {
namespace {

constexpr std::string_view kDriverFile = "libcuda.so";

constexpr std::string_view kLibraryFiles[] = {kDriverFile, "libcudart", "libcupti", "libtorch_cpu",
                                              "libc10",    "libcublas", "libcufft", "libnccl"};

constinit std::atomic<bool> has_awaited_entries = false;

// Matches by prefix, since Python wheels put a hash into the names of the libraries they bundle.
bool IsFileOf(Library library, std::string_view path) {
  return BaseName(path).starts_with(kLibraryFiles[static_cast<int>(library)]);
}

// Returns a guard that clears dlerror and restores errno, to hide failed look-ups from the program.
auto RestoreErrors() {
  return absl::Cleanup([saved = errno] {
    dlerror();
    errno = saved;
  });
}

// Keeps a function that cuvet forwards to from being unloaded.
void Pin(const void* function) {
  const auto object = ObjectAt(reinterpret_cast<Address>(function));
  if (object && !object->path.empty()) dlopen(object->path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
}

void* FindInDriver(const EntryPoint& entry) {
  void* driver = DriverHandle();
  return driver != nullptr ? RealDlsym(driver, entry.symbol) : nullptr;
}

// The next definition in the global scope: another interposer's, or the library's own.
void* AskLoaderForGlobal(const EntryPoint& entry) {
  const auto restore = RestoreErrors();
  void* next = RealDlsym(RTLD_NEXT, entry.symbol);
  if (next == nullptr || entry.version == nullptr) return next;
  const auto object = ObjectAt(reinterpret_cast<Address>(next));
  if (object && !IsCopyOf(entry.library, *object)) return next;
  return dlvsym(RTLD_NEXT, entry.symbol, entry.version);
}

// The same among `definitions`, without the loader's lock, which may be held by a constructor that
// is waiting for this call.
void* FindGlobal(const EntryPoint& entry, std::span<void* const> definitions) {
  if (!entry.is_global_known) return AskLoaderForGlobal(entry);  // The caller's load went unseen.
  void* global = entry.global;
  return std::ranges::count(definitions, global) != 0 ? global : nullptr;
}

// 12 for "libcublas-ab12.so.12.4".
int ReleaseOf(const LoadedObject& object) {
  constexpr std::string_view kSuffix = ".so.";
  const size_t suffix = object.path.rfind(kSuffix);
  return suffix != std::string::npos ? std::atoi(object.path.c_str() + suffix + kSuffix.size()) : 0;
}

// A process may hold several runtimes, even of one version, under plug-ins that RTLD_NEXT does not
// see. Each caller must keep reaching the one with which it registered its kernels.
void* FindForCaller(const EntryPoint& entry, const std::optional<LoadedObject>& caller) {
  std::vector<void*> definitions;
  std::vector<void*> in_copies;  // Those that are not an interposer's.
  for (const Address at : FindAllDefinitions(entry.name, absl::NullSafeStringView(entry.version))) {
    const std::optional<LoadedObject> object = ObjectAt(at);
    if (!object || IsInCuvet(reinterpret_cast<void*>(at))) continue;
    definitions.push_back(reinterpret_cast<void*>(at));
    if (IsCopyOf(entry.library, *object)) in_copies.push_back(definitions.back());
  }
  if (definitions.size() == 1 && in_copies.size() == 1) return definitions[0];

  void* global = FindGlobal(entry, definitions);
  const auto provider = ObjectAt(reinterpret_cast<Address>(global));
  const bool is_first = provider && (!caller || provider->order < caller->order);
  // These libraries' symbols have a version for each release, and the caller may link to another.
  const bool has_versions = is_first && IsCopyOf(entry.library, *provider) &&
                            (entry.library == Library::kCublas || entry.library == Library::kCufft);
  if (is_first && !has_versions) return global;

  void* own =
      caller && !caller->path.empty() ? FindThrough(*caller, entry.symbol, entry.version) : nullptr;
  const auto owner = IsInCuvet(own) ? std::nullopt : ObjectAt(reinterpret_cast<Address>(own));
  if (owner && (!has_versions || ReleaseOf(*owner) != ReleaseOf(*provider))) return own;
  // A caller that links to none may bind to one that was made global after the latest load began.
  // No constructor is running then, or NoteAwaitedDefinitions would have found it.
  if (global == nullptr && in_copies.size() > 1) global = AskLoaderForGlobal(entry);
  if (global != nullptr) return global;
  if (!in_copies.empty()) return in_copies[0];
  // A plug-in may hold NCCL itself, and end a function with a jump here, which hides the caller.
  return entry.library == Library::kNccl && !definitions.empty() ? definitions[0] : nullptr;
}

void Remember(EntryPoint& entry, Address begin, Address end, void* target, uint64_t unloads) {
  for (const auto* known = entry.bindings.load(); known != nullptr; known = known->next) {
    if (known->begin == begin && known->end == end && known->target == target) {
      known->unloads = unloads;
      return;
    }
  }
  auto* binding = new EntryPoint::Binding{begin, end, target, unloads, entry.bindings.load()};
  while (!entry.bindings.compare_exchange_weak(binding->next, binding)) {
  }
}

// Nsight Compute answers dlopen with a stand-in for the driver, so a function may have two
// addresses. The wrapper prefers the real driver's, since the stand-in's might call it back.
bool AdoptFromDriver(EntryPoint& entry, void* function) {
  const auto own = FindExportedSymbol(entry.name, kDriverFile);
  if (own && own->address == reinterpret_cast<Address>(function)) {
    entry.looked_up = function;
    return true;
  }
  if (function != FindInDriver(entry)) return false;
  void* none = nullptr;
  entry.looked_up.compare_exchange_strong(none, function);
  return true;
}

// Only the first copy of a library is wrapped. A second runtime is checked at the driver level.
bool AdoptFromLibrary(EntryPoint& entry, void* function) {
  void* known = entry.looked_up.load();
  if (known != nullptr) return known == function;
  const auto object = ObjectAt(reinterpret_cast<Address>(function));
  if (!object || !IsCopyOf(entry.library, *object) ||
      function != FindThrough(*object, entry.symbol, entry.version)) {
    return false;
  }
  Pin(function);
  return entry.looked_up.compare_exchange_strong(known, function) || known == function;
}

bool IsVersionOf(std::string_view name, const EntryPoint& entry) {
  return entry.name.starts_with(name) &&
         (entry.name.size() == name.size() || entry.name[name.size()] == '_');
}

}  // namespace

bool IsCopyOf(Library library, const LoadedObject& object) {
  return IsFileOf(library, object.path);
}

Dlsym* GlibcDlsym() {
  static constinit std::atomic<Dlsym*> real = nullptr;
  if (real.load() == nullptr)
    real = reinterpret_cast<Dlsym*>(dlvsym(RTLD_NEXT, "dlsym", kGlibcBaseVersion));
  return real.load();
}

void* RealDlsym(void* handle, const char* name) {
  // `volatile` prevents a tail call, which would make RTLD_NEXT search from our caller's library.
  void* volatile found = GlibcDlsym()(handle, name);
  return found;
}

Dlsym* NextDlsym() {
  static constinit std::atomic<Dlsym*> next = nullptr;
  return NextOf(next, "dlsym");
}

void* DriverHandle() {
  static constinit std::atomic<void*> handle = nullptr;
  if (handle.load() != nullptr) return handle.load();
  // Check that libcuda is loaded first: even with RTLD_NOLOAD, dlopen would search the disk for it.
  for (const LoadedObject& object : LoadedObjects()) {
    if (!BaseName(object.path).starts_with(kDriverFile)) continue;
    if (void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD)) handle = driver;
    break;
  }
  return handle.load();
}

std::optional<LoadedObject> DriverObject() {
  const std::optional<ExportedSymbol> symbol = FindExportedSymbol("cuInit", kDriverFile);
  return symbol ? ObjectAt(symbol->address) : std::nullopt;
}

void* FindThrough(const LoadedObject& object, const char* name, const char* version) {
  return reinterpret_cast<void*>(FindInDependencies(object.begin, name, version));
}

void NoteGlobalDefinition(std::string_view name) {
  for (EntryPoint* entry : EntryPoints()) {
    if (entry->library == Library::kDriver || entry->name != name) continue;
    entry->global = AskLoaderForGlobal(*entry);
    entry->is_global_known = true;
  }
}

void NoteImportOf(Address importer, std::string_view name) {
  NoteGlobalDefinition(name);
  for (EntryPoint* entry : EntryPoints()) {
    if (entry->library == Library::kDriver || entry->name != name) continue;
    const auto is_its_file = [&](const std::string& file) {
      return IsFileOf(entry->library, file);
    };
    if (std::ranges::none_of(LibrariesNeededBy(importer), is_its_file) &&
        !HasGlobalDefinition(name))
      has_awaited_entries = entry->is_awaited = true;
    return;
  }
}

void NoteAwaitedDefinitions() {
  if (!has_awaited_entries) return;
  for (EntryPoint* entry : EntryPoints()) {
    if (!entry->is_awaited || !HasGlobalDefinition(entry->name)) continue;
    entry->is_awaited = false;
    NoteGlobalDefinition(entry->name);
  }
}

bool HasGlobalDefinition(std::string_view name) {
  const auto restore = RestoreErrors();
  return RealDlsym(RTLD_NEXT, std::string(name).c_str()) != nullptr;
}

bool IsInterposed(std::string_view name) {
  return (name.starts_with("cu") || name.starts_with("__cu") || name.starts_with("nccl")) &&
         std::ranges::any_of(EntryPoints(),
                             [&](const EntryPoint* entry) { return entry->name == name; });
}

bool IsInCuvet(const void* address) { return address >= __ehdr_start && address < _end; }

void BindDriver() {
  const auto restore = RestoreErrors();
  for (EntryPoint* entry : EntryPoints()) {
    if (entry->library != Library::kDriver || entry->bindings.load() != nullptr) continue;
    void* target = AskLoaderForGlobal(*entry);
    if (target == nullptr) target = FindInDriver(*entry);
    if (target != nullptr) Remember(*entry, 0, UINTPTR_MAX, target, UINT64_MAX);
  }
}

void* Bind(EntryPoint& entry, Address caller) {
  for (const auto* known = entry.bindings.load(); known != nullptr; known = known->next) {
    if (entry.Serves(*known, caller)) return known->target;
  }
  if (entry.library == Library::kDriver) {
    BindDriver();
    const EntryPoint::Binding* binding = entry.bindings.load();
    return binding != nullptr ? binding->target : nullptr;
  }
  const uint64_t unloads = UnloadCount();
  const std::optional<LoadedObject> object = ObjectAt(caller);
  void* target = FindForCaller(entry, object);
  if (target == nullptr) return nullptr;
  // JIT-compiled code is in no loaded object, so bind it by 1 MiB address range.
  constexpr Address kCodeChunk = 1 << 20;
  const Address chunk = caller - caller % kCodeChunk;
  Remember(entry, object ? object->begin : chunk, object ? object->end : chunk + kCodeChunk, target,
           unloads);
  return target;
}

bool IsInStandIn(Address caller, const char* name) {
  const auto restore = RestoreErrors();
  void* driver = DriverHandle();
  const auto object = ObjectAt(caller);
  return driver != nullptr && object &&
         object->Contains(reinterpret_cast<Address>(RealDlsym(driver, name)));
}

void* WrapperFor(std::string_view name, void* function) {
  const auto restore = RestoreErrors();
  for (EntryPoint* entry : EntryPoints()) {
    if (!IsVersionOf(name, *entry)) continue;
    if (entry->looked_up.load() == function) return entry->wrapper();
    if (entry->library == Library::kDriver ? AdoptFromDriver(*entry, function)
                                           : AdoptFromLibrary(*entry, function)) {
      return entry->wrapper();
    }
  }
  return function;
}

}  // namespace cuvet
