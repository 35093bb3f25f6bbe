#include "ward/core/cause/errorless.h"

#include "ward/core/payload/json_scan.h"
#include "ward/core/span.h"

enum { KIND_MAX = 100 };

/* Where frameworks name a message's class or task, the most telling first. */
static const char *const kind_headers[] = {
    "task", "__TypeId__", "JavaType", "NServiceBus.EnclosedMessageTypes", "type",
};

static char *kind_in_header(const Record *record, const char *name, const Mask *mask)
{
    const Header *header = record_last_header(record, name);
    g_autoptr(GBytes) shown = header ? mask_header(mask, name, header->value) : NULL;
    return span_to_text(span_of_bytes(shown), KIND_MAX);
}

static char *kind_in_payload(const Record *record, const char *path, const Mask *mask)
{
    g_autoptr(GBytes) shown = mask_bytes(mask, record->value);
    const Span json = span_of_bytes(shown);
    JsonToken token;
    if (!json.size || !json_scan_find(json.data, json.size, path, &token) ||
        token.kind < TOKEN_STRING || token.kind == TOKEN_NULL)
        return NULL;
    if (token.kind != TOKEN_STRING)
        return span_to_text((Span){token.start, token.length}, KIND_MAX);
    g_autoptr(GString) text = json_scan_unescape(token);
    return span_to_text((Span){text->str, text->len}, KIND_MAX);
}

/* The rules have checked that a place starts with "header:" or "json:". */
static char *kind_of(const Record *record, const char *place, const Mask *mask)
{
    char *kind = NULL;
    if (place) {
        const char *name = strchr(place, ':') + 1;
        kind = g_ascii_tolower(*place) == 'h' ? kind_in_header(record, name, mask)
                                              : kind_in_payload(record, name, mask);
    }
    for (size_t i = 0; !kind && i < G_N_ELEMENTS(kind_headers); i++)
        kind = kind_in_header(record, kind_headers[i], mask);
    return kind;
}

char *errorless_describe(const Failure *failure, const Record *record, const Rules *rules)
{
    if (failure->root_exception || failure->root_message || failure->frame)
        return NULL;
    const char *place = rules_route(rules, failure->route).kind;
    if (!failure->death && !place)
        return NULL;
    GString *text = g_string_new(ERRORLESS_TEXT);
    if (failure->death)
        g_string_append_printf(text, " (%s)", failure->death);
    g_autofree char *kind = kind_of(record, place, rules->mask);
    if (kind)
        g_string_append_printf(text, ": %s", kind);
    return g_string_free(text, FALSE);
}
