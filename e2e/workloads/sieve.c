/* Sorts and sieves for argv[1] milliseconds, through its own code, libc, the PLT and the vdso. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LIMIT = 20000 };

static char composite[LIMIT];
static int numbers[LIMIT];

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1e3 + t.tv_nsec / 1e6;
}

static int by_last_digits(const void *a, const void *b) { return *(const int *)a % 1000 - *(const int *)b % 1000; }

__attribute__((noinline)) static int sieve(void) {
  int count = 0;
  memset(composite, 0, sizeof composite);
  for (int n = 2; n < LIMIT; n++) {
    if (composite[n]) continue;
    numbers[count++] = n;
    for (int multiple = 2 * n; multiple < LIMIT; multiple += n) composite[multiple] = 1;
  }
  return count;
}

int main(int argc, char **argv) {
  const double deadline = now() + (argc > 1 ? atof(argv[1]) : 1000);
  while (now() < deadline) {
    qsort(numbers, (size_t)sieve(), sizeof numbers[0], by_last_digits);
    for (int i = 0; i < 1000; i++) now();
  }
  return 0;
}
