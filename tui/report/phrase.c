#include "ward/report/phrase.h"

#include "ward/core/text.h"
#include "ward/core/times.h"
#include "ward/report/entry/entry_page.h"

void phrase_text(GString *out, const char *before, const char *text)
{
    if (!text)
        return;
    g_string_append(out, before);
    text_append_escaped(out, text, -1, TEXT_ONE_LINE);
}

void phrase_id(GString *out, const char *before, Id id)
{
    if (id != NONE)
        g_string_append_printf(out, "%s%" G_GINT64_FORMAT, before, id);
}

void phrase_count(GString *out, const char *before, int64_t count)
{
    g_autofree char *text = count == NONE ? NULL : text_count(count);
    phrase_text(out, before, text);
}

void phrase_age(GString *out, const char *before, Duration age)
{
    g_autofree char *text = age == NONE ? NULL : times_format_age(MAX(age, 0));
    phrase_text(out, before, text);
}

void phrase_time(GString *out, const char *before, Instant at, const CellContext *cells)
{
    g_autofree char *text = at == NONE ? NULL : times_format_full(at, cells->zone);
    phrase_text(out, before, text);
}

void phrase_end(GString *out, Rows *lines, Tone tone, const char *label)
{
    if (out->len > 0)
        lines_add(lines, tone, "%-*s%s", ENTRY_LABEL_WIDTH, label,
                  out->str + (g_str_has_prefix(out->str, ", ") ? 2 : 0));
    g_string_truncate(out, 0);
}
