#include "ward/worker/fault.h"

#include <glib.h>
#include <signal.h>

void fault_point(const char *step)
{
    static gint passes;
    const char *fault = g_getenv("WARD_FAULT");
    if (!fault)
        return;
    g_auto(GStrv) parts = g_strsplit(fault, ":", 3);
    if (g_strv_length(parts) < 2 || !g_str_equal(parts[0], step))
        return;
    const gint64 wanted = parts[2] ? g_ascii_strtoll(parts[2], NULL, 10) : 1;
    /* raise(), so that this thread stops here and not a few instructions on. */
    if (g_atomic_int_add(&passes, 1) + 1 == wanted)
        raise(g_str_equal(parts[1], "stop") ? SIGSTOP : SIGKILL);
}
