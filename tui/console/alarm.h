/* A callback on the main thread at a time that can be moved. */
#pragma once

#include <glib.h>

/* Set it, from any thread, with g_source_set_ready_time(). It rings once for each setting. The
 * caller destroys and unrefs it. */
GSource *alarm_new(GSourceFunc callback, gpointer data);
