/* The first screen of a handoff. Each topic gets a line, and the topics share out the rest. */
#include "handoff_topics.h"
#include "ward/core/text.h"
#include "ward/report/phrase.h"

typedef struct {
    const Topic *topic;
    GPtrArray *rows; /* of json_t, borrowed from the report; never empty */
    guint lines;
} Share;

struct Brief {
    const Handoff *handoff;
    const CellContext *cells;
    GArray *shares; /* of Share */
    bool has_open;
};

/* A receiver is told what is open now, since some of it may have been dealt with. */
static const json_t *report_for(const Handoff *handoff, const Topic *topic)
{
    return topic->is_open && handoff->since_given ? handoff->since_given : handoff->report;
}

/* Of the whole backlog; NULL where no route has an amount. */
static const char *stake_of(const Handoff *handoff)
{
    return reported_text(handoff->since_given ? handoff->since_given : handoff->report, "stake");
}

Brief *brief_new(const Handoff *handoff, const CellContext *cells)
{
    Brief *brief = g_new(Brief, 1);
    *brief = (Brief){handoff, cells, g_array_new(false, false, sizeof(Share)), false};
    for (const Topic *topic = handoff_topics; topic->label; topic++) {
        const json_t *list = json_object_get(report_for(handoff, topic), topic->list);
        g_autoptr(GPtrArray) rows = g_ptr_array_new();
        for (size_t i = 0; i < json_array_size(list); i++) {
            json_t *row = json_array_get(list, i);
            /* Another team's work asks nothing of this reader, and one line counts it. */
            if (!json_object_get(row, "teams") && (!topic->takes || topic->takes(row, handoff)))
                g_ptr_array_add(rows, row);
        }
        if (rows->len == 0)
            continue;
        const Share share = {topic, g_steal_pointer(&rows), 1};
        g_array_append_val(brief->shares, share);
        brief->has_open |= topic->is_open;
    }
    return brief;
}

void brief_free(Brief *brief)
{
    for (guint i = 0; i < brief->shares->len; i++)
        g_ptr_array_unref(g_array_index(brief->shares, Share, i).rows);
    g_array_unref(brief->shares);
    g_free(brief);
}

int brief_least_height(const Brief *brief)
{
    enum { HEADINGS_AND_BACKLOG = 3 };
    return HEADINGS_AND_BACKLOG + (int)brief->shares->len + !brief->has_open +
           (brief->handoff->since_given != NULL) + (stake_of(brief->handoff) != NULL);
}

/* A line at a time to each in turn, so that forty causes cannot crowd out two approvals. */
static void share_out(Brief *brief, int spare)
{
    for (bool wanted = true; wanted;) {
        wanted = false;
        for (guint i = 0; i < brief->shares->len && spare > 0; i++) {
            Share *share = &g_array_index(brief->shares, Share, i);
            if (share->topic->name && share->lines < share->rows->len) {
                share->lines++;
                spare--;
                wanted = true;
            }
        }
    }
}

static void add_share(Block *block, const Share *share, const CellContext *cells)
{
    const Topic *topic = share->topic;
    for (guint i = 0; i < share->lines; i++) {
        const ReportRows rest = {(const json_t *const *)share->rows->pdata + i,
                                 share->rows->len - i};
        g_autoptr(GString) out = g_string_new(NULL);
        if (topic->name && (i + 1 < share->lines || rest.count == 1)) {
            topic->name(out, rest.at[0], cells);
        } else {
            g_string_append(out, i > 0 ? "also " : "");
            topic->sum(out, rest, cells);
        }
        block_add_point(block, topic->tone, topic->label, out->str)->terse = true;
    }
}

static void add_shares(Block *block, const Brief *brief, bool open)
{
    for (guint i = 0; i < brief->shares->len; i++) {
        const Share *share = &g_array_index(brief->shares, Share, i);
        if (share->topic->is_open == open)
            add_share(block, share, brief->cells);
    }
}

static void add_balance(Block *block, const char *label, const json_t *report)
{
    static const struct {
        const char *field;
        const char *sign;
    } flows[] = {
        {"arrived", " + "}, {"reopened", " + "}, {"resolved", " - "}, {"discarded", " - "}};
    g_autoptr(GString) out = g_string_new(NULL);
    phrase_count(out, "", reported_number(report, "backlog_start"));
    const gsize unchanged = out->len;
    for (gsize i = 0; i < G_N_ELEMENTS(flows); i++) {
        /* Arrivals are below zero where entries left the scope for another cause. */
        const int64_t count = json_integer_value(json_object_get(report, flows[i].field));
        g_autofree char *text = text_count(count);
        if (count != 0)
            g_string_append_printf(out, "%s%s %s", flows[i].sign, text, flows[i].field);
    }
    if (out->len == unchanged)
        g_string_append(out, ", unchanged");
    else
        phrase_count(out, " = ", reported_number(report, "backlog_end"));
    block_add_point(block, TONE_PLAIN, label, out->str);
}

void brief_write(Brief *brief, Paper *paper, int spare)
{
    const Handoff *handoff = brief->handoff;
    share_out(brief, spare);
    const bool is_past = handoff->id != NONE && !handoff->since_given;
    Block *open = paper_add(paper, BLOCK_POINTS, brief->has_open ? TONE_WARN : TONE_PLAIN,
                            is_past ? "Open when it was given" : "Open, and needs someone", NULL);
    open->close = true;
    if (!brief->has_open)
        block_add_point(open, TONE_GOOD, "nothing", "waits for anyone");
    add_shares(open, brief, true);
    if (stake_of(handoff)) {
        g_autoptr(GString) stake = g_string_new(NULL);
        phrase_text(stake, "in all, ", stake_of(handoff));
        block_add_point(open, TONE_PLAIN, "at stake", stake->str)->terse = true;
    }

    g_autofree char *since = paper_time(handoff->since, brief->cells->zone);
    g_autofree char *until = paper_time(handoff->until, brief->cells->zone);
    g_autofree char *title = g_strdup_printf("What changed, %s to %s", since, until);
    Block *changed = paper_add(paper, BLOCK_POINTS, TONE_PLAIN, title, NULL);
    changed->close = true;
    add_balance(changed, "backlog", handoff->report);
    add_shares(changed, brief, false);
    if (handoff->since_given)
        add_balance(changed, "and since", handoff->since_given);
}
