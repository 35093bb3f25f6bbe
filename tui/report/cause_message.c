#include "ward/report/cause_message.h"

#include "ward/core/text.h"

#include <inttypes.h>

enum { MOST_WIDTH = 300 };

static void append_cause(GString *message, const CauseRow *cause, const Mask *mask)
{
    g_autofree char *entries = text_plural(cause->backlog, "entry", "entries");
    g_autofree char *line = g_strdup_printf(
        "cause %" PRId64 ": %s%s%s; owner %s; %s: %s", cause->id, entries, cause->stake ? ", " : "",
        cause->stake ? cause->stake : "", cause->owner ? cause->owner : "none",
        reason_names[cause->reason], cause->title);
    g_autofree char *masked = mask_text(mask, line);
    g_autofree char *escaped = text_escape(masked, -1, TEXT_ONE_LINE);
    g_autofree char *cut = text_cut(escaped, MOST_WIDTH, "...");
    g_string_append_printf(message, "%s\n", cut);
}

char *cause_message(const Rows *causes, const char *filter, const Mask *mask)
{
    GString *message = g_string_new(NULL);
    for (guint i = 0; i < MIN(causes->len, CAUSE_MESSAGE_MOST); i++)
        append_cause(message, cause_row_at(causes, i), mask);
    if (causes->len > CAUSE_MESSAGE_MOST)
        g_string_append(message, "and more causes\n");
    g_autofree char *escaped = text_escape(filter, -1, TEXT_ONE_LINE);
    g_autofree char *quoted = g_shell_quote(escaped);
    g_string_append_printf(message, "To see the entries: ward list %s", quoted);
    return g_string_free(message, false);
}
