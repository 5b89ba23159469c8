// Spins under 100 frames of a kilobyte each.
#include <time.h>

static volatile unsigned sink;

__attribute__((noipa)) void spin(void) {
  for (int i = 0; i < 1000000; i++) sink = sink * 31 + 1;
}

__attribute__((noipa)) int descend(int depth) {
  volatile char room[1024];
  room[depth] = 1;
  if (depth > 1) {
    descend(depth - 1);
  } else {
    spin();
  }
  return room[depth];
}

int main(void) {
  while (clock() < CLOCKS_PER_SEC / 4) descend(100);
}
