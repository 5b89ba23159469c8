/* Takes turns between jitlog.h and a bare write of the same bytes. Arguments: functions in a call, turns.
 * Prints the CPU nanoseconds of a call and of a bare write, and the writes and allocations of a call. */
#define _GNU_SOURCE
#include "jitlog.h"

/* The linker's --wrap sends the library's calls here. */
static long writes, mallocs;
ssize_t __real_write(int, const void *, size_t);
void *__real_malloc(size_t), *__real_calloc(size_t, size_t), *__real_realloc(void *, size_t);
ssize_t __wrap_write(int fd, const void *p, size_t n) { return writes++, __real_write(fd, p, n); }
void *__wrap_malloc(size_t n) { return mallocs++, __real_malloc(n); }
void *__wrap_calloc(size_t n, size_t size) { return mallocs++, __real_calloc(n, size); }
void *__wrap_realloc(void *p, size_t n) { return mallocs++, __real_realloc(p, n); }

/* Not constants, so that the compiler cannot work out their lengths. */
char name[] = "module.Type.typical_method", file[] = "/src/app/module.x";

int main(int argc, char **argv) {
    static jitlog_func funcs[100];
    static jitlog_line lines[100][8];
    static char code[100][256];
    jitlog_options options = {JITLOG_DUMP, NULL, "."};
    int count = argc == 3 ? atoi(argv[1]) : 0, i, j, turns, turn;
    double own = 0, bare = 0, calls;
    ssize_t size;
    jitlog *log;
    if (count < 1 || count > 100 || jitlog_open(&log, &options)) return 1;
    turns = atoi(argv[2]), turn = 2000 / count, calls = (double)turns * turn;
    for (i = 0; i < count; i++) {
        jitlog_func *f = &funcs[i];
        f->name = name, f->code = code[i], f->size = 256, f->file = file, f->lines = lines[i], f->line_count = 8;
        for (j = 0; j < 8; j++) lines[i][j].offset = 32 * j, lines[i][j].line = 10 + j;
    }
    if (jitlog_load_all(log, funcs, count)) return 1;
    size = lseek(log->dump.fd, 0, SEEK_END) - 40;
    writes = mallocs = 0;
    for (i = 0; i < 2 * turns; i++) {
        uint64_t start;
        if (ftruncate(log->dump.fd, 40)) return 1;
        start = jitlog_clock_(CLOCK_THREAD_CPUTIME_ID);
        for (j = 0; j < turn; j++)
            if (i % 2 ? __real_write(log->dump.fd, log->buf, size) != size : jitlog_load_all(log, funcs, count)) return 1;
        *(i % 2 ? &bare : &own) += (double)(jitlog_clock_(CLOCK_THREAD_CPUTIME_ID) - start);
    }
    printf("%f %f %f %f\n", own / calls, bare / calls, writes / calls, mallocs / calls);
    return jitlog_close(log);
}
