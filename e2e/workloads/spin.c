/* spin THREADS ROUNDS [SLEEP_MS]: each thread does a fixed amount of work in
 * run -> descend -> grind, and then sleeps in doze. It prints "hot" first. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_THREADS 1024

static long rounds, sleep_ms;
static volatile unsigned sink;

__attribute__((noinline)) static unsigned grind(unsigned x) {
    for (int i = 0; i < 1000000; i++) x = (x ^ (x >> 7)) * 31 + 1;
    return x;
}

__attribute__((noinline)) static unsigned descend(int depth) {
    volatile unsigned room[32] = {sink};
    unsigned x = depth > 0 ? descend(depth - 1) : grind(room[0]);
    return x + room[0];
}

__attribute__((noinline)) static void doze(void) { sink += (unsigned)usleep((useconds_t)(sleep_ms * 1000)); }

static void *run(void *unused) {
    for (long i = 0; i < rounds; i++) sink = descend(20);
    if (sleep_ms > 0) doze();
    return unused;
}

int main(int argc, char **argv) {
    static pthread_t threads[MAX_THREADS];
    int count = argc > 2 ? atoi(argv[1]) : 0;
    if (count < 1 || count > MAX_THREADS) return 2;
    rounds = atol(argv[2]);
    sleep_ms = argc > 3 ? atol(argv[3]) : 0;
    for (int i = 0; i < count; i++) {
        if (pthread_create(&threads[i], NULL, run, NULL) != 0) return 1;
    }
    puts("hot");
    fflush(stdout);
    for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
    return 0;
}
