// Its constructor, which holds the loader's lock, waits for a thread that says which runtime its
// first call reached.
#include <pthread.h>

#include <cstdio>

extern "C" int cudaPeekAtLastError();

namespace {

void* Print(void*) {
  printf("runtime=%d\n", cudaPeekAtLastError());
  return nullptr;
}

[[gnu::constructor]] void OnLoad() {
  pthread_t worker;
  pthread_create(&worker, nullptr, Print, nullptr);
  pthread_join(worker, nullptr);
}

}  // namespace

int main() { Print(nullptr); }
