#include "alarm.h"

static gboolean ring(GSource *source, GSourceFunc callback, gpointer data)
{
    g_source_set_ready_time(source, -1);
    return callback(data);
}

GSource *alarm_new(GSourceFunc callback, gpointer data)
{
    static GSourceFuncs functions = {.dispatch = ring};
    GSource *source = g_source_new(&functions, sizeof(GSource));
    g_source_set_callback(source, callback, data, NULL);
    g_source_attach(source, NULL);
    return source;
}
