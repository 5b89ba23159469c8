// A JIT that forks a worker, which keeps its code but does not map its dump. The parent then reuses the address.
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#if defined(__aarch64__)
static const uint32_t forever[] = {0x14000000};
#else
static const uint8_t forever[] = {0xeb, 0xfe};
#endif

static uint64_t now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1000000000ull + t.tv_nsec;
}

static void announce(FILE *dump, void *code, const char *name) {
    static uint64_t count;
    uint32_t kind[] = {0, 56 + strlen(name) + 1 + sizeof forever}, ids[] = {getpid(), getpid()};
    uint64_t time = now(), place[] = {(uintptr_t)code, (uintptr_t)code, sizeof forever, count++};
    fwrite(kind, sizeof kind, 1, dump);
    fwrite(&time, sizeof time, 1, dump);
    fwrite(ids, sizeof ids, 1, dump);
    fwrite(place, sizeof place, 1, dump);
    fwrite(name, strlen(name) + 1, 1, dump);
    fwrite(forever, sizeof forever, 1, dump);
    fflush(dump);
}

int main(void) {
    char name[32];
    sprintf(name, "jit-%d.dump", getpid());
    FILE *dump = fopen(name, "w+");
    uint32_t header[] = {0x4A695444, 1, 40, 0, 0, getpid(), 0, 0, 0, 0};
    fwrite(header, sizeof header, 1, dump);
    madvise(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0), 4096, MADV_DONTFORK);

    char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, forever, sizeof forever);
    __builtin___clear_cache(code, code + sizeof forever);
    announce(dump, code, "before_the_fork");
    pid_t worker = fork();
    if (worker == 0) {
        ((void (*)(void))code)();
    }
    usleep(100000);
    announce(dump, code, "after_the_fork");

    FILE *note = fopen("worker", "w");
    fprintf(note, "%d", worker);
    fclose(note);
    puts("hot");
    fflush(stdout);
    wait(NULL);
}
