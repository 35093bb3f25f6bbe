#include "handoff_parts.h"
#include "ward/core/text.h"
#include "ward/report/phrase.h"

enum { LEAST_MESSAGE_LINES = 3, SPARE_ON_A_PAGE = 20, QUOTE_INDENT = 2 };

int64_t reported_number(const json_t *object, const char *field)
{
    const json_t *value = json_object_get(object, field);
    return json_is_integer(value) ? json_integer_value(value) : NONE;
}

const char *reported_text(const json_t *object, const char *field)
{
    return json_string_value(json_object_get(object, field));
}

Instant reported_time(const json_t *object, const char *field)
{
    const char *iso = reported_text(object, field);
    g_autoptr(GDateTime) time = iso ? g_date_time_new_from_iso8601(iso, NULL) : NULL;
    return time ? g_date_time_to_unix(time) * G_TIME_SPAN_SECOND : NONE;
}

static char *title_of(const Handoff *handoff)
{
    GString *out = g_string_new(handoff->id == NONE ? "Shift report" : "Handoff");
    phrase_id(out, " ", handoff->id);
    if (handoff->id != NONE) {
        phrase_text(out, " from ", handoff->giver);
        phrase_text(out, " to ", handoff->recipient ? handoff->recipient : "any operator");
    }
    phrase_text(out, " for ", handoff->scope);
    phrase_text(out, ", accepted by ", handoff->accepted_by);
    if (handoff->id != NONE && !handoff->accepted_by)
        g_string_append(out, ", not accepted");
    return g_string_free(out, false);
}

static int height_of(const char *text, int width)
{
    g_auto(GStrv) lines = text_wrap(text, width);
    return (int)g_strv_length(lines);
}

/* As much as fits in `height` lines, run together. */
static char *start_of(const char *message, int width, int height)
{
    static const char more[] = " ... (whole below)";
    g_autofree char *joined = g_strdelimit(g_strdup(message), "\n", ' ');
    g_auto(GStrv) lines = text_wrap(joined, width);
    GString *out = g_string_new(NULL);
    for (int i = 0; i < height && lines[i]; i++) {
        const bool is_last = i + 1 == height || !lines[i + 1];
        g_autofree char *line =
            text_cut(lines[i], is_last ? MAX(width - (int)strlen(more), 1) : width, NULL);
        g_string_append_printf(out, "%s%s", line, is_last ? more : "\n");
    }
    return g_string_free(out, false);
}

static char *describe_standing(const json_t *report)
{
    GString *out = g_string_new(NULL);
    for (State state = 0; state < STATE_RESOLVED; state++) {
        phrase_text(out, state ? ", " : "", state_names[state]);
        phrase_count(out, " ",
                     reported_number(json_object_get(report, "by_state"), state_names[state]));
    }
    const int64_t oldest = reported_number(report, "oldest_age_seconds");
    phrase_age(out, "; oldest ", oldest == NONE ? NONE : oldest * G_TIME_SPAN_SECOND);
    phrase_text(out, "\nat stake: ", reported_text(report, "stake"));
    return g_string_free(out, false);
}

static char *describe_record(const Handoff *handoff, const CellContext *cells)
{
    const json_t *head = json_object_get(handoff->report, "audit_head");
    GString *out = g_string_new(NULL);
    phrase_time(out, "From ", handoff->since, cells);
    phrase_time(out, " to ", handoff->until, cells);
    phrase_time(out, "; accepted on ", handoff->accepted_at, cells);
    g_string_append(out, "\nAudit chain: ");
    if (reported_number(head, "audit_id") == NONE)
        g_string_append(out, "no record is chained yet");
    phrase_id(out, "its head is record ", reported_number(head, "audit_id"));
    if (reported_number(head, "audit_id") != NONE)
        phrase_text(out, ", ", reported_text(head, "hash"));
    if (reported_number(head, "unchained") > 0)
        phrase_count(out, "; waiting to be chained: ", reported_number(head, "unchained"));
    return g_string_free(out, false);
}

Paper *handoff_paper(const Handoff *handoff, const CellContext *cells, const FirstScreen *screen)
{
    g_autofree char *title = title_of(handoff);
    g_autofree char *message =
        handoff->message ? g_strstrip(text_escape(handoff->message, -1, TEXT_MULTI_LINE)) : NULL;
    g_autofree char *start = NULL;
    g_autoptr(Brief) brief = brief_new(handoff, cells);
    int spare = SPARE_ON_A_PAGE;
    if (screen) {
        const int width = MAX(screen->width - QUOTE_INDENT, 2);
        spare =
            screen->height - height_of(title, MAX(screen->width, 2)) - brief_least_height(brief);
        const int most = MAX(spare, LEAST_MESSAGE_LINES);
        if (message && height_of(message, width) > most)
            start = start_of(message, width, most);
        spare -= message ? height_of(start ? start : message, width) : 0;
    }

    Paper *paper = paper_new(title);
    if (message)
        paper_add(paper, BLOCK_QUOTE, TONE_PLAIN, NULL, start ? start : message)->close = true;
    brief_write(brief, paper, spare);
    if (start)
        paper_add(paper, BLOCK_QUOTE, TONE_PLAIN, "The whole message", message);
    g_autofree char *standing = describe_standing(handoff->report);
    paper_add(paper, BLOCK_TEXT, TONE_PLAIN, "Backlog at the end", standing);
    handoff_add_tables(paper, handoff->report, cells->zone);
    g_autofree char *record = describe_record(handoff, cells);
    paper_add(paper, BLOCK_TEXT, TONE_QUIET, NULL, record);
    return paper;
}
