/* jitlog.h: tell jitscope, perf and samply about the code that a JIT generates.
 * Part of jitscope, under its licence. The guide is docs/writing-a-jit.md.
 *
 * Copy this file and include it: C99 or C++, with libc and pthreads.
 *
 *     jitlog *log;
 *     jitlog_func f = {0};
 *     jitlog_open(&log, NULL);        // obeys $JITLOG: dump, map, both or off
 *     f.name = "add"; f.code = code; f.size = size;
 *     jitlog_load(log, &f);           // before the code runs
 *
 * Calls return 0 or an errno value, and are safe from many threads. Nothing is
 * buffered, so what a call has logged survives SIGKILL. A NULL log is switched off;
 * jitlog_open gives one when it fails, and on systems other than Linux. The logs of
 * a process that use one directory share one file. After fork, the child's first
 * call starts files of its own. Zero each struct before you fill it in: later
 * versions add fields. Names that end in an underscore are private. */
#ifndef JITLOG_H
#define JITLOG_H

#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct jitlog jitlog;
typedef enum { JITLOG_FROM_ENV, JITLOG_OFF, JITLOG_DUMP, JITLOG_MAP, JITLOG_BOTH } jitlog_mode;

typedef struct {
    jitlog_mode mode;
    const char *env; /* the variable that JITLOG_FROM_ENV reads, if not JITLOG */
    const char *dir; /* the dump's directory; by default $JITDUMPDIR, or else /tmp */
} jitlog_options;

/* The source position of the code from offset up to the next entry. */
typedef struct {
    size_t offset;
    int line;         /* from 1; 0 if the code has no source */
    const char *file; /* if it is not the function's */
} jitlog_line;

/* The code from start up to end is the body of another function, inlined into the smallest entry that
 * holds it. Of two with the same range, list the outer first. A body in pieces needs an entry for each. */
typedef struct {
    const char *name; /* as in the function's own jitlog_func */
    size_t start, end;
    int call_line;         /* of the call; 0 if it is not known */
    const char *call_file; /* of the call, if it is not the function's file */
} jitlog_inline;

/* Only name, code and size are required. Logging notes in it what a move needs. */
typedef struct {
    const char *name; /* a line break or NUL becomes a space */
    size_t name_size; /* if name does not end at its first NUL */
    const void *code;
    size_t size;
    uintptr_t addr;           /* where the code runs, if not at code */
    const char *file;         /* best an absolute path */
    const jitlog_line *lines; /* in order of offset */
    size_t line_count;
    const void *unwind; /* from jitlog_build_table; without it, the frame pointer is followed */
    size_t unwind_size;
    size_t room; /* bytes after the code that hold no function; perf needs unwind_size + 7 */
    struct { uint64_t pid, opened, index, addr, size, table; } loaded_;
    /* "interpreter", "baseline", "mid-tier", "optimized", "stub" or your own; add "-osr" for a loop's entry */
    const char *tier;
    const jitlog_inline *inlined; /* in any order; lines has the innermost function's positions */
    size_t inlined_count;
} jitlog_func;

typedef enum { JITLOG_HOST_ARCH, JITLOG_AMD64, JITLOG_ARM64 } jitlog_arch;
typedef enum {
    JITLOG_GROW = 1,    /* sp -= n; n is negative to raise sp outside an epilogue */
    JITLOG_SAVE,        /* the caller's reg is stored at sp + n */
    JITLOG_PUSH,        /* sp -= 8 (16 on arm64), and the caller's reg is stored there */
    JITLOG_SET_POINTER, /* rbp or x29 = sp + n */
    JITLOG_FREE,        /* in an epilogue: sp += n */
    JITLOG_RESTORE,     /* in an epilogue: reg is loaded from where it was saved */
    JITLOG_POP,         /* in an epilogue: undoes a push */
    JITLOG_RETURN       /* a return or tail call of n bytes (0: ret); after it, the frame is as before the epilogue */
} jitlog_op;

/* What an instruction does to the frame. */
typedef struct {
    size_t end; /* the offset of the first byte after the instruction; 0 if it ran before the code */
    jitlog_op op;
    int reg; /* numbered as in machine code: 3 is rbx, 5 is rbp, 30 is x30 */
    int n;
} jitlog_step;

/* How a function uses the stack. A ret at the very end needs no step. For code that is entered with a frame
 * already built, such as a side trace, give the steps that built it, with an end of 0, and neither pointer nor size. */
typedef struct {
    jitlog_arch arch;
    int pointer; /* it starts "push rbp; mov rbp,rsp" or "stp x29,x30,[sp,#-N]!; mov x29,sp" */
    int size;    /* or "sub rsp,size", "sub sp,sp,#size" or "str x30,[sp,#-size]!" */
    const jitlog_step *steps; /* what follows, or any other prologue; in order of end */
    size_t step_count;
} jitlog_frame;

/* Creates the files, or joins those that the process has. options may be NULL. It refuses a link
 * (ELOOP, EPERM), another user's file (EPERM) and a dump that another library is writing (EEXIST). */
static inline int jitlog_open(jitlog **log, const jitlog_options *options);
/* Announce one function or many, with one write to each file. If one is invalid, none is written. */
static inline int jitlog_load(jitlog *log, jitlog_func *func);
static inline int jitlog_load_all(jitlog *log, jitlog_func *funcs, size_t count);
/* Announces a move. Pass the struct that was loaded, or a copy, with code and addr changed.
 * A function with a new size, or that this log has not loaded, is a new compilation. */
static inline int jitlog_move(jitlog *log, jitlog_func *func);
/* Announces that code is gone, before its memory is used again. Only code, addr and size are read,
 * and they may span many functions. Only jitscope understands this, and only from a dump. */
static inline int jitlog_unload(jitlog *log, jitlog_func *func);
/* Frees the log, which no other thread may be using. The files stay. Optional before exit. */
static inline int jitlog_close(jitlog *log);
/* Builds the .eh_frame and header of code. *table_size is the table's capacity
 * before the call, and its size afterwards, also when ERANGE says that it did not fit. */
static inline int jitlog_build_table(const jitlog_frame *frame, const void *code, size_t size,
                                     void *table, size_t *table_size);

/* ---- Unwind tables ---- */

enum { JITLOG_TABLE_HEADER_ = 20, JITLOG_CIE_ = 24, JITLOG_MAX_RECORD_ = 256 << 20, JITLOG_MAX_FRAME_ = 1 << 29 };
#define JITLOG_NO_TABLE_ "\x01\x1b\x03\x3b\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0" /* a header without entries */

/* A frame, in bytes below the CFA: of sp, of the frame pointer if framed, and of each saved register. */
typedef struct { int depth, pointer, framed, saved[32]; } jitlog_layout_;
typedef struct {
    unsigned char *out;
    size_t used, capacity, size, at, written_at;
    int arm, sp, fp, in_epilogue;
    jitlog_layout_ entry, now, written, body;
} jitlog_table_;

static inline void jitlog_emit_(jitlog_table_ *t, size_t value, int bytes) {
    for (; bytes > 0; bytes--, value >>= 8, t->used++)
        if (t->used < t->capacity) t->out[t->used] = (unsigned char)value;
}

/* Emits a DWARF instruction that ends in a register's number and, unless n is negative, a LEB128. */
static inline void jitlog_rule_(jitlog_table_ *t, int op, int reg, int n) {
    jitlog_emit_(t, (size_t)(op | (t->arm || reg > 7 ? reg : "\0\2\1\3\7\6\4\5"[reg])), 1);
    for (; n > 127; n >>= 7) jitlog_emit_(t, (size_t)(n | 128), 1);
    if (n >= 0) jitlog_emit_(t, (size_t)n, 1);
}

/* Moves on to an offset, and emits the row that ends there if the layout changed. */
static inline void jitlog_advance_(jitlog_table_ *t, size_t to) {
    const jitlog_layout_ *now = &t->now, *old = &t->written;
    int r, base = now->framed ? now->pointer : now->depth;
    int same = now->framed == old->framed && base == (old->framed ? old->pointer : old->depth);
    size_t from = t->at, delta = from - t->written_at;
    t->at = to;
    if (to == from || (same && !memcmp(now->saved, old->saved, sizeof now->saved))) return;
    jitlog_emit_(t, delta < 0x40 ? 0x40 | delta : 0x04, 1); /* DW_CFA_advance_loc, or _loc4 */
    if (delta >= 0x40) jitlog_emit_(t, delta, 4);
    if (!same) jitlog_emit_(t, 0x0c, 1), jitlog_rule_(t, 0, now->framed ? t->fp : t->sp, base); /* DW_CFA_def_cfa */
    for (r = 0; r < 32; r++) /* DW_CFA_offset, or DW_CFA_restore */
        if (now->saved[r] != old->saved[r])
            jitlog_rule_(t, now->saved[r] ? 0x80 : 0xc0, r, now->saved[r] ? now->saved[r] / 8 : -1);
    t->written = *now, t->written_at = from;
}

/* Follows a step, and returns whether it is possible. */
static inline int jitlog_step_(jitlog_table_ *t, size_t end, jitlog_op op, int reg, int n) {
    jitlog_layout_ *l = &t->now;
    int push = t->arm ? 16 : 8;
    if (end < t->at || end > t->size || op < JITLOG_GROW || op > JITLOG_RETURN) return 0;
    if (reg < 0 || reg >= (t->arm ? 32 : 16) || reg == t->sp || n < -JITLOG_MAX_FRAME_ || n > JITLOG_MAX_FRAME_) return 0;
    if (op >= JITLOG_FREE && !t->in_epilogue) t->body = *l;
    t->in_epilogue = op >= JITLOG_FREE && op != JITLOG_RETURN;
    if (op == JITLOG_RETURN) {
        if (n == 0) n = t->arm ? 4 : 1;
        if (n < 0 || end - t->at < (size_t)n) return 0;
        jitlog_advance_(t, end - (size_t)n), *l = t->entry;
        jitlog_advance_(t, end), *l = t->body;
        return 1;
    }
    jitlog_advance_(t, end);
    if (op == JITLOG_GROW || op == JITLOG_FREE) {
        l->depth += op == JITLOG_GROW ? n : -n;
    } else if (op == JITLOG_SAVE || op == JITLOG_PUSH) {
        l->saved[reg] = op == JITLOG_PUSH ? (l->depth += push) : l->depth - n;
        if (l->saved[reg] <= t->entry.depth || l->saved[reg] % 8) return 0;
    } else if (op == JITLOG_SET_POINTER) {
        l->pointer = l->depth - n, l->framed = 1;
        if (l->pointer < 0 || !l->saved[t->fp]) return 0;
    } else {
        if (!l->saved[reg]) return 0;
        if (op == JITLOG_POP) l->depth = l->saved[reg] - push;
        l->saved[reg] = 0, l->framed = l->framed && reg != t->fp;
    }
    return l->depth >= t->entry.depth && l->depth <= JITLOG_MAX_FRAME_;
}

/* Follows the prologue that pointer or size stands for, and returns whether the code has it. */
static inline int jitlog_prologue_(jitlog_table_ *t, const jitlog_frame *f, const unsigned char *code) {
    uint64_t start = 0;
    uint32_t first, size = (uint32_t)f->size;
    size_t i;
    if (!f->pointer && !f->size) return 1;
    if (f->pointer && f->size) return 0;
    for (i = 0; i < 8 && i < t->size; i++) start |= (uint64_t)code[i] << 8 * i;
    first = (uint32_t)start;
    if (!t->arm && f->pointer)
        return (first == 0xe5894855 || first == 0xec8b4855) && jitlog_step_(t, 1, JITLOG_PUSH, 5, 0) &&
               jitlog_step_(t, 4, JITLOG_SET_POINTER, 0, 0);
    if (!t->arm && (first & 0x80ffffff) == 0xec8348) return first >> 24 == size && jitlog_step_(t, 4, JITLOG_GROW, 0, f->size);
    if (!t->arm) return (first & 0xffffff) == 0xec8148 && (uint32_t)(start >> 24) == size && jitlog_step_(t, 7, JITLOG_GROW, 0, f->size);
    if (f->pointer) /* stp, mov */
        return (first & 0xffe07fff) == 0xa9a07bfd && start >> 32 == 0x910003fd &&
               jitlog_step_(t, 4, JITLOG_GROW, 0, 8 * (64 - (int)(first >> 15 & 63))) && jitlog_step_(t, 4, JITLOG_SAVE, 29, 0) &&
               jitlog_step_(t, 4, JITLOG_SAVE, 30, 8) && jitlog_step_(t, 8, JITLOG_SET_POINTER, 0, 0);
    if ((first & 0xff8003ff) == 0xd10003ff) /* sub */
        return (first >> 10 & 0xfff) << (first >> 22 & 1) * 12 == size && jitlog_step_(t, 4, JITLOG_GROW, 0, f->size);
    return (first & 0xfff00fff) == 0xf8100ffe && 256 - (first >> 12 & 255) == size && /* str */
           jitlog_step_(t, 4, JITLOG_GROW, 0, f->size) && jitlog_step_(t, 4, JITLOG_SAVE, 30, 0);
}

static inline int jitlog_build_table(const jitlog_frame *frame, const void *code, size_t size,
                                     void *table, size_t *table_size) {
    /* Version 1, "zR", code alignment 1, data alignment -8, the return column, and the rules at entry. */
    static const char cie[2][JITLOG_CIE_ + 1] = {"\x14\0\0\0\0\0\0\0\x01zR\0\x01\x78\x10\x01\x1b\x0c\x07\x08\x90\x01",
                                                 "\x14\0\0\0\0\0\0\0\x01zR\0\x01\x78\x1e\x01\x1b\x0c\x1f"};
    const unsigned char *bytes = (const unsigned char *)code;
    size_t i, end, ret, distance = (size + 7) / 8 * 8; /* profilers assume the table to lie this far from the code */
    jitlog_arch arch = frame->arch;
    jitlog_table_ t;
#if defined(__x86_64__) || defined(_M_X64)
    if (arch == JITLOG_HOST_ARCH) arch = JITLOG_AMD64;
#elif defined(__aarch64__) || defined(_M_ARM64)
    if (arch == JITLOG_HOST_ARCH) arch = JITLOG_ARM64;
#endif
    if (arch != JITLOG_AMD64 && arch != JITLOG_ARM64) return ENOTSUP;
    if (!code || size == 0 || size > JITLOG_MAX_RECORD_) return EINVAL;
    memset(&t, 0, sizeof t);
    t.out = (unsigned char *)table, t.capacity = table ? *table_size : 0, t.size = size, t.arm = arch == JITLOG_ARM64;
    t.sp = t.arm ? 31 : 4, t.fp = t.arm ? 29 : 5, t.entry.depth = t.arm ? 0 : 8, ret = t.arm ? 4 : 1;
    t.now = t.written = t.entry;
    for (i = 0; i < JITLOG_CIE_; i++) jitlog_emit_(&t, (unsigned char)cie[t.arm][i], 1);
    jitlog_emit_(&t, 0, 4), jitlog_emit_(&t, JITLOG_CIE_ + 4, 4);
    jitlog_emit_(&t, 0 - (distance + JITLOG_CIE_ + 8), 4), jitlog_emit_(&t, size, 4), jitlog_emit_(&t, 0, 1);
    if (!jitlog_prologue_(&t, frame, bytes)) return EINVAL;
    for (i = 0; i < frame->step_count; i++)
        if (!jitlog_step_(&t, frame->steps[i].end, frame->steps[i].op, frame->steps[i].reg, frame->steps[i].n)) return EINVAL;
    if (t.at + ret <= size && !memcmp(bytes + size - ret, t.arm ? "\xc0\x03\x5f\xd6" : "\xc3", ret))
        jitlog_step_(&t, size, JITLOG_RETURN, 0, 0);
    jitlog_advance_(&t, size);
    end = (t.used + 7) / 8 * 8 + 4; /* after padding and the terminator */
    jitlog_emit_(&t, 0, (int)(end - t.used));
    t.used = JITLOG_CIE_, jitlog_emit_(&t, end - JITLOG_CIE_ - 8, 4), t.used = end;
    jitlog_emit_(&t, 0x3b031b01, 4), jitlog_emit_(&t, 0 - (end + 4), 4), jitlog_emit_(&t, 1, 4);
    jitlog_emit_(&t, 0 - (distance + end), 4), jitlog_emit_(&t, JITLOG_CIE_ - end, 4);
    *table_size = t.used;
    return t.used > t.capacity ? ERANGE : 0;
}

#ifndef __linux__
static inline int jitlog_open(jitlog **log, const jitlog_options *options) { return (void)options, *log = NULL, 0; }
static inline int jitlog_load(jitlog *log, jitlog_func *func) { return (void)log, (void)func, 0; }
static inline int jitlog_load_all(jitlog *log, jitlog_func *funcs, size_t count) { return (void)log, (void)funcs, (void)count, 0; }
static inline int jitlog_move(jitlog *log, jitlog_func *func) { return (void)log, (void)func, 0; }
static inline int jitlog_unload(jitlog *log, jitlog_func *func) { return (void)log, (void)func, 0; }
static inline int jitlog_close(jitlog *log) { return (void)log, 0; }
#else

/* ---- Files ---- */

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <strings.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* -std=c99 hides these, and it may be too late to ask for them. */
#ifdef O_NOFOLLOW
#define JITLOG_OPEN_FLAGS_ (O_NOFOLLOW | O_CLOEXEC)
#else
#define JITLOG_OPEN_FLAGS_ (__O_NOFOLLOW | __O_CLOEXEC)
int ftruncate(int, off_t), fchmod(int, mode_t);
#endif
#ifndef CLOCK_MONOTONIC
int clock_gettime(int, struct timespec *), nanosleep(const struct timespec *, struct timespec *);
#endif
#ifdef st_mtime
#define JITLOG_NSEC_ st_mtim.tv_nsec
#else
#define JITLOG_NSEC_ st_mtimensec
#endif
enum { JITLOG_REALTIME_ = 0, JITLOG_MONOTONIC_ = 1, JITLOG_BOOTTIME_ = 7, JITLOG_PATH_ = 4096 };

#if defined(__x86_64__)
#define JITLOG_MACHINE_ 62
#elif defined(__aarch64__)
#define JITLOG_MACHINE_ 183
#elif defined(__i386__)
#define JITLOG_MACHINE_ 3
#elif defined(__arm__)
#define JITLOG_MACHINE_ 40
#elif defined(__riscv)
#define JITLOG_MACHINE_ 243
#else
#define JITLOG_MACHINE_ 0
#endif

/* What fork resets. Each source file has its own, so a log points at that of the one that opened it. */
typedef struct { pthread_mutex_t lock; int pid, forking; unsigned forks; } jitlog_process_;
typedef struct { int fd; void *marker; uint64_t device, inode, joined_at; } jitlog_file_;

struct jitlog {
    jitlog_process_ *process;
    unsigned forks; /* the process's count when the files were opened */
    jitlog_mode mode;
    unsigned asked; /* by $JITLOG: this flag is bit 0 of the header's time, and lets jitscope record remove the dump */
    jitlog_file_ dump, map;
    uint64_t opened, last_index, time;
    char *buf;
    size_t capacity;
    char dir[JITLOG_PATH_];
};

static inline uint64_t jitlog_clock_(int clock) {
    struct timespec t = {0, 0};
    clock_gettime(clock, &t);
    return (uint64_t)t.tv_sec * 1000000000u + (uint64_t)t.tv_nsec;
}

/* Whether a file is from before this process started. In doubt it is not, since it would be emptied. */
static inline int jitlog_before_process_(const struct stat *st) {
    char text[1024] = "";
    FILE *f = fopen("/proc/self/stat", "re");
    const char *field = f && fread(text, 1, sizeof text - 1, f) ? strrchr(text, ')') : NULL;
    uint64_t now = jitlog_clock_(JITLOG_REALTIME_), written = (uint64_t)st->st_mtime * 1000000000u + (uint64_t)st->JITLOG_NSEC_;
    int i;
    if (f) fclose(f);
    for (i = 0; field && i < 20; i++) field = strchr(field + 1, ' ');
    return field && written + jitlog_clock_(JITLOG_BOOTTIME_) + 20000000u < now + strtoull(field, NULL, 10) * 10000000u;
}

/* Whether this process has the marker of the dump with this inode. */
static inline int jitlog_is_mapped_(uint64_t inode) {
    char line[JITLOG_PATH_ + 256], number[32];
    FILE *f = fopen("/proc/self/maps", "re");
    int found = 0;
    snprintf(number, sizeof number, " %llu ", (unsigned long long)inode);
    while (f && !found && fgets(line, sizeof line, f)) found = strstr(line, "/jit-") && strstr(line, number);
    if (f) fclose(f);
    return found;
}

/* Whether the descriptor is still the file's. A daemon closes all of its own, and uses the numbers again. */
static inline int jitlog_is_open_(const jitlog_file_ *f, struct stat *st) {
    return f->fd >= 0 && !fstat(f->fd, st) && st->st_dev == f->device && st->st_ino == f->inode;
}

/* Appends all of the bytes or nothing. Each append is atomic, so writers need no common lock. */
static inline int jitlog_write_(jitlog_file_ *f, const void *bytes, size_t size) {
    ssize_t n;
    off_t end;
    struct stat st;
    struct rlimit limit;
    if (!jitlog_is_open_(f, &st)) return EBADF;
    /* A write at the limit would raise SIGXFSZ, and the host can lower the limit at any time. */
    if (!getrlimit(RLIMIT_FSIZE, &limit) && (uint64_t)st.st_size + size > limit.rlim_cur && limit.rlim_cur != RLIM_INFINITY)
        return EFBIG;
    do n = write(f->fd, bytes, size); while (n < 0 && errno == EINTR);
    if (n < 0 || (size_t)n == size) return n < 0 ? errno : 0;
    end = lseek(f->fd, 0, SEEK_CUR);
    return end == lseek(f->fd, 0, SEEK_END) && ftruncate(f->fd, end - n) ? errno : ENOSPC;
}

/* Joins the file if this process wrote it, and else starts it afresh. A map has no header. */
static inline int jitlog_claim_(jitlog_file_ *f, const char *header) {
    char found[24]; /* up to the pid: what all of this process's writers have in common */
    struct stat st;
    int ours = !header || (read(f->fd, found, sizeof found) == (ssize_t)sizeof found && !memcmp(found, header, sizeof found));
    int err = 0, mapped = header && jitlog_is_mapped_(f->inode);
    if (mapped && !ours) return EEXIST;
    if (fstat(f->fd, &st)) return errno;
    if (mapped || (ours && !jitlog_before_process_(&st))) f->joined_at = (uint64_t)st.st_size;
    else if (ftruncate(f->fd, 0)) return errno;
    else if (header) err = jitlog_write_(f, header, 40);
    if ((st.st_mode & 0777) != 0600) fchmod(f->fd, 0600);
    if (err || !header) return err;
    /* An executable mapping is what puts the dump's path into a recording. */
    f->marker = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, f->fd, 0);
    return f->marker == MAP_FAILED ? (f->marker = NULL, errno) : 0;
}

static inline int jitlog_open_file_(jitlog_file_ *f, const char *path, const char *header) {
    struct timespec pause = {0, 1000000};
    struct stat st;
    int err, tries = 2000;
    /* O_NONBLOCK keeps a planted FIFO from hanging the call. */
    f->fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_NONBLOCK | JITLOG_OPEN_FLAGS_, 0600);
    if (f->fd < 0 || fstat(f->fd, &st)) return errno;
    f->device = st.st_dev, f->inode = st.st_ino, f->joined_at = 0;
    if (!S_ISREG(st.st_mode) || st.st_nlink != 1 || st.st_uid != geteuid()) return EPERM;
    /* Two writers must not start the file at once. But anyone who can read an old file can hold its lock. */
    while (flock(f->fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK && --tries) nanosleep(&pause, NULL);
    err = jitlog_claim_(f, header);
    flock(f->fd, LOCK_UN);
    return err;
}

static inline int jitlog_close_file_(jitlog_file_ *f) {
    struct stat st;
    int err = jitlog_is_open_(f, &st) && close(f->fd) ? errno : 0;
    if (f->marker) munmap(f->marker, 1);
    f->fd = -1, f->marker = NULL;
    return err;
}

static inline char *jitlog_put_(char *p, const void *bytes, size_t size) { return (char *)memcpy(p, bytes, size) + size; }
static inline char *jitlog_u64_(char *p, uint64_t v) { return jitlog_put_(p, &v, 8); }
static inline char *jitlog_u32s_(char *p, uint32_t a, uint32_t b) { return jitlog_put_(jitlog_put_(p, &a, 4), &b, 4); }

/* Opens this process's files, in place of any that came from its parent. */
static inline int jitlog_start_(jitlog *log) {
    char header[40], path[JITLOG_PATH_ + 32], *p;
    int err = 0, pid = log->process->pid;
    jitlog_close_file_(&log->dump), jitlog_close_file_(&log->map);
    log->buf = NULL, log->capacity = 0; /* not freed: the fork may have caught a thread doing that */
    log->opened = jitlog_clock_(JITLOG_MONOTONIC_);
    /* The pad marks a dump that several writers may append to. */
    p = jitlog_u32s_(jitlog_u32s_(jitlog_u32s_(header, 0x4A695444, 1), 40, JITLOG_MACHINE_), 0x4A4C4F47, (uint32_t)pid);
    jitlog_u64_(jitlog_u64_(p, ((log->opened - 1) & ~(uint64_t)1) | log->asked), 0);
    snprintf(path, sizeof path, "%s/jit-%d.dump", log->dir, pid);
    if (log->mode != JITLOG_MAP) err = jitlog_open_file_(&log->dump, path, header);
    snprintf(path, sizeof path, "/tmp/perf-%d.map", pid);
    if (log->mode != JITLOG_DUMP && !err) err = jitlog_open_file_(&log->map, path, NULL);
    /* Writers share no memory, so each takes a range of indexes. Those open at the
     * same time differ in their descriptor, and a later one finds a longer file. */
    log->last_index = log->dump.joined_at ? ((uint64_t)(log->dump.fd + 1) << 40) + log->dump.joined_at : 0;
    if (!err) log->forks = log->process->forks;
    return err;
}

/* ---- Fork ---- */

static inline jitlog_process_ *jitlog_self_(void) {
    static jitlog_process_ self;
    return &self;
}
static inline void jitlog_reset_(jitlog_process_ *p) {
    pthread_mutex_init(&p->lock, NULL);
    p->pid = getpid(), p->forking = 0, p->forks++;
}
/* No lock is held across fork, since that could deadlock with the runtime's own. */
static inline void jitlog_before_fork_(void) { __atomic_add_fetch(&jitlog_self_()->forking, 1, __ATOMIC_RELAXED); }
static inline void jitlog_in_parent_(void) { __atomic_sub_fetch(&jitlog_self_()->forking, 1, __ATOMIC_RELAXED); }
static inline void jitlog_in_child_(void) { jitlog_reset_(jitlog_self_()); }
static inline void jitlog_init_(void) {
    jitlog_reset_(jitlog_self_());
    pthread_atfork(jitlog_before_fork_, jitlog_in_parent_, jitlog_in_child_);
}

/* Takes the lock, and returns the thread's cancel state for jitlog_unlock_. */
static inline int jitlog_lock_(jitlog_process_ *p) {
    int cancel;
    /* The runtime's own fork handler may log code before ours has run. */
    if (__atomic_load_n(&p->forking, __ATOMIC_RELAXED) && getpid() != p->pid) jitlog_reset_(p);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
    pthread_mutex_lock(&p->lock);
    return cancel;
}
static inline void jitlog_unlock_(jitlog_process_ *p, int cancel) {
    pthread_mutex_unlock(&p->lock);
    pthread_setcancelstate(cancel, &cancel);
}

/* ---- Records ---- */

static inline uint64_t jitlog_addr_(const jitlog_func *f) { return f->addr ? f->addr : (uintptr_t)f->code; }
static inline size_t jitlog_name_size_(const jitlog_func *f) { return f->name_size ? f->name_size : strlen(f->name); }
static inline int jitlog_is_set_(const char *s) { return s && *s; }

static inline const char *jitlog_call_file_(const jitlog_func *f, const jitlog_inline *in) {
    return jitlog_is_set_(in->call_file) ? in->call_file : f->file ? f->file : "";
}

enum { JITLOG_DETAILS_ = 1, JITLOG_MOVED_, JITLOG_UNLOAD_, JITLOG_NOTE_ = 56 };

/* Returns a bound on the size of a function's note, or 0 if an inlined call is invalid. */
static inline uint64_t jitlog_measure_note_(const jitlog_func *f) {
    uint64_t size = JITLOG_NOTE_ + (uint64_t)(f->tier ? strlen(f->tier) : 0);
    size_t i;
    if (f->inlined_count && !f->inlined) return 0;
    for (i = 0; i < f->inlined_count; i++) {
        const jitlog_inline *in = &f->inlined[i];
        if (!jitlog_is_set_(in->name) || in->start > in->end || in->end > f->size || in->call_line < 0) return 0;
        size += 14 + (uint64_t)strlen(in->name) + strlen(jitlog_call_file_(f, in));
    }
    return size;
}

/* Returns a bound on the size of a function's records, or 0 if it is invalid. */
static inline uint64_t jitlog_measure_(const jitlog_func *f) {
    size_t i, longest = f->file ? strlen(f->file) : 0, previous = 0, name = f->name ? jitlog_name_size_(f) : 0;
    uint64_t size = jitlog_measure_note_(f);
    if (!size || !name || !f->code || !f->size || (f->line_count && !f->lines)) return 0;
    if (name > JITLOG_MAX_RECORD_ || f->size > JITLOG_MAX_RECORD_ || f->unwind_size > JITLOG_MAX_RECORD_) return 0;
    if (f->unwind_size && (!f->unwind || f->unwind_size <= JITLOG_TABLE_HEADER_ ||
                           ((const char *)f->unwind)[f->unwind_size - JITLOG_TABLE_HEADER_] != 1)) return 0;
    for (i = 0; i < f->line_count; previous = f->lines[i++].offset) {
        const jitlog_line *l = &f->lines[i];
        if (l->offset < previous || l->line < 0) return 0;
        if (l->file && strlen(l->file) > longest) longest = strlen(l->file);
    }
    size += 149 + ((uint64_t)f->line_count + 2) * (17 + longest) + name + f->size + f->unwind_size;
    return previous > f->size || size > JITLOG_MAX_RECORD_ ? 0 : size;
}

/* Copies text, with spaces for line breaks and NULs, and then the byte that ends it. */
static inline char *jitlog_text_(char *p, const char *text, size_t size, char end) {
    const uint64_t ones = UINT64_MAX / 255;
    uint64_t x, suspect = size < 8;
    size_t i, at;
    for (i = 0; size >= 8 && i < size; i += 8) { /* eight bytes at a time, while none is '\r' or less */
        at = i < size - 8 ? i : size - 8;
        memcpy(&x, text + at, 8), memcpy(p + at, &x, 8);
        suspect |= (x - ones * ('\r' + 1)) & ~x & ones * 0x80;
    }
    for (i = 0; suspect && i < size; i++) p[i] = text[i] == 0 || text[i] == '\n' || text[i] == '\r' ? ' ' : text[i];
    p[size] = end;
    return p + size + 1;
}

/* Copies an earlier entry's file name without a call. It may write 15 bytes too many, where the next field goes. */
static inline char *jitlog_repeat_(char *p, const char *name, size_t size) {
    size_t i;
    for (i = 0; i <= size; i += 16) memmove(p + i, name + i, 16);
    return p + size + 1;
}

static inline char *jitlog_hex_(char *p, uint64_t v) {
    int shift = 60;
    while (shift > 0 && !(v >> shift)) shift -= 4;
    for (; shift >= 0; shift -= 4) *p++ = "0123456789abcdef"[v >> shift & 15];
    return *p = ' ', p + 1;
}

/* Fills in the first 16 bytes of a record. */
static inline char *jitlog_finish_(const jitlog *log, uint32_t type, char *start, char *end) {
    jitlog_u64_(jitlog_u32s_(start, type, (uint32_t)(end - start)), log->time);
    return end;
}

/* Starts a load or move. The process stands for the thread too: no reader needs more, and asking is a system call. */
static inline char *jitlog_begin_(const jitlog *log, char *start, const jitlog_func *f) {
    return jitlog_u64_(jitlog_u32s_(start + 16, (uint32_t)log->process->pid, (uint32_t)log->process->pid), jitlog_addr_(f));
}

static inline char *jitlog_lines_(const jitlog *log, char *start, const jitlog_func *f) {
    /* Entries are added at both ends: a table that starts late looks like one with
     * 0x40 added to its addresses, and perf gives no line to code after the last entry. */
    const jitlog_line *l = f->lines, *last = l + f->line_count - 1;
    const char *own = f->file ? f->file : "", *previous = NULL, *file;
    size_t size = 0, early = l->offset > 0, late = last->offset < f->size;
    uint64_t addr = jitlog_addr_(f);
    char *p = jitlog_u64_(jitlog_u64_(start + 16, addr), early + f->line_count + late), *name = NULL;
    for (; l <= last; l += !early, early = 0) {
        p = jitlog_u32s_(jitlog_u64_(p, early ? addr : addr + l->offset), early ? 0 : (uint32_t)l->line, 0);
        file = jitlog_is_set_(l->file) ? l->file : own;
        if (file == previous) p = jitlog_repeat_(p, name, size);
        else previous = file, name = p, size = strlen(file), p = jitlog_text_(p, file, size, 0);
    }
    if (late) p = jitlog_repeat_(jitlog_u32s_(jitlog_u64_(p, addr + f->size), (uint32_t)last->line, 0), name, size);
    return jitlog_finish_(log, 2, start, p);
}

/* A note says what the format has no field for. It is a line table without entries, with more bytes
 * after it: other readers skip that in silence, where perf would warn of each unknown record. */
static inline char *jitlog_note_(char *start, uint32_t kind, const jitlog_func *f) {
    return jitlog_u32s_(jitlog_u64_(jitlog_u64_(start + 16, jitlog_addr_(f)), 0), 0x4A4C4F47, kind);
}

static inline char *jitlog_numbers_(const jitlog *log, char *start, uint32_t kind, const jitlog_func *f, uint64_t a, uint64_t b) {
    return jitlog_finish_(log, 2, start, jitlog_u64_(jitlog_u64_(jitlog_note_(start, kind, f), a), b));
}

static inline char *jitlog_string_(char *p, const char *s) { return jitlog_text_(p, s, strlen(s), 0); }

static inline char *jitlog_details_(const jitlog *log, char *start, const jitlog_func *f) {
    uint32_t i, count = (uint32_t)f->inlined_count;
    char *p;
    if (!count && !jitlog_is_set_(f->tier)) return start;
    p = jitlog_put_(jitlog_string_(jitlog_note_(start, JITLOG_DETAILS_, f), f->tier ? f->tier : ""), &count, 4);
    for (i = 0; i < count; i++) {
        const jitlog_inline *in = &f->inlined[i];
        uint32_t line = (uint32_t)in->call_line;
        p = jitlog_put_(jitlog_u32s_(p, (uint32_t)in->start, (uint32_t)in->end), &line, 4);
        p = jitlog_string_(jitlog_string_(p, in->name), jitlog_call_file_(f, in));
    }
    return jitlog_finish_(log, 2, start, p);
}

/* Encodes a function. Its tables come first, since readers give them to the next load. */
static inline char *jitlog_encode_(const jitlog *log, char *start, const jitlog_func *f, uint64_t index) {
    size_t table = f->unwind_size ? f->unwind_size : (size_t)JITLOG_TABLE_HEADER_;
    /* perf lays the table over what follows the code, and would hide a function there. */
    size_t mapped = f->room >= (0 - f->size) % 8 + table ? f->unwind_size : 0;
    char *p;
    if (f->line_count) start = jitlog_lines_(log, start, f);
    p = jitlog_u64_(jitlog_u64_(jitlog_u64_(start + 16, table), JITLOG_TABLE_HEADER_), mapped);
    start = jitlog_finish_(log, 4, start, jitlog_put_(p, f->unwind_size ? f->unwind : JITLOG_NO_TABLE_, table));
    p = jitlog_u64_(jitlog_u64_(jitlog_u64_(jitlog_begin_(log, start, f), jitlog_addr_(f)), f->size), index);
    return jitlog_finish_(log, 0, start, jitlog_put_(jitlog_text_(p, f->name, jitlog_name_size_(f), 0), f->code, f->size));
}

static inline int jitlog_to_dump_(jitlog *log, jitlog_func *f, size_t count, int moved) {
    uint64_t pid = (uint64_t)log->process->pid;
    char *p = log->buf;
    size_t i;
    int err, known = moved && f->loaded_.pid == pid && f->loaded_.opened == log->opened && f->loaded_.size == f->size;
    log->time = jitlog_clock_(JITLOG_MONOTONIC_);
    moved = known && !f->unwind_size; /* perf loses the table in a move */
    if (moved) {
        p = jitlog_u64_(jitlog_u64_(jitlog_begin_(log, p, f), f->loaded_.addr), jitlog_addr_(f));
        p = jitlog_finish_(log, 1, log->buf, jitlog_u64_(jitlog_u64_(p, f->size), f->loaded_.index));
    }
    for (i = 0; i < count && !moved; i++) {
        if (known && f->loaded_.table == f->unwind_size) p = jitlog_numbers_(log, p, JITLOG_MOVED_, f, f->loaded_.addr, f->loaded_.index);
        else p = jitlog_details_(log, p, &f[i]);
        p = jitlog_encode_(log, p, &f[i], log->last_index + 1 + i);
    }
    err = jitlog_write_(&log->dump, log->buf, (size_t)(p - log->buf));
    for (i = 0; i < count && !err; i++) {
        if (!moved) f[i].loaded_.index = ++log->last_index, f[i].loaded_.table = f[i].unwind_size;
        f[i].loaded_.pid = pid, f[i].loaded_.opened = log->opened;
        f[i].loaded_.addr = jitlog_addr_(&f[i]), f[i].loaded_.size = f[i].size;
    }
    return err;
}

static inline int jitlog_to_map_(jitlog *log, const jitlog_func *f, size_t count) {
    char *p = log->buf;
    for (; count > 0; count--, f++) {
        char *name = jitlog_hex_(jitlog_hex_(p, jitlog_addr_(f)), f->size);
        p = jitlog_text_(name, f->name, jitlog_name_size_(f), '\n') - 1;
        while (p - name < 3) *p++ = ' '; /* perf drops a shorter name. */
        *p++ = '\n';
    }
    return jitlog_write_(&log->map, log->buf, (size_t)(p - log->buf));
}

static inline int jitlog_log_(jitlog *log, jitlog_func *funcs, size_t count, int moved) {
    uint64_t size, total = 0;
    size_t i;
    int cancel, err = 0, map_err = 0;
    for (i = 0; i < count; i++, total += size)
        if (!funcs || !(size = jitlog_measure_(&funcs[i]))) return EINVAL;
    if (total == 0 || total > 1u << 30) return total ? E2BIG : 0; /* Linux cuts a write short under 2 GiB */
    cancel = jitlog_lock_(log->process);
    if (log->forks != log->process->forks) err = jitlog_start_(log);
    if (!err && total > log->capacity) {
        free(log->buf);
        log->buf = (char *)malloc((size_t)total * 2), log->capacity = log->buf ? (size_t)total * 2 : 0;
        if (!log->buf) err = ENOMEM;
    }
    if (!err && log->mode != JITLOG_DUMP) map_err = jitlog_to_map_(log, funcs, count);
    if (!err && log->mode != JITLOG_MAP) err = jitlog_to_dump_(log, funcs, count, moved);
    jitlog_unlock_(log->process, cancel);
    return err ? err : map_err;
}

/* ---- The calls ---- */

/* The caller of a set-id program must not make it write files. */
static inline const char *jitlog_getenv_(const char *name) { return getauxval(AT_SECURE) ? NULL : getenv(name); }

static inline jitlog_mode jitlog_env_mode_(const char *variable) {
    const char *v = jitlog_getenv_(jitlog_is_set_(variable) ? variable : "JITLOG");
    if (!jitlog_is_set_(v) || !strcmp(v, "0") || !strcasecmp(v, "off")) return JITLOG_OFF;
    if (!strcmp(v, "1") || !strcasecmp(v, "dump")) return JITLOG_DUMP;
    return !strcasecmp(v, "map") ? JITLOG_MAP : !strcasecmp(v, "both") ? JITLOG_BOTH : JITLOG_FROM_ENV;
}

static inline int jitlog_open(jitlog **out, const jitlog_options *options) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    jitlog_mode mode = options && options->mode ? options->mode : jitlog_env_mode_(options ? options->env : NULL);
    const char *dir = options && jitlog_is_set_(options->dir) ? options->dir : jitlog_getenv_("JITDUMPDIR");
    jitlog *log;
    int cancel, err = 0;
    *out = NULL;
    if (mode <= JITLOG_OFF || mode > JITLOG_BOTH) return mode == JITLOG_OFF ? 0 : EINVAL;
    if (!(log = (jitlog *)calloc(1, sizeof *log))) return ENOMEM;
    pthread_once(&once, jitlog_init_);
    log->process = jitlog_self_(), log->mode = mode, log->dump.fd = log->map.fd = -1;
    log->asked = !options || (!options->mode && (!jitlog_is_set_(options->env) || !strcmp(options->env, "JITLOG")));
    if (!jitlog_is_set_(dir) || mode == JITLOG_MAP) dir = "/tmp";
    /* A child may have changed its directory by the time that it needs this one. */
    if (*dir != '/') err = getcwd(log->dir, sizeof log->dir - 1) ? (strcat(log->dir, "/"), 0) : errno;
    if (!err && strlen(log->dir) + strlen(dir) >= sizeof log->dir) err = ENAMETOOLONG;
    cancel = jitlog_lock_(log->process);
    if (!err) strcat(log->dir, dir), err = jitlog_start_(log);
    jitlog_unlock_(log->process, cancel);
    return err ? (jitlog_close(log), err) : (*out = log, 0);
}

static inline int jitlog_load(jitlog *log, jitlog_func *func) { return log ? jitlog_log_(log, func, 1, 0) : 0; }
static inline int jitlog_load_all(jitlog *log, jitlog_func *funcs, size_t count) { return log ? jitlog_log_(log, funcs, count, 0) : 0; }
static inline int jitlog_move(jitlog *log, jitlog_func *func) { return log ? jitlog_log_(log, func, 1, 1) : 0; }

static inline int jitlog_unload(jitlog *log, jitlog_func *func) {
    char note[JITLOG_NOTE_];
    int cancel, err = 0;
    if (!log) return 0;
    if (!func || !jitlog_addr_(func) || !func->size) return EINVAL;
    if (log->mode == JITLOG_MAP) return 0;
    cancel = jitlog_lock_(log->process);
    if (log->forks != log->process->forks) err = jitlog_start_(log);
    log->time = jitlog_clock_(JITLOG_MONOTONIC_);
    jitlog_numbers_(log, note, JITLOG_UNLOAD_, func, func->size, (uint64_t)log->process->pid);
    if (!err) err = jitlog_write_(&log->dump, note, sizeof note);
    if (!err) func->loaded_.size = 0;
    jitlog_unlock_(log->process, cancel);
    return err;
}

/* No CLOSE record: it would declare the code of other engines gone too. */
static inline int jitlog_close(jitlog *log) {
    int err, map_err;
    if (!log) return 0;
    err = jitlog_close_file_(&log->dump), map_err = jitlog_close_file_(&log->map);
    if (log->forks == log->process->forks) free(log->buf);
    free(log);
    return err ? err : map_err;
}

#endif /* __linux__ */
#endif /* JITLOG_H */
