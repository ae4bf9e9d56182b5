// Tests weak references for functions, as a program does that falls back on older ones.
#include <cstdio>

extern "C" {
[[gnu::weak]] int cuInit(unsigned);
[[gnu::weak]] int ncclAlltoAll();
[[gnu::weak]] int cublasSgemm_v2_64();
}

int (*volatile stored)() = cublasSgemm_v2_64;

int main() {
  std::printf("%d %d %d\n", cuInit != nullptr, ncclAlltoAll != nullptr, stored != nullptr);
}
