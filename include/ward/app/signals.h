/* Turning a request to stop into a cancellation, whatever the main thread is waiting for. */
#pragma once

#include <gio/gio.h>
#include <stdbool.h>

/* Once for the process. SIGINT, SIGTERM and SIGHUP cancel the result, which is never freed; a
 * second SIGINT ends the process at once. */
GCancellable *signals_watch(void);

/* From now on the end of standard input cancels it too. */
void signals_watch_input(void);
