/* Calls jitlog.h as its standard input tells it to, as driver/main.go does for Go, and can also fork. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <sys/wait.h>

#include "jitlog.h"

int engine_open(jitlog **log, const jitlog_options *options);

static jitlog *logs[8];
static jitlog_func funcs[1024];
static jitlog_line lines[1024][16];
static jitlog_inline inlined[1024][4];
static jitlog_step steps[64];
static size_t step_count;
static char value[8192];
static int stop, log_in_fork_handler;

static long long number(void) { return atoll(strtok(NULL, " \n")); }

static char *text(size_t *size) {
    const char *hex = strtok(NULL, " \n") + 1;
    size_t i, n = strlen(hex) / 2;
    char *s = (char *)calloc(n + 1, 1);
    for (i = 0; i < n; i++) {
        char pair[3] = {hex[2 * i], hex[2 * i + 1], 0};
        s[i] = (char)strtol(pair, NULL, 16);
    }
    if (size) *size = n;
    return s;
}

typedef struct { pthread_t id; jitlog *log; uintptr_t base; long long count; int err; } worker;

static void *work(void *arg) {
    worker *w = (worker *)arg;
    long long i;
    for (i = 0; i < w->count && !w->err && !__atomic_load_n(&stop, __ATOMIC_RELAXED); i++) {
        jitlog_func f = funcs[0];
        f.addr = w->base + ((uintptr_t)i << 12);
        w->err = jitlog_load(w->log, &f);
        f.addr += 0x800;
        if (!w->err) w->err = jitlog_move(w->log, &f);
    }
    return NULL;
}

/* Each thread loads and moves copies of a function. Meanwhile, each of some children loads one. */
static int storm(int forks) {
    worker workers[16];
    long long slots = number(), threads = number(), count = number(), t;
    int err = 0, status, child;
    for (t = 0; t < threads; t++) {
        worker *w = &workers[t];
        w->log = logs[t % slots], w->base = (uintptr_t)(t + 1) << 32, w->count = count, w->err = 0;
        pthread_create(&w->id, NULL, work, w);
    }
    for (child = 0; child < forks; child++) {
        if (fork() == 0) _exit(jitlog_load(logs[0], &funcs[1]) || jitlog_close(logs[0]));
        if (wait(&status) < 0 || status) err = ECHILD;
    }
    __atomic_store_n(&stop, forks, __ATOMIC_RELAXED);
    for (t = 0; t < threads; t++) pthread_join(workers[t].id, NULL), err = err ? err : workers[t].err;
    return err;
}

static int table(jitlog_func *f) {
    jitlog_frame frame;
    unsigned char *bytes;
    size_t i, size = 0;
    int err;
    frame.arch = (jitlog_arch)number(), frame.pointer = (int)number(), frame.size = (int)number();
    frame.steps = steps, frame.step_count = step_count, step_count = 0;
    err = jitlog_build_table(&frame, f->code, f->size, NULL, &size);
    if (err != ERANGE) return err ? err : EPROTO;
    f->unwind = bytes = (unsigned char *)malloc(size), f->unwind_size = size;
    err = jitlog_build_table(&frame, f->code, f->size, bytes, &f->unwind_size);
    for (i = 0; i < size; i++) sprintf(value + 2 * i, "%02x", bytes[i]);
    return err;
}

static int obey(const char *command) {
#define IS(name) !strcmp(command, name)
    long long n;
    jitlog_func *f;
    if (IS("storm") || IS("forkstorm")) return storm(IS("storm") ? 0 : 20);
    if (IS("pid")) return sprintf(value, "%d", getpid()), 0;
    if (IS("mark")) return mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, open(text(NULL), O_RDONLY), 0) == MAP_FAILED;
    if (IS("chdir")) return chdir(text(NULL)) ? errno : 0;
    if (IS("exit")) _exit(0);
    if (IS("exec")) {
        const char *path = text(NULL);
        return puts("ok"), fflush(stdout), execl(path, path, (char *)NULL), errno;
    }
    n = number();
    if (IS("open")) {
        jitlog_options o;
        int err;
        o.mode = (jitlog_mode)number(), o.dir = text(NULL), o.env = text(NULL);
        err = n % 2 ? engine_open(&logs[n], &o) : jitlog_open(&logs[n], &o);
        return strcpy(value, logs[n] ? "true" : "false"), err;
    } else if (IS("func")) {
        f = (jitlog_func *)memset(&funcs[n], 0, sizeof *f);
        f->name = text(&f->name_size), f->addr = (uintptr_t)number(), f->code = text(&f->size);
        if (strlen(f->name) == f->name_size) f->name_size = 0;
        f->file = text(NULL), f->room = (size_t)number(), f->lines = lines[n];
    } else if (IS("line")) {
        jitlog_line *l = &lines[n][funcs[n].line_count++];
        l->offset = (size_t)number(), l->line = (int)number(), l->file = text(NULL);
    } else if (IS("tier")) {
        funcs[n].tier = text(NULL);
    } else if (IS("inline")) {
        jitlog_inline *in = &inlined[n][funcs[n].inlined_count++];
        funcs[n].inlined = inlined[n];
        in->name = text(NULL), in->start = (size_t)number(), in->end = (size_t)number();
        in->call_line = (int)number(), in->call_file = text(NULL);
    } else if (IS("unload")) {
        return jitlog_unload(logs[n], &funcs[number()]);
    } else if (IS("step")) {
        jitlog_step *s = &steps[step_count++];
        s->end = (size_t)n, s->op = (jitlog_op)number(), s->reg = (int)number(), s->n = (int)number();
    } else if (IS("table")) {
        return table(&funcs[n]);
    } else if (IS("load")) {
        return jitlog_load(logs[n], &funcs[number()]);
    } else if (IS("loadall")) {
        return jitlog_load_all(logs[n], funcs, (size_t)number());
    } else if (IS("move")) {
        f = &funcs[number()], f->addr = (uintptr_t)number();
        return jitlog_move(logs[n], f);
    } else if (IS("close")) {
        return jitlog_close(logs[n]);
    } else if (IS("limit")) {
        struct rlimit limit = {(rlim_t)n, (rlim_t)n};
        return setrlimit(RLIMIT_FSIZE, &limit) ? errno : 0;
    } else if (IS("fork")) { /* the child obeys until "exit", which the parent answers */
        int status = 0;
        log_in_fork_handler = (int)n;
        return fork() && (wait(&status) < 0 || status) ? ECHILD : 0;
    } else if (IS("reopen")) { /* as a daemon does: descriptors from 3 to n become one of its own files */
        int fd = open(text(NULL), O_WRONLY | O_CREAT, 0600);
        while (n >= 3 && dup2(fd, (int)n) >= 0) n--;
    } else {
        abort();
    }
    return 0;
}

static void in_child(void) {
    if (log_in_fork_handler) jitlog_load(logs[0], &funcs[1]);
}

int main(void) {
    static char line[1 << 20];
    pthread_atfork(NULL, NULL, in_child); /* it runs before the library's */
    while (fgets(line, sizeof line, stdin)) {
        int err = (value[0] = 0, obey(strtok(line, " \n")));
        printf("%s %s\n", err ? "error" : "ok", err ? strerror(err) : value);
        fflush(stdout);
    }
    return 0;
}
