/* gaps THREADS MS: each thread reads the clock for MS milliseconds. It prints by
 * what factor interruptions slowed them. Unlike the time for a fixed amount of
 * work, that does not move with the speed of a shared core. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define MAX_THREADS 1024
#define GAP_NS 1000

static long long span;

static long long now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1000000000LL + t.tv_nsec;
}

static void *watch(void *result) {
    long long last = now(), end = last + span, running = 0;
    while (last < end) {
        long long step = now() - last;
        if (step < GAP_NS) running += step;
        last += step;
    }
    *(long long *)result = running;
    return NULL;
}

int main(int argc, char **argv) {
    static pthread_t threads[MAX_THREADS];
    static long long running[MAX_THREADS];
    int count = argc > 2 ? atoi(argv[1]) : 0;
    if (count < 1 || count > MAX_THREADS) return 2;
    span = atoll(argv[2]) * 1000000;
    for (int i = 0; i < count; i++) {
        if (pthread_create(&threads[i], NULL, watch, &running[i]) != 0) return 1;
    }
    double total = 0;
    for (int i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        total += (double)running[i];
    }
    printf("%f\n", (double)span * count / total);
    return 0;
}
