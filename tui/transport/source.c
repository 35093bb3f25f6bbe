#include "ward/transport/source.h"

void source_event_clear(SourceEvent *event)
{
    g_clear_pointer(&event->record, record_free);
    g_clear_pointer(&event->problem, g_free);
}

void source_free(Source *source)
{
    if (source)
        source->ops->free(source);
}
