/* Runs a loop in one of several unusual ways. Built with -DLIBRARY, it is the library that some of them load. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define LOOP(n) for (volatile long i = 0; i < (n); i++) {}

#ifdef LIBRARY
void library_loop(long n) { LOOP(n) }
#else
typedef void (*loop)(long);

static void run(loop f, double seconds) {
    for (clock_t end = clock() + (clock_t)(seconds * CLOCKS_PER_SEC); clock() < end;) f(100000);
}

static loop load(const char *path) { return (loop)dlsym(dlopen(path, RTLD_NOW), "library_loop"); }

__attribute__((noinline, aligned(4096), section("moved"))) void moved_loop(long n) { LOOP(n) }

/* Generates a loop, and names it in a perf map with a name that is its argument. */
static void *generate(void *name) {
    char path[64];
    void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3", 11);
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx b %s\n", (long)code, (char *)name);
    fclose(map);
    run((loop)code, strcmp(name, "forked_loop") ? 0.5 : 0.02);
    unlink(path);
    return NULL;
}

static void *later(void *name) {
    usleep(200000);
    return generate(name);
}

static void *brief(void *unused) {
    struct timespec used = {0, 0};
    while (used.tv_nsec < 300000) clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return unused;
}

static int order(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

__attribute__((noinline)) static void *sorter(void *unused) {
    static int values[20000];
    while (clock() < CLOCKS_PER_SEC / 2) {
        for (int i = 0; i < 20000; i++) values[i] = rand();
        qsort(values, 20000, sizeof *values, order);
    }
    return unused;
}

__attribute__((aligned(4096), section("rest"))) int main(int argc, char **argv) {
    const char *way = argv[1];
    double seconds = argc > 2 ? 60 : 0.4;
    pthread_t thread;
    static char buffer[4096];
    if (!strcmp(way, "memfd")) {
        int fd = memfd_create("plugin", 0);
        sendfile(fd, open("library.so", O_RDONLY), NULL, 1 << 24);
        snprintf(buffer, sizeof buffer, "/proc/self/fd/%d", fd);
        loop f = load(buffer);
        close(fd);
        run(f, seconds);
    } else if (!strcmp(way, "deleted")) {
        loop f = load("./library.so");
        unlink("library.so");
        run(f, seconds);
    } else if (!strcmp(way, "moved")) {
        memcpy(buffer, moved_loop, sizeof buffer);
        mmap(moved_loop, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
        memcpy(moved_loop, buffer, sizeof buffer);
        mprotect(moved_loop, 4096, PROT_READ | PROT_EXEC);
        run(moved_loop, seconds);
    } else if (!strcmp(way, "orphan")) {
        pthread_create(&thread, NULL, later, "late_loop");
        pthread_exit(NULL);
    } else if (!strcmp(way, "forks")) {
        for (int i = 0; i < 150; i++, wait(NULL))
            if (fork() == 0) _exit(generate("forked_loop") != NULL);
    } else if (!strcmp(way, "brief")) {
        for (int i = 0; i < 1500; i++, pthread_join(thread, NULL)) pthread_create(&thread, NULL, brief, NULL);
    } else if (!strcmp(way, "sort")) {
        pthread_create(&thread, NULL, sorter, NULL);
        pthread_join(thread, NULL);
    }
    return 0;
}
#endif
