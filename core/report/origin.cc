#include "core/report/origin.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <climits>

#include "absl/strings/str_format.h"

namespace cuvet {
namespace {

// gmtime_r would read the time zone, under a lock that a fork may have left held.
std::string TimeNow() {
  using namespace std::chrono;  // NOLINT(google-build-using-namespace)
  const auto now = floor<microseconds>(system_clock::now());
  const year_month_day date(floor<days>(now));
  const hh_mm_ss clock(now - floor<days>(now));
  return absl::StrFormat("%04d-%02d-%02dT%02d:%02d:%02d.%06dZ", int{date.year()},
                         unsigned{date.month()}, unsigned{date.day()}, clock.hours().count(),
                         clock.minutes().count(), clock.seconds().count(),
                         clock.subseconds().count());
}

}  // namespace

std::string HostName() {
  char host[HOST_NAME_MAX + 1] = {};
  gethostname(host, HOST_NAME_MAX);
  return host;
}

Origin Origin::HereAndNow(std::optional<Rank> rank) {
  char thread[16] = {};
  prctl(PR_GET_NAME, thread);
  return {getpid(), TimeNow(), HostName(), static_cast<int>(syscall(SYS_gettid)), thread, rank};
}

}  // namespace cuvet
