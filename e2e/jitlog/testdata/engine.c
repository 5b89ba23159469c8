/* A second engine: a source file with its own copy of the library. */
#include "jitlog.h"

int engine_open(jitlog **log, const jitlog_options *options) { return jitlog_open(log, options); }
