// A library whose constructor runs before libcuvet.so's, allocates, and has an effect.
#include <cstdio>

int greetings;

[[gnu::constructor]] static void Greet() {
  printf("greeting %d\n", ++greetings);
  fflush(stdout);
}
