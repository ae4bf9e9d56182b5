#include "core/checks/order/host_watch.h"

#include <sys/mman.h>

#include <algorithm>

namespace cuvet {
namespace {

// The whole pages that a range of bytes lies in.
struct Pages {
  Pages(Address first, Address last) : begin(PageFloor(first)), end(PageCeiling(last)) {}
  explicit Pages(const Span& span) : Pages(span.begin, span.end) {}

  void Allow(int protection) const {
    if (begin < end) mprotect(reinterpret_cast<void*>(begin), end - begin, protection);
  }
  Pages SharedWith(const Pages& other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }

  Address begin;
  Address end;
};

constexpr int kUnprotected = PROT_READ | PROT_WRITE;

}  // namespace

void HostWatch::ProtectAround(const Span& span) const {
  if (system_calls_ != 0) return;
  ++protections_;
  // Downloads come last, as they allow less.
  for (const bool writes : {false, true}) {
    for (const MemoryAccess& copy : copies_) {
      if (copy.writes != writes) continue;
      Pages(*copy.span).SharedWith(Pages(span)).Allow(writes ? PROT_NONE : PROT_READ);
    }
  }
}

void HostWatch::Add(const MemoryAccess& copy) {
  const std::lock_guard lock(mutex_);
  std::erase_if(copies_, [&](const MemoryAccess& older) {
    return older.point.queue == copy.point.queue && older.writes == copy.writes &&
           older.span->begin == copy.span->begin && older.span->end == copy.span->end;
  });
  if (has_stopped_ || copies_.size() == kMostCopies) return;
  copies_.push_back(copy);
  count_ = copies_.size();
  ProtectAround(*copy.span);
}

void HostWatch::RemoveIf(absl::FunctionRef<bool(const MemoryAccess&)> is_over) {
  const std::lock_guard lock(mutex_);
  RemoveLocked(is_over);
}

bool HostWatch::StopForGood() {
  const bool had_stopped = has_stopped_.exchange(true);
  Clear();
  return !had_stopped;
}

void HostWatch::RemoveLocked(absl::FunctionRef<bool(const MemoryAccess&)> is_over) {
  std::vector<Span> spans;
  std::erase_if(copies_, [&](const MemoryAccess& copy) {
    if (!is_over(copy)) return false;
    spans.push_back(*copy.span);
    return true;
  });
  count_ = copies_.size();
  for (const Span& span : spans) Pages(span).Allow(kUnprotected);
  for (const Span& span : spans) ProtectAround(span);
}

bool HostWatch::IsRepeatedFault(Address address) {
  std::pair<Address, uint64_t>& last = last_fault_.Mine();
  const std::lock_guard lock(mutex_);
  const std::pair now(address, protections_);
  return std::exchange(last, now) == now;
}

std::optional<MemoryAccess> HostWatch::Admit(const HostAccess& access) {
  const std::lock_guard lock(mutex_);
  if (access.kind == HostAccess::Kind::kSystemCallReturned) {
    --system_calls_;
    return std::nullopt;
  }
  if (access.kind == HostAccess::Kind::kSystemCall) ++system_calls_;
  const Span touched{
      access.address, access.address + access.bytes, {access.bytes}, access.bytes, access.bytes};
  // Some sandboxes do not say whether a fault was a write. It was, if no download shares the page.
  const bool writes =
      access.writes.value_or(std::ranges::none_of(copies_, [&](const MemoryAccess& copy) {
        const Pages shared = Pages(*copy.span).SharedWith(Pages(touched));
        return copy.writes && shared.begin < shared.end;
      }));
  std::optional<MemoryAccess> raced;
  RemoveLocked([&](const MemoryAccess& copy) {
    if (!access.is_programs || !(copy.writes || writes) || !ShareAByte(*copy.span, touched))
      return false;
    raced = copy;
    return true;
  });
  for (const MemoryAccess& copy : copies_) {
    if (copy.writes || writes) Pages(*copy.span).SharedWith(Pages(touched)).Allow(kUnprotected);
  }
  return raced;
}

}  // namespace cuvet
