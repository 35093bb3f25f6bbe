#include "ward/core/letter/dialect_context.h"

#include "dialect_table.h"
#include "ward/core/letter/failure.h"
#include "ward/core/span.h"
#include "ward/core/text.h"

#include <jansson.h>

static void add_member(json_t *context, const char *name, const Record *record, const char *header)
{
    const Header *found = header ? record_last_header(record, header) : NULL;
    const Span bytes = span_of_bytes(found ? found->value : NULL);
    if (!bytes.size)
        return;
    g_autofree char *text = text_clean(bytes.data, (gssize)bytes.size, FAILURE_NAME_MAX);
    json_object_set_new(context, name, json_string(text));
}

char *dialect_context(const Record *record, const char *dialect)
{
    const Dialect *known = dialect_table;
    while (known->name && !((known->handler_header || known->id_header || known->flaw) &&
                            g_str_equal(known->name, dialect)))
        known++;
    const char *flaw = known->flaw ? known->flaw(record) : NULL;
    if (!flaw && !known->handler_header && !known->id_header)
        return NULL;
    json_t *context = json_object();
    if (flaw)
        json_object_set_new(context, "dead_letter", json_string(flaw));
    add_member(context, "handler", record, known->handler_header);
    add_member(context, "message_id", record, known->id_header);
    char *text = json_object_size(context) ? json_dumps(context, JSON_COMPACT) : NULL;
    json_decref(context);
    return text;
}
