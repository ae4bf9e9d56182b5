#include "core/fault/watchdog.h"

#include <pthread.h>

#include <algorithm>
#include <csignal>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/fault/launch_details.h"

namespace cuvet {
namespace {

constexpr size_t kMostPlacesShown = 8;
constexpr int kLooksPerTimeout = 8;

// One for each kernel and stack, in the order of their latest launches.
std::vector<RelatedCall> ListPlaces(const std::vector<PastLaunch>& launches, const State& state) {
  absl::flat_hash_map<std::pair<const Kernel*, TraceId>, size_t> counts;
  for (const PastLaunch& launch : launches) ++counts[{launch.kernel, launch.trace}];
  std::vector<RelatedCall> places;
  for (auto at = launches.rbegin(); at != launches.rend() && places.size() < kMostPlacesShown;
       ++at) {
    const size_t count = std::exchange(counts[{at->kernel, at->trace}], 0);
    if (count == 0) continue;
    places.push_back(
        {absl::StrCat(WorkOf(*at), ", on ", DescribeStream(at->stream, state), ", launched",
                      count > 1 ? absl::StrCat(" ", Grouped(count), " times") : ""),
         state.traces().Find(at->trace), KernelOf(*at)});
  }
  std::ranges::reverse(places);
  return places;
}

}  // namespace

Watchdog::Watchdog(const State& state, Clock::duration timeout,
                   std::function<void(const Finding&)> report)
    : state_(state),
      timeout_(timeout),
      report_(std::move(report)),
      thread_(StartQuietThread([this] { Run(); })) {}

Watchdog::~Watchdog() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  stopping_.notify_one();
  thread_.join();
}

void Watchdog::Enter(const Waiting& waiting) {
  Slot& slot = slots_.Mine();
  const std::lock_guard lock(slot.mutex);
  slot.entry = {waiting, Clock::now(), Now()};
}

void Watchdog::Leave() {
  Slot& slot = slots_.Mine();
  const std::lock_guard lock(slot.mutex);
  slot.entry.reset();
}

void Watchdog::Run() {
  const auto interval =
      std::min<Clock::duration>(timeout_ / kLooksPerTimeout, std::chrono::seconds(1));
  std::unique_lock lock(mutex_);
  while (!stopping_.wait_for(lock, interval, [&] { return is_stopping_; })) {
    slots_.ForEach([&](Slot& slot) {
      // Held throughout, so that the process cannot exit under a half-written finding.
      const std::lock_guard slot_lock(slot.mutex);
      if (!slot.entry || Clock::now() - slot.entry->since < timeout_) return;
      if (const std::optional<Finding> finding = Explain(*slot.entry)) report_(*finding);
      slot.entry.reset();
    });
  }
}

std::optional<Finding> Watchdog::Explain(const Entry& entry) const {
  const Progress& progress = state_.progress();
  std::vector<PastLaunch> launches = state_.launches().In(entry.context);
  const Frontier finished = progress.Finished(entry.context);
  std::erase_if(launches, [&](const PastLaunch& l) { return finished.Covers(l.stream, l.time); });
  if (launches.empty() && !entry.is_a_wait) return std::nullopt;

  const Frontier awaited = entry.event != 0 ? progress.AwaitedByEvent(entry.event, entry.ticks)
                                            : progress.AwaitedByStream(entry.stream, entry.ticks);
  const auto is_awaited = [&](const PastLaunch& l) { return awaited.Covers(l.stream, l.time); };
  // Default streams also wait for others without an event.
  const bool knows_work = std::ranges::any_of(launches, is_awaited);
  if (knows_work) std::erase_if(launches, std::not_fn(is_awaited));

  Finding finding{.rule = Rule::kHangTimeout,
                  .message = absl::StrCat("has been waiting for more than ",
                                          std::chrono::duration<double>(timeout_).count(), " s"),
                  .related = ListPlaces(launches, state_),
                  .severity = Severity::kWarning,
                  .trace = state_.traces().Find(entry.trace)};
  if (launches.empty()) {
    finding.detail = "no launch is unfinished: it waits for a copy, a host function or a value";
    return finding;
  }
  finding.detail = absl::StrCat(
      knows_work ? "it waits for " : "it may wait for ", Grouped(launches.size()),
      launches.size() == 1 ? " launch" : " launches",
      " that no earlier wait has seen finish, the latest of ", WorkOf(launches.back()));
  if (finding.related.size() == 1) finding.kernel = KernelOf(launches.back());
  return finding;
}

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

}  // namespace cuvet
