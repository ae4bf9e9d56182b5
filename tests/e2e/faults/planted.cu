// Plants one fault among 1,000 launches of three kernels from twelve lines, and prints the result
// of waiting for them. The seed's remainder by 6 chooses the kind of fault. Usage: planted SEED
// STREAMS
#include <random>
#include <vector>

#include "tests/e2e/faults/common.h"

__global__ void Load(const int* in, long offset, int* out) { out[threadIdx.x] = in[offset]; }
__global__ void Store(int* out, long offset) { out[offset + threadIdx.x] = 1; }
__global__ void Gather(const int* table, const long* index, int* out) {
  out[threadIdx.x] = table[*index];
}
__global__ void SetIndex(long* index, long value) { *index = value; }

namespace {

struct Lane {
  cudaStream_t stream = NewStream();
  int* data = Buffer();
  long* index = Buffer<long>();
  long* wild_index = Buffer<long>();
};

enum Fault {
  kNullLoad,
  kNullStore,
  kWildLoad,
  kWildIndex,
  kSpoiltIndex,
  kWildStore,
  kFaults,
  kNoFault
};

// One of twelve lines: four for each kernel.
void LaunchFrom(int place, const Lane& lane, Fault fault) {
  int* data = fault == kNullLoad || fault == kNullStore ? nullptr : lane.data;
  const long offset = fault == kWildLoad || fault == kWildStore ? kWildOffset : 0;
  const long* index = fault == kWildIndex ? lane.wild_index : lane.index;
  if (fault == kSpoiltIndex) SetIndex<<<1, 1, 0, lane.stream>>>(lane.index, kWildOffset);
#define AT(number, kernel, ...)                         \
  if (place == (number)) {                              \
    if (fault != kNoFault) Announce(#kernel, __LINE__); \
    kernel<<<1, 32, 0, lane.stream>>>(__VA_ARGS__);     \
  }
  AT(0, Load, data, offset, lane.data)
  AT(1, Load, data, offset, lane.data)
  AT(2, Load, data, offset, lane.data)
  AT(3, Load, data, offset, lane.data)
  AT(4, Store, data, offset)
  AT(5, Store, data, offset)
  AT(6, Store, data, offset)
  AT(7, Store, data, offset)
  AT(8, Gather, data, index, lane.data)
  AT(9, Gather, data, index, lane.data)
  AT(10, Gather, data, index, lane.data)
  AT(11, Gather, data, index, lane.data)
}

}  // namespace

int main(int, char** argv) {
  constexpr int kLaunches = 1000;
  constexpr int kFirstPlace[kFaults] = {0, 4, 0, 8, 8, 4};
  const unsigned seed = std::atoi(argv[1]);
  const auto fault = static_cast<Fault>(seed % kFaults);
  const std::vector<Lane> lanes(std::atoi(argv[2]));
  for (const Lane& lane : lanes) {
    SetIndex<<<1, 1>>>(lane.index, 0);
    SetIndex<<<1, 1>>>(lane.wild_index, kWildOffset);
  }
  cudaDeviceSynchronize();
  std::mt19937 random(seed);
  const int faulty = static_cast<int>(random() % kLaunches);
  for (int i = 0; i < kLaunches; ++i) {
    const auto place =
        static_cast<int>(i == faulty ? kFirstPlace[fault] + random() % 4 : random() % 12);
    LaunchFrom(place, lanes[random() % lanes.size()], i == faulty ? fault : kNoFault);
  }
  printf("wait=%d\n", cudaDeviceSynchronize());
}
