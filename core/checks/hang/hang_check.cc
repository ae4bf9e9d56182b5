#include "core/checks/hang/hang_check.h"

#include <pthread.h>

#include <algorithm>
#include <csignal>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/checks/common/launch_details.h"
#include "core/state/progress/in_flight.h"

namespace cuvet {
namespace {

constexpr size_t kMostPlacesShown = 8;
constexpr int kPollsPerTimeout = 8;

// Starts a thread that takes none of the program's signals, and whose exceptions end only itself.
std::thread StartQuietThread(std::function<void()> run) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const absl::Cleanup restore = [&] { pthread_sigmask(SIG_SETMASK, &before, nullptr); };
  return std::thread([run = std::move(run)] {
    pthread_setname_np(pthread_self(), "cuvet");
    try {
      run();
    } catch (const std::exception&) {
      return;  // The program goes on without this thread's checks.
    }
  });
}

// Adds to `places` one entry for each distinct kernel and stack, up to kMostPlacesShown in all.
template <typename Launches>
void ListPlaces(std::string_view label, const Launches& launches, const State& state,
                std::vector<RelatedCall>& places) {
  absl::flat_hash_map<std::pair<SharedKernel, TraceId>, size_t> counts;
  for (const PastLaunch& launch : launches) ++counts[{launch.kernel, launch.trace}];
  for (const PastLaunch& launch : launches) {
    const size_t count = std::exchange(counts[{launch.kernel, launch.trace}], 0);
    if (count == 0 || places.size() == kMostPlacesShown) continue;
    places.push_back(
        {absl::StrCat(label, ": ", WorkOf(launch), ", on ", DescribeStream(launch.stream, state),
                      ", launched", count > 1 ? absl::StrCat(" ", Grouped(count), " times") : ""),
         state.traces().Find(launch.trace), KernelOf(launch)});
  }
}

std::string DescribeWork(const InFlight& in_flight) {
  const std::vector<InFlight::Launch>& running = in_flight.running;
  std::string text;
  if (running.empty()) {
    text = "no launch is running: it waits for a copy, a host function or a value";
  } else if (running.size() > 1) {
    text = absl::StrCat("any of ", Grouped(running.size()), " launches may be running");
  } else if (running[0].has_started) {
    // The counters look the same if the kernel has finished and its stream now waits for the host.
    text =
        absl::StrCat(WorkOf(running[0]),
                     " is running, unless a copy, a host function or a value after it is awaited");
  } else {
    text = absl::StrCat(WorkOf(running[0]), " may be running");
  }
  if (const size_t count = in_flight.waiting.size(); count != 0) {
    absl::StrAppend(&text, "; ", Grouped(count), count == 1 ? " launch has" : " launches have",
                    " yet to start");
  }
  return text;
}

}  // namespace

HangCheck::HangCheck(const CheckContext& context)
    : state_(context.state),
      sink_(context.sink),
      timeout_(context.options.hang_timeout),
      thread_(StartQuietThread([this] { Run(); })) {}

HangCheck::~HangCheck() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  stopping_.notify_one();
  thread_.join();
}

void HangCheck::Enter(const Operation& operation, const Call& call, bool is_a_wait) {
  const Entry entry = {state_.QuickTraceOf(call), state_.ContextOf(operation, call).id, call.stream,
                       operation.events[0] != nullptr ? state_.IdOf(operation.events[0]) : 0,
                       is_a_wait};
  Slot& slot = slots_.Mine();
  const std::lock_guard lock(slot.mutex);
  slot.entry = entry;
}

void HangCheck::Leave() {
  Slot& slot = slots_.Mine();
  const std::lock_guard lock(slot.mutex);
  slot.entry.reset();
}

void HangCheck::Run() {
  const auto interval = std::min(timeout_ / kPollsPerTimeout, std::chrono::duration<double>(1));
  std::unique_lock lock(mutex_);
  while (!stopping_.wait_for(lock, interval, [&] { return is_stopping_; })) {
    slots_.ForEach([&](Slot& slot) {
      // Held throughout, so that the call cannot return and exit under a half-written finding.
      const std::lock_guard slot_lock(slot.mutex);
      if (!slot.entry || Clock::now() - slot.entry->since < timeout_) return;
      if (const std::optional<Finding> finding = Explain(*slot.entry)) sink_.Report(*finding);
      slot.entry.reset();
    });
  }
}

std::optional<Finding> HangCheck::Explain(const Entry& entry) const {
  const WaitHistory& waits = state_.waits();
  InFlight in_flight = InFlight::Find(state_, {entry.context});
  if (in_flight.running.empty() && in_flight.waiting.empty() && !entry.is_a_wait) {
    return std::nullopt;
  }
  const WorkSet awaited = entry.event != 0 ? waits.AwaitedByEvent(entry.event, entry.ticks)
                                           : waits.AwaitedByStream(entry.stream, entry.ticks);
  const auto is_awaited = [&](const PastLaunch& l) { return awaited.Covers(l.stream, l.time); };
  // Keep all launches unless an awaited one is running: default streams wait for others implicitly.
  if (std::ranges::any_of(in_flight.running, is_awaited)) {
    std::erase_if(in_flight.running, std::not_fn(is_awaited));
    std::erase_if(in_flight.waiting, std::not_fn(is_awaited));
  }

  Finding finding{
      .rule = Rule::kHangTimeout,
      .message = absl::StrCat("has been waiting for more than ", timeout_.count(), " s"),
      .detail = DescribeWork(in_flight),
      .severity = Severity::kWarning,
      .trace = state_.traces().Find(entry.trace)};
  const bool is_one = in_flight.running.size() == 1 && in_flight.running[0].has_started;
  ListPlaces(is_one ? "running" : "may be running", in_flight.running, state_, finding.related);
  if (finding.related.size() == 1) finding.kernel = KernelOf(in_flight.running[0]);
  ListPlaces("yet to start", in_flight.waiting, state_, finding.related);
  return finding;
}

}  // namespace cuvet
