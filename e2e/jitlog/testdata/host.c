/* A host that does what daemons do. It exits with the number of the first step that went wrong. */
#include "jitlog.h"

#include <sys/socket.h>

int main(void) {
    static const char code[] = {0};
    jitlog_options options = {JITLOG_DUMP, NULL, "."};
    struct rlimit limit, lowered;
    jitlog_func f = {0};
    jitlog *log;
    int fd, pair[2];
    char byte;
    f.name = "f", f.code = code, f.size = sizeof code;
    for (fd = 3; fd < 64; fd++) close(fd);
    if (jitlog_open(&log, &options) || jitlog_load(log, &f) || getrlimit(RLIMIT_FSIZE, &limit)) return 1;
    lowered = limit, lowered.rlim_cur = 8;
    if (setrlimit(RLIMIT_FSIZE, &lowered) || jitlog_load(log, &f) != EFBIG) return 2;
    if (setrlimit(RLIMIT_FSIZE, &limit) || jitlog_load(log, &f)) return 3;
    for (fd = 3; fd < 64; fd++) close(fd);
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) || jitlog_load(log, &f) != EBADF || jitlog_close(log)) return 4;
    return write(pair[0], "x", 1) == 1 && read(pair[1], &byte, 1) == 1 && byte == 'x' ? 0 : 5;
}
