/* Opens a dump and stays a moment. argv[1] is "code" to choose that itself, or else it obeys $JITLOG. */
#define _DEFAULT_SOURCE
#include "jitlog.h"

#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
  jitlog_options options;
  jitlog *log;
  memset(&options, 0, sizeof options);
  options.mode = argc > 1 && !strcmp(argv[1], "code") ? JITLOG_DUMP : JITLOG_FROM_ENV;
  if (jitlog_open(&log, &options) || !log) return 1;
  usleep(500000);
  return jitlog_close(log);
}
