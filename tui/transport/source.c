/* What logs, queues and their surveys share. */
#include "ward/core/letter/admission.h"
#include "ward/core/text.h"
#include "ward/transport/transport.h"

SHAPE_DEFINE(surveyed_shape, Surveyed, FIELD(Surveyed, name, TEXT),
             FIELD(Surveyed, partitions, INT), FIELD(Surveyed, records, INT),
             FIELD(Surveyed, retention, DURATION), FIELD(Surveyed, hospitals, TEXTS),
             FIELD(Surveyed, problem, TEXT), FIELD(Surveyed, warning, TEXT),
             FIELD(Surveyed, described, BOOL), FIELD(Surveyed, left_out, BOOL));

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

void taken_clear(Taken *taken)
{
    g_clear_pointer(&taken->record, record_free);
    g_clear_pointer(&taken->report, report_free);
    char **texts[] = {&taken->origin,  &taken->receipt, &taken->work, &taken->reference,
                      &taken->context, &taken->handle,  &taken->why};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_clear_pointer(texts[i], g_free);
}

bool survey_matches(const char *const *wanted, const char *name)
{
    for (; *wanted; wanted++) {
        if (**wanted == '^' ? g_regex_match_simple(*wanted, name, G_REGEX_RAW, 0)
                            : g_str_equal(*wanted, name))
            return true;
    }
    return false;
}

char *survey_size(const Surveyed *surveyed)
{
    if (surveyed->records == NONE)
        return g_strdup("an unknown number of messages");
    if (surveyed->partitions == NONE)
        return text_plural(surveyed->records, "message", "messages");
    g_autofree char *records = text_plural(surveyed->records, "record", "records");
    g_autofree char *partitions = text_plural(surveyed->partitions, "partition", "partitions");
    return g_strdup_printf("%s in %s", records, partitions);
}

void examiner_find(Examiner *examiner, Health health, const char *check, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    examiner->hear(examiner, health, check, text);
}
