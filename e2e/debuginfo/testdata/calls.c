// Calls into libc, and a static function that only a full symbol table names.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static inline __attribute__((always_inline)) long inner(long x) { return x * x % 8191 + rand(); }

static __attribute__((noinline)) long hidden(long x) { return inner(x) + inner(x + 7); }

int main(int argc, char **argv) {
  struct timespec now;
  long sum = 0;
  for (long i = argc > 1 ? atol(argv[1]) : 1; i > 0; i--) {
    clock_gettime(CLOCK_MONOTONIC, &now);
    sum += hidden(now.tv_nsec) + (long)strlen(argv[0]);
  }
  printf("%ld\n", sum);
  return 0;
}
