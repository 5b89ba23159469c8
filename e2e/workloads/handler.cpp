// Spends its time in an inlined function within a signal handler, under frames of several shapes.
#include <csignal>
#include <cstdlib>
#include <ctime>

#define KEEP extern "C" __attribute__((noipa))

static volatile unsigned sink;

static inline __attribute__((always_inline)) unsigned inlined_mix(unsigned x) {
  for (int i = 0; i < 20000; i++) x = x * 31 + (x >> 3);
  return x;
}

KEEP void read_clock() {
  timespec now;
  for (int i = 0; i < 300; i++) clock_gettime(CLOCK_MONOTONIC, &now);
}

KEEP void on_signal(int) {
  for (int i = 0; i < 20; i++) {
    sink = inlined_mix(sink);
    read_clock();
  }
  sink = sink + 1;
}

KEEP void use(void *) {}

// A frame that is both realigned and of variable size has an expression for its address.
KEEP int realigned(int size, int, int, int, int, int, int on_stack) {
  alignas(64) char aligned[128];
  use(aligned);
  use(__builtin_alloca(size));
  raise(SIGUSR1);
  return on_stack;
}

KEEP int compare(const void *, const void *) { return realigned(100, 2, 3, 4, 5, 6, 7) - 7; }

KEEP void sort_pair() {
  int pair[2] = {1, 2};
  qsort(pair, 2, sizeof *pair, compare);
  use(pair);
}

int main() {
  signal(SIGUSR1, on_signal);
  while (clock() < CLOCKS_PER_SEC / 4) sort_pair();
}
