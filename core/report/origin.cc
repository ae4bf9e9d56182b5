#include "core/report/origin.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <climits>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "core/base/settings.h"

namespace cuvet {
namespace {

// Each may be started by any below it, whose variables it then inherits.
constexpr struct {
  const char* rank;
  const char* world_size;
} kLaunchers[] = {
    {"RANK", "WORLD_SIZE"},                            // torchrun
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},  // Open MPI
    {"PMI_RANK", "PMI_SIZE"},                          // MPICH, Intel MPI and MVAPICH
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
    {"PMIX_RANK", ""},
};

std::optional<uint32_t> NumberIn(const char* variable) {
  uint32_t number = 0;
  return absl::SimpleAtoi(Environment(variable), &number) ? std::optional(number) : std::nullopt;
}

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

std::optional<Rank> Rank::FromEnvironment() {
  for (const auto& launcher : kLaunchers) {
    if (const auto number = NumberIn(launcher.rank))
      return Rank{*number, NumberIn(launcher.world_size)};
  }
  return std::nullopt;
}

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
