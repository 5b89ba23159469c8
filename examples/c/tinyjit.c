/* A small JIT for x86-64 and arm64 that logs its code with jitlog.h.
 *
 *     cc -O2 -g -fno-omit-frame-pointer -pthread -o tinyjit examples/c/tinyjit.c
 *     jitscope record -- ./tinyjit
 *
 * It compiles the program below, runs it for 1.5 s, and moves hot_leaf midway.
 * With -frameless, it leaves out frame pointers and logs unwind tables. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>

#include "../../c/jitlog.h"

enum op { FUNC, END, REPEAT, AGAIN, CALL, ADD, MUL, MIX };
enum { HOT_LEAF, MIDDLE_STEP, OUTER_LOOP, FUNCTIONS };
static const char *const names[FUNCTIONS] = {"hot_leaf", "middle_step", "outer_loop"};

/* Each function stirs one number, x. A statement's source line is its line in this file. */
#define DO(op, n) {op, n, __LINE__}
static const struct statement { enum op op; uint32_t n; int line; } program[] = {
    DO(FUNC, HOT_LEAF),
        DO(REPEAT, 2000),
            DO(MUL, 1103515245),
            DO(ADD, 12345),
            DO(MIX, 29), /* x ^= x >> 29 */
        DO(AGAIN, 0),
    DO(END, 0),
    DO(FUNC, MIDDLE_STEP),
        DO(REPEAT, 20),
            DO(CALL, HOT_LEAF),
            DO(ADD, 1),
        DO(AGAIN, 0),
    DO(END, 0),
    DO(FUNC, OUTER_LOOP),
        DO(REPEAT, 10),
            DO(CALL, MIDDLE_STEP),
            DO(MIX, 7),
        DO(AGAIN, 0),
    DO(END, 0),
};

/* ---- The compiler. A function has one loop and one call at most. ---- */

enum { SLOT = 1024, MAX_LINES = 16 };
static struct function {
    unsigned char *code;
    size_t size, loop_top, call_end, line_count;
    const struct function *callee;
    jitlog_line lines[MAX_LINES];
} functions[FUNCTIONS];
static int frameless;

/* Appends the low bytes of value, lowest first. */
static void emit(struct function *f, uint64_t value, int bytes) {
    for (; bytes > 0; bytes--, value >>= 8) f->code[f->size++] = (unsigned char)value;
}

#if defined(__x86_64__)
enum { FRAME_SIZE = 24 };

static void bytes(struct function *f, const char *code) {
    while (*code) emit(f, (unsigned char)*code++, 1);
}

/* x is in rdi, and the loop counter at the stack pointer. */
static void generate(struct function *f, enum op op, uint32_t n) {
    switch (op) {
    case FUNC: /* sub rsp,24, or push rbp; mov rbp,rsp; sub rsp,16 */
        bytes(f, frameless ? "\x48\x83\xec\x18" : "\x55\x48\x89\xe5\x48\x83\xec\x10");
        break;
    case END: /* mov rax,rdi; add rsp,24 or leave; ret */
        bytes(f, frameless ? "\x48\x89\xf8\x48\x83\xc4\x18\xc3" : "\x48\x89\xf8\xc9\xc3");
        break;
    case REPEAT: bytes(f, "\xc7\x04\x24"), emit(f, n, 4); break;                          /* mov dword [rsp],n */
    case AGAIN: bytes(f, "\xff\x0c\x24\x0f\x85"), emit(f, f->loop_top - f->size - 4, 4); break; /* dec dword [rsp]; jnz */
    case CALL: emit(f, 0xe8, 5); break;
    case ADD: bytes(f, "\x48\x81\xc7"), emit(f, n, 4); break; /* add rdi,n */
    case MUL: bytes(f, "\x48\x69\xff"), emit(f, n, 4); break; /* imul rdi,rdi,n */
    case MIX: /* mov rax,rdi; shr rax,n; xor rdi,rax */
        bytes(f, "\x48\x89\xf8\x48\xc1\xe8"), emit(f, n, 1), bytes(f, "\x48\x31\xc7");
        break;
    }
}

static uint32_t call_operand(ptrdiff_t distance) { return (uint32_t)distance; }
#elif defined(__aarch64__)
enum { FRAME_SIZE = 32 };

static void word(struct function *f, uint64_t instruction) { emit(f, instruction, 4); }

/* x is in x0, and the loop counter at sp+16. */
static void generate(struct function *f, enum op op, uint32_t n) {
    if (op == REPEAT || op == ADD || op == MUL) /* movz x9,low; movk x9,high,lsl 16 */
        word(f, 0xd2800009 | (n & 0xffff) << 5), word(f, 0xf2a00009 | n >> 16 << 5);
    switch (op) {
    case FUNC: /* str x30,[sp,#-32]!, or stp x29,x30,[sp,#-32]!; mov x29,sp */
        if (frameless) word(f, 0xf81e0ffe);
        else word(f, 0xa9be7bfd), word(f, 0x910003fd);
        break;
    case END: word(f, frameless ? 0xf84207fe : 0xa8c27bfd), word(f, 0xd65f03c0); break; /* ldr or ldp; ret */
    case REPEAT: word(f, 0xf9000be9); break;                                            /* str x9,[sp,#16] */
    case AGAIN: /* ldr x9; sub x9,x9,1; str x9; cbnz x9 */
        word(f, 0xf9400be9), word(f, 0xd1000529), word(f, 0xf9000be9);
        word(f, 0xb5000009 | ((f->loop_top - f->size) / 4 & 0x7ffff) << 5);
        break;
    case CALL: word(f, 0x94000000); break;          /* bl */
    case ADD: word(f, 0x8b090000); break;           /* add x0,x0,x9 */
    case MUL: word(f, 0x9b097c00); break;           /* mul x0,x0,x9 */
    case MIX: word(f, 0xca400000 | n << 10); break; /* eor x0,x0,x0,lsr n */
    }
}

static uint32_t call_operand(ptrdiff_t distance) { return 0x94000000 | ((uint32_t)(distance / 4 + 1) & 0x3ffffff); }
#else
#error "this JIT needs x86-64 or arm64"
#endif

static void compile(unsigned char *memory) {
    struct function *f = functions;
    const struct statement *s;
    for (s = program; s < program + sizeof program / sizeof *s; s++) {
        if (s->op == FUNC) f = &functions[s->n], f->code = memory + s->n * SLOT;
        f->lines[f->line_count].offset = f->size, f->lines[f->line_count++].line = s->line;
        generate(f, s->op, s->n);
        if (s->op == REPEAT) f->loop_top = f->size;
        if (s->op == CALL) f->call_end = f->size, f->callee = &functions[s->n];
    }
}

/* Points each call at where its callee is now. */
static void link_calls(void) {
    struct function *f;
    for (f = functions; f < functions + FUNCTIONS; f++) {
        if (f->callee) {
            uint32_t operand = call_operand(f->callee->code - (f->code + f->call_end));
            memcpy(f->code + f->call_end - 4, &operand, 4);
        }
        __builtin___clear_cache((char *)f->code, (char *)f->code + f->size);
    }
}

static double seconds(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + (double)t.tv_nsec / 1e9;
}

static uint64_t run(uint64_t x, double duration) {
    uint64_t (*outer_loop)(uint64_t);
    double start = seconds();
    memcpy(&outer_loop, &functions[OUTER_LOOP].code, sizeof outer_loop);
    while (seconds() - start < duration) x = outer_loop(x);
    return x;
}

/* ---- Logging ---- */

/* A failure to log is no reason to stop the program. */
static void warn(int err) {
    if (err) fprintf(stderr, "tinyjit: cannot log code: %s\n", strerror(err));
}

int main(int argc, char **argv) {
    static jitlog_func funcs[FUNCTIONS];
    static jitlog_options options;
    static jitlog_frame frame;
    static unsigned char tables[FUNCTIONS][128];
    unsigned char *memory = (unsigned char *)mmap(NULL, (FUNCTIONS + 1) * SLOT, PROT_READ | PROT_WRITE | PROT_EXEC,
                                                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct function *hot_leaf = &functions[HOT_LEAF];
    char *source = realpath(__FILE__, NULL);
    const char *mode = getenv("JITLOG");
    unsigned char *old;
    jitlog *log;
    uint64_t x;
    int i;

    frameless = argc == 2 && !strcmp(argv[1], "-frameless");
    if (argc > 1 && !frameless) return fprintf(stderr, "usage: %s [-frameless]\n", argv[0]), 2;
    if (memory == MAP_FAILED) return perror("tinyjit: mmap"), 1;
    compile(memory);
    link_calls();

    /* A real runtime passes NULL, and logs only if $JITLOG says so. If this fails, log is NULL and does nothing. */
    options.mode = mode && *mode ? JITLOG_FROM_ENV : JITLOG_DUMP;
    warn(jitlog_open(&log, &options));
    for (i = 0; i < FUNCTIONS; i++) {
        jitlog_func *f = &funcs[i];
        f->name = names[i];
        f->code = functions[i].code, f->size = functions[i].size;
        f->file = source ? source : __FILE__;
        f->lines = functions[i].lines, f->line_count = functions[i].line_count;
        if (frameless) {
            frame.size = FRAME_SIZE;
            f->unwind = tables[i], f->unwind_size = sizeof tables[i], f->room = SLOT - f->size;
            warn(jitlog_build_table(&frame, f->code, f->size, tables[i], &f->unwind_size));
        }
    }
    warn(jitlog_load_all(log, funcs, FUNCTIONS));
    x = run(1, 0.75);

    /* Move hot_leaf, as a compacting collector would. */
    old = hot_leaf->code;
    hot_leaf->code = (unsigned char *)memcpy(memory + FUNCTIONS * SLOT, old, hot_leaf->size);
    memset(old, 0, hot_leaf->size);
    link_calls();
    funcs[HOT_LEAF].code = hot_leaf->code;
    warn(jitlog_move(log, &funcs[HOT_LEAF]));
    printf("x = %#llx\n", (unsigned long long)run(x, 0.75));

    warn(jitlog_close(log));
    free(source);
    return 0;
}
