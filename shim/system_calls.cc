#include "shim/system_calls.h"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <csignal>
#include <span>
#include <utility>

#include "core/base/exported_symbols.h"
#include "core/base/host_memory.h"
#include "shim/loader/loader.h"
#include "shim/process.h"
#include "shim/thread_scope.h"

namespace cuvet {
namespace {

// How a function's arguments describe its memory.
enum class Buffer : uint8_t {
  kSecond,      // (_, address, bytes)
  kFirst,       // (address, bytes)
  kElements,    // (address, size, count)
  kFortified,   // (address, room, size, count)
  kVectors,     // (_, iovec*, count)
  kMessage,     // (_, msghdr*)
  kLater,       // Linux may use any memory at any time from now on.
  kSignalMask,  // (how, sigset_t*)
  kNumbered,    // syscall(number, ...)
};

struct LibcFunction {
  std::string_view name;  // Empty if only `syscall` reaches it.
  Buffer buffer;
  bool writes = false;  // To the memory.
  long number = -1;     // Of its system call.
};

// Older headers lack its number.
constexpr long kIoUringEnter = 426;

using enum Buffer;
constexpr LibcFunction kFunctions[] = {{"read", kSecond, true, SYS_read},
                                       {"__read_chk", kSecond, true},
                                       {"pread", kSecond, true, SYS_pread64},
                                       {"pread64", kSecond, true},
                                       {"__pread_chk", kSecond, true},
                                       {"__pread64_chk", kSecond, true},
                                       {"recv", kSecond, true},
                                       {"__recv_chk", kSecond, true},
                                       {"recvfrom", kSecond, true, SYS_recvfrom},
                                       {"__recvfrom_chk", kSecond, true},
                                       {"readv", kVectors, true, SYS_readv},
                                       {"preadv", kVectors, true, SYS_preadv},
                                       {"preadv64", kVectors, true},
                                       {"preadv2", kVectors, true},
                                       {"preadv64v2", kVectors, true},
                                       {"recvmsg", kMessage, true, SYS_recvmsg},
                                       {"fread", kElements, true},
                                       {"fread_unlocked", kElements, true},
                                       {"__fread_chk", kFortified, true},
                                       {"__fread_unlocked_chk", kFortified, true},
                                       {"getrandom", kFirst, true},
                                       {"write", kSecond, false, SYS_write},
                                       {"pwrite", kSecond, false, SYS_pwrite64},
                                       {"pwrite64", kSecond},
                                       {"send", kSecond},
                                       {"sendto", kSecond, false, SYS_sendto},
                                       {"writev", kVectors, false, SYS_writev},
                                       {"pwritev", kVectors, false, SYS_pwritev},
                                       {"pwritev64", kVectors},
                                       {"pwritev2", kVectors},
                                       {"pwritev64v2", kVectors},
                                       {"sendmsg", kMessage, false, SYS_sendmsg},
                                       {"fwrite", kElements},
                                       {"fwrite_unlocked", kElements},
                                       {"aio_read", kLater},
                                       {"aio_read64", kLater},
                                       {"aio_write", kLater},
                                       {"aio_write64", kLater},
                                       {"lio_listio", kLater},
                                       {"lio_listio64", kLater},
                                       {"", kLater, false, SYS_io_submit},
                                       {"", kLater, false, kIoUringEnter},
                                       {"pthread_sigmask", kSignalMask},
                                       {"sigprocmask", kSignalMask},
                                       {"syscall", kNumbered}};
constexpr size_t kCount = std::size(kFunctions);

// All of them take only integers and pointers, and ignore arguments that they do not have.
using AnyFunction = Address(Address, Address, Address, Address, Address, Address, Address);

constinit std::atomic<AnyFunction*> originals[kCount] = {};
constinit std::atomic<bool> is_watching = false;

// Whether libaio or liburing is loaded. They enter Linux without libc, where cuvet cannot see it.
constinit std::atomic<bool> has_asynchronous_library = false;

void AnnounceAsynchronousIo() {
  Call call;
  if (Layer* layer = internal::layer.load())
    layer->OnHostAccess({HostAccess::Kind::kAsynchronousIo}, call);
}

// Tells the Layer of each buffer. Returns how many of them are in pinned memory.
int Announce(const LibcFunction& function, const Address* arguments, const Frame& origin,
             Layer& layer) {
  int pinned = 0;
  const auto announce = [&](Address address, size_t bytes) {
    Call call{.api = function.name, .origin = origin};
    if (bytes == 0 || address + bytes < address) return;
    pinned +=
        layer.OnHostAccess({HostAccess::Kind::kSystemCall, address, bytes, function.writes}, call);
  };
  const auto announce_all = [&](Address vectors, size_t count) {
    if (count == 0 || count > IOV_MAX || !IsReadable(vectors)) return;
    for (const iovec& each : std::span(reinterpret_cast<const iovec*>(vectors), count))
      announce(reinterpret_cast<Address>(each.iov_base), each.iov_len);
  };
  switch (function.buffer) {
    case kSecond:
      announce(arguments[1], arguments[2]);
      break;
    case kFirst:
      announce(arguments[0], arguments[1]);
      break;
    case kElements:
      announce(arguments[0], arguments[1] * arguments[2]);
      break;
    case kFortified:
      announce(arguments[0], arguments[2] * arguments[3]);
      break;
    case kVectors:
      announce_all(arguments[1], static_cast<unsigned>(arguments[2]));
      break;
    case kMessage:
      if (const auto* message = reinterpret_cast<const msghdr*>(arguments[1]);
          IsReadable(arguments[1]))
        announce_all(reinterpret_cast<Address>(message->msg_iov), message->msg_iovlen);
      break;
    case kLater:
      AnnounceAsynchronousIo();
      break;
    case kSignalMask:
    case kNumbered:
      break;
  }
  return pinned;
}

Address CallLibc(size_t index, const Address* arguments, const Frame& origin) {
  const LibcFunction* function = &kFunctions[index];
  const bool is_numbered = function->buffer == kNumbered;
  if (is_numbered)
    function =
        std::ranges::find(kFunctions, static_cast<long>(arguments[0]), &LibcFunction::number);
  Layer* layer = ActiveLayer();
  int pinned = 0;
  if (layer != nullptr && function != std::end(kFunctions)) {
    RunInternal(
        [&] { pinned = Announce(*function, arguments + (is_numbered ? 1 : 0), origin, *layer); });
  }
  const Address result =
      originals[index].load()(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                              arguments[5], arguments[6]);
  for (Call call; pinned > 0; --pinned) {
    RunInternal([&] { layer->OnHostAccess({HostAccess::Kind::kSystemCallReturned}, call); });
  }
  return result;
}

template <size_t kIndex>
Address HookOf(Address a, Address b, Address c, Address d, Address e, Address f, Address g) {
  Address arguments[] = {a, b, c, d, e, f, g};
  // A thread that blocks SIGSEGV would die of touching a protected page.
  [[maybe_unused]] sigset_t mask;
  if constexpr (kFunctions[kIndex].buffer == kSignalMask) {
    if (static_cast<int>(a) != SIG_UNBLOCK && b != 0) {
      mask = *reinterpret_cast<const sigset_t*>(b);
      sigdelset(&mask, SIGSEGV);
      arguments[1] = reinterpret_cast<Address>(&mask);
    }
  }
  return CallLibc(kIndex, arguments, CallerFrame());
}

constexpr auto kHooks = []<size_t... kIndex>(std::index_sequence<kIndex...>) {
  return std::array{&HookOf<kIndex>...};
}(std::make_index_sequence<kCount>());

size_t IndexOf(std::string_view name) {
  return std::ranges::find(kFunctions, name, &LibcFunction::name) - kFunctions;
}

// Null if the function is not one of them, or nothing defines it.
void* HookFor(std::string_view name) {
  const size_t index = IndexOf(name);
  if (index == kCount) return nullptr;
  // The first definition is the one that the program would reach, such as a sanitizer's.
  AnyFunction* original = FindFunction<AnyFunction>(name);
  if (original == nullptr) return nullptr;
  originals[index] = original;
  return reinterpret_cast<void*>(kHooks[index]);
}

// Whether the hook that HookFor has returned forwards to this function.
bool IsOriginal(std::string_view name, void* function) {
  return function == originals[IndexOf(name)].load();
}

}  // namespace

void WatchSystemCalls() {
  [[maybe_unused]] static const bool is_done = [] {
    is_watching = true;
    std::ranges::for_each(LoadedObjects(), WatchSystemCallsOf);
    return true;
  }();
  if (has_asynchronous_library) AnnounceAsynchronousIo();
}

bool IsWatchedSystemCall(std::string_view name) {
  return is_watching && !name.empty() && IndexOf(name) < kCount;
}

void* WrapSystemCall(std::string_view name, void* function) {
  void* hook = HookFor(name);
  return hook != nullptr && IsOriginal(name, function) ? hook : function;
}

void WatchSystemCallsOf(const LoadedObject& object) {
  // Allocators and sanitizers make system calls where cuvet cannot run, and on their own memory.
  const auto defines = [&](std::string_view name) {
    return FindDefinitionIn(object, name).address != 0;
  };
  if (!is_watching || IsInCuvet(reinterpret_cast<void*>(object.begin)) ||
      IsCopyOf(Library::kDriver, object) ||
      (!object.path.empty() && (defines("malloc") || defines("read")))) {
    return;
  }
  if (defines("io_submit") || defines("io_uring_submit")) {
    has_asynchronous_library = true;
    AnnounceAsynchronousIo();
  }
  ForEachImportSlot(object.begin, [](std::string_view name, const ImportSlot& slot) {
    void* hook = HookFor(name);
    // A slot for calls may not be bound yet. Any other may have been given another function.
    if (hook != nullptr && (slot.use == ImportSlot::Use::kCalls ||
                            IsOriginal(name, *reinterpret_cast<void**>(slot.address))))
      slot.Redirect(hook);
  });
}

}  // namespace cuvet
