// Prints which runtime its call reached.
#include <cstdio>

extern "C" int cudaPeekAtLastError();

int main() { printf("runtime=%d\n", cudaPeekAtLastError()); }
