// Spends some CPU time in one function, for an emulator to run.
#include <time.h>

__attribute__((noinline)) unsigned stir(unsigned x) {
	for (int i = 0; i < 1000000; i++) x = (x * 31 + i) ^ (x >> 3);
	return x;
}

int main(void) {
	volatile unsigned x = 1;
	while (clock() < CLOCKS_PER_SEC / 2) x = stir(x);
}
