#include "ward/report/cause_page.h"

#include "ward/core/cause/reason.h"
#include "ward/core/text.h"
#include "ward/core/times.h"
#include "ward/report/encode.h"
#include "ward/report/phrase.h"

enum { VALUES_ON_A_LINE = 5, VALUE_WIDTH = 40 };

typedef struct {
    CauseRow cause;
    json_t *routes;
    json_t *values;
    int64_t sampled;
    json_t *samples;
    json_t *notes;
    json_t *history;
    json_t *treatments;
    char *advice;
    char *regrouped_to;
} Shown;

static SHAPE_DEFINE(shown_shape, Shown, CAUSE_ROW_FIELDS, FIELD(Shown, routes, JSON),
                    FIELD(Shown, values, JSON), FIELD(Shown, sampled, INT),
                    FIELD(Shown, samples, JSON), FIELD(Shown, notes, JSON),
                    FIELD(Shown, history, JSON), FIELD(Shown, treatments, JSON),
                    FIELD(Shown, advice, TEXT), FIELD(Shown, regrouped_to, TEXT));

static const char *advice(const CauseRow *cause)
{
    return reason_advice(cause->reason,
                         &(CauseFacts){.exception = cause->exception, .wording = cause->template});
}

static json_t *encode_rows(const Rows *rows)
{
    json_t *list = json_array();
    for (guint i = 0; i < rows->len; i++)
        json_array_append_new(list, encode_row(rows_at(rows, i)));
    return list;
}

Row *cause_page_row(const CauseDetail *detail)
{
    Shown *shown = g_new(Shown, 1);
    g_autofree CauseRow *emptied = cause_row_of(row_copy(&detail->cause->row));
    *shown = (Shown){*emptied,
                     encode_rows(detail->routes),
                     encode_rows(detail->values),
                     detail->sampled,
                     encode_rows(detail->samples),
                     encode_rows(detail->notes),
                     encode_rows(detail->history),
                     encode_rows(detail->treatments),
                     g_strdup(advice(detail->cause)),
                     g_strdup(detail->regrouped_to)};
    shown->cause.row.shape = &shown_shape;
    return &shown->cause.row;
}

typedef struct {
    const CauseDetail *detail;
    const CellContext *cells;
    Rows *lines;
    GString *out;
} Writer;

static void end(Writer *writer, Tone tone, const char *label)
{
    phrase_end(writer->out, writer->lines, tone, label);
}

static void add_short_time(Writer *writer, const char *before, Instant at)
{
    g_autofree char *text = times_format_short(at, writer->cells->now, writer->cells->zone);
    phrase_text(writer->out, before, text);
}

static void add_part(GString *out, int64_t count, const char *what)
{
    if (count <= 0)
        return;
    phrase_count(out, ", ", count);
    phrase_text(out, " ", what);
}

static void add_facts(Writer *writer)
{
    static const Column trend_column = {.field = "trend", .format = CELL_TREND};
    const CauseRow *cause = writer->detail->cause;
    GString *out = writer->out;
    phrase_id(out, "Cause ", cause->id);
    phrase_text(out, ": ", cause->title);
    lines_add(writer->lines, TONE_HEADING, "%s", out->str);
    g_string_truncate(out, 0);
    phrase_text(out, "", cause->frame && *cause->frame ? cause->frame : NULL);
    end(writer, TONE_PLAIN, "at");
    phrase_text(out, "", reason_names[cause->reason]);
    phrase_text(out, " ", cause->corrected ? "(set by a person)" : NULL);
    end(writer, TONE_PLAIN, "reason");
    phrase_text(out, "", advice(cause));
    end(writer, TONE_PLAIN, "advice");
    phrase_id(out, "what sets these records apart: ward suspects cause:",
              cause->backlog > 0 ? cause->id : NONE);
    end(writer, TONE_PLAIN, "why");
    phrase_time(out, "first ", cause->first_seen, writer->cells);
    phrase_time(out, ", last ", cause->last_seen, writer->cells);
    end(writer, TONE_PLAIN, "seen");

    int64_t arrived = 0;
    for (guint i = 0; i < cause->trend->len; i++)
        arrived += g_array_index(cause->trend, int64_t, i);
    g_autofree char *trend = layout_cell(&cause->row, &trend_column, writer->cells);
    g_string_append(out, trend);
    phrase_count(out, "  ", arrived);
    g_string_append_printf(out, " in %d hours", CAUSE_TREND_HOURS);
    end(writer, cause->spiking ? TONE_BAD : TONE_PLAIN, "trend");
    phrase_count(out, "", cause->backlog);
    add_part(out, cause->unowned, "unowned");
    add_part(out, cause->held, "held");
    add_part(out, cause->parked, "parked");
    phrase_age(out, cause->overdue ? ", overdue, oldest " : ", oldest ", cause->oldest);
    end(writer, cause->overdue ? TONE_BAD : TONE_PLAIN, "backlog");
    phrase_text(out, "", cause->stake);
    end(writer, TONE_PLAIN, "amount");
}

static void add_standing(Writer *writer)
{
    const CauseRow *cause = writer->detail->cause;
    GString *out = writer->out;
    phrase_text(out, "a regroup gave entries to ", writer->detail->regrouped_to);
    end(writer, TONE_WARN, "moved");
    phrase_text(out, "", cause->owner);
    end(writer, TONE_PLAIN, "owner");
    phrase_time(out, "until ", cause->muted_until, writer->cells);
    end(writer, TONE_WARN, "muted");
    phrase_time(out, cause->regressed ? "it failed after its fix of " : "", cause->fixed_at,
                writer->cells);
    end(writer, cause->regressed ? TONE_BAD : TONE_GOOD, cause->regressed ? "regressed" : "fixed");
    phrase_id(out,
              "it began with causes on other routes: select them as incident:", cause->incident);
    end(writer, TONE_WARN, "incident");
    for (guint i = 0; i < writer->detail->routes->len; i++) {
        const CauseRoute *route = cause_route_at(writer->detail->routes, i);
        phrase_text(out, "", route->route);
        phrase_text(out, ", of team ", i == 0 ? cause->team : NULL);
        if (i == 0) {
            phrase_time(out, "; last failure ", cause->route_last_seen, writer->cells);
            phrase_text(out, ", ", cause->lag_words);
        } else {
            phrase_id(out, ", as cause ", route->cause);
            phrase_count(out, ", backlog ", route->backlog);
        }
        end(writer, TONE_PLAIN, i == 0 ? "route" : i == 1 ? "also on" : "");
    }
    for (GStrv link = cause->links; *link; link++) {
        phrase_text(out, "", *link);
        end(writer, TONE_PLAIN, "link");
    }
}

static void add_heading(Writer *writer, const char *heading)
{
    lines_add(writer->lines, TONE_PLAIN, "%s", "");
    lines_add(writer->lines, TONE_HEADING, "%s", heading);
}

static void end_item(Writer *writer, Tone tone)
{
    lines_add(writer->lines, tone, "  %s", writer->out->str);
    g_string_truncate(writer->out, 0);
}

static void add_treatments(Writer *writer)
{
    const Rows *treatments = writer->detail->treatments;
    GString *out = writer->out;
    add_heading(writer, "What was done");
    if (treatments->len == 0)
        lines_add(writer->lines, TONE_QUIET, "  no replay, hold, discard or resolve");
    for (guint i = 0; i < treatments->len; i++) {
        const Treatment *done = treatment_at(treatments, i);
        add_short_time(writer, "", done->at);
        phrase_text(out, "  ", done->actor);
        phrase_text(out, ", ", done->action);
        phrase_count(out, " of ", done->entries);
        phrase_text(out, ": ", done->why);
        end_item(writer, TONE_PLAIN);
        if (!done->state)
            continue;
        phrase_id(out, "  batch ", done->batch);
        phrase_text(out, " is ", done->state);
        if (done->entries != done->batch_entries)
            phrase_count(out, "; with other causes it has ", done->batch_entries);
        phrase_count(out, ": ", done->sent);
        phrase_count(out, " sent, ", done->resolved);
        phrase_count(out, " resolved, ", done->returned);
        g_string_append(out, " returned");
        end_item(writer, done->returned > 0 ? TONE_WARN : TONE_QUIET);
    }
}

static void add_values(Writer *writer)
{
    const Rows *values = writer->detail->values;
    GString *out = writer->out;
    g_autofree char *sampled = text_plural(writer->detail->sampled, "entry", "entries");
    g_autofree char *heading = g_strconcat("What varies, in ", sampled, NULL);
    if (values->len > 0)
        add_heading(writer, heading);
    for (guint i = 0, nth = 0; i < values->len; i++) {
        const CauseValue *value = cause_value_at(values, i);
        if (nth == 0 && g_regex_match_simple("\\w", value->after, 0, 0)) {
            phrase_text(out, "after \"", value->after);
            g_string_append(out, "\":  ");
        } else if (nth == 0) {
            g_string_append(out, value->part == 1 ? "at the start:  " : "next:  ");
        }
        if (nth++ < VALUES_ON_A_LINE) {
            g_autofree char *safe = text_escape(value->value, -1, TEXT_ONE_LINE);
            g_autofree char *cut = text_cut(safe, VALUE_WIDTH, "...");
            phrase_text(out, nth > 1 ? ", " : "", cut);
            phrase_count(out, " (", value->entries);
            g_string_append_c(out, ')');
        }
        if (i + 1 == values->len || cause_value_at(values, i + 1)->part != value->part) {
            add_part(out, value->values - VALUES_ON_A_LINE, "more");
            end_item(writer, TONE_PLAIN);
            nth = 0;
        }
    }
}

static void add_samples(Writer *writer)
{
    const Rows *samples = writer->detail->samples;
    if (samples->len > 0)
        add_heading(writer, "Sample entries");
    for (guint i = 0; i < samples->len; i++) {
        const CauseSample *sample = cause_sample_at(samples, i);
        phrase_id(writer->out, "", sample->id);
        phrase_text(writer->out, "  ", sample->state);
        add_short_time(writer, "  ", sample->failed_at);
        phrase_text(writer->out, "  ", sample->key);
        g_autofree char *safe = text_escape(sample->message, -1, TEXT_ONE_LINE);
        g_autofree char *cut = text_cut(safe, 4 * VALUE_WIDTH, "...");
        phrase_text(writer->out, "  ", *cut ? cut : NULL);
        end_item(writer, TONE_PLAIN);
    }
}

static void add_events(Writer *writer, const char *heading, const Rows *events)
{
    if (events->len > 0)
        add_heading(writer, heading);
    for (guint i = 0; i < events->len; i++) {
        const CauseEvent *event = cause_event_at(events, i);
        add_short_time(writer, "", event->at);
        phrase_text(writer->out, "  ", event->actor);
        phrase_text(writer->out, ", ", g_str_equal(event->action, "note") ? NULL : event->action);
        phrase_text(writer->out, ": ", event->why);
        end_item(writer, TONE_PLAIN);
        g_auto(GStrv) effects = g_strsplit(event->effect ? event->effect : "", "; ", -1);
        for (GStrv effect = effects; *effect; effect++) {
            phrase_text(writer->out, "  ", *effect);
            end_item(writer, TONE_QUIET);
        }
    }
}

Rows *cause_page_lines(const CauseDetail *detail, const CellContext *cells)
{
    g_autoptr(GString) out = g_string_new(NULL);
    Writer writer = {detail, cells, rows_new(), out};
    add_facts(&writer);
    add_standing(&writer);
    add_events(&writer, "Notes", detail->notes);
    add_treatments(&writer);
    add_values(&writer);
    add_samples(&writer);
    add_events(&writer, "History", detail->history);
    return writer.lines;
}
