/* A JIT for x86-64 whose function "total" calls "spin", then has it inlined, and is then replaced by code
 * that it does not announce. */
#define _GNU_SOURCE
#include "jitlog.h"

#define ENTER "\x55\x48\x89\xe5"                          /* push rbp; mov rbp,rsp */
#define LOOP "\xb9\x00\x00\x10\x00\xff\xc9\x75\xfc"       /* mov ecx,0x100000; dec ecx; jnz */
#define LEAVE "\x5d\xc3"                                  /* pop rbp; ret */
#define CALL_SLOT_BEFORE "\xe8\xb7\xff\xff\xff"           /* from offset 4 */
enum { SLOT = 64 };

static jitlog *jit;
static unsigned char *memory;

static jitlog_func place(int slot, const char *name, const char *code, size_t size) {
    jitlog_func f;
    memset(&f, 0, sizeof f);
    f.name = name, f.file = "/src/app.x", f.size = size, f.code = memcpy(memory + slot * SLOT, code, size);
    return f;
}

/* Runs for 0.2 s of CPU time, and prints the time at which it ended. */
static void run(const jitlog_func *f) {
    void (*call)(void);
    clock_t end = clock() + CLOCKS_PER_SEC / 5;
    struct timespec now;
    memcpy(&call, &f->code, sizeof call);
    while (clock() < end) call();
    clock_gettime(CLOCK_MONOTONIC, &now);
    printf("%ld%09ld\n", (long)now.tv_sec, now.tv_nsec);
}

int main(void) {
    static const jitlog_line spin_lines[] = {{0, 20, "/src/lib.x"}, {4, 21, "/src/lib.x"}};
    static const jitlog_line calling[] = {{0, 1, NULL}, {4, 2, NULL}, {9, 3, NULL}};
    static const jitlog_line inlining[] = {{0, 1, NULL}, {4, 21, "/src/lib.x"}, {13, 3, NULL}};
    static const jitlog_inline call = {"spin", 4, 13, 2, NULL};
    int err = jitlog_open(&jit, NULL);
    jitlog_func f[2];
    memory = (unsigned char *)mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    f[0] = place(0, "spin", ENTER LOOP LEAVE, 15), f[0].lines = spin_lines, f[0].line_count = 2;
    f[1] = place(1, "total", ENTER CALL_SLOT_BEFORE LEAVE, 11), f[1].lines = calling, f[1].line_count = 3;
    f[0].tier = f[1].tier = "baseline";
    err |= jitlog_load_all(jit, f, 2);
    run(&f[1]);

    f[1] = place(2, "total", ENTER LOOP LEAVE, 15), f[1].lines = inlining, f[1].line_count = 3;
    err |= jitlog_unload(jit, &f[0]), f[1].tier = "optimized", f[1].inlined = &call, f[1].inlined_count = 1;
    err |= jitlog_load(jit, &f[1]);
    run(&f[1]);

    err |= jitlog_unload(jit, &f[1]);
    f[1] = place(2, "never announced", ENTER LOOP LEAVE, 15);
    run(&f[1]);
    return err;
}
