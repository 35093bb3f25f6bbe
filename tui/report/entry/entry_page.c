#include "ward/report/entry/entry_page.h"

#include "ward/core/letter/dialect.h"
#include "ward/core/text.h"
#include "ward/report/phrase.h"

typedef struct {
    const EntryDetail *detail;
    const EntryRow *entry;
    const CellContext *cells;
    Rows *lines;
    GString *out;
} Writer;

static void end(Writer *writer, Tone tone, const char *label)
{
    phrase_end(writer->out, writer->lines, tone, label);
}

static void put(Writer *writer, Tone tone, const char *label, const char *text)
{
    phrase_text(writer->out, "", text);
    end(writer, tone, label);
}

static void add_place(GString *out, const char *name, int64_t partition, int64_t offset)
{
    phrase_text(out, "", name);
    if (partition != NONE)
        g_string_append_printf(out, "[%" G_GINT64_FORMAT "]", partition);
    phrase_id(out, "@", offset);
}

static void add_failure(Writer *writer)
{
    const EntryRow *entry = writer->entry;
    const EntryDetail *detail = writer->detail;
    lines_add(writer->lines, TONE_HEADING, "%s",
              entry->exception ? entry->exception : detail->title);
    if (entry->message && (entry->exception || !g_str_equal(entry->message, detail->title))) {
        /* On one line, so that no message can pass for the labelled lines below. */
        phrase_text(writer->out, "", entry->message);
        lines_add(writer->lines, TONE_PLAIN, "%s", writer->out->str);
        g_string_truncate(writer->out, 0);
    }
    put(writer, TONE_PLAIN, "at", detail->frame);

    phrase_text(writer->out, "", reason_names[entry->reason]);
    phrase_text(writer->out, " ", detail->corrected ? "(set by a person)" : NULL);
    phrase_text(writer->out, ": ", detail->advice);
    end(writer, TONE_PLAIN, "reason");
    if (entry->effect_unknown)
        put(writer, TONE_WARN, "effect",
            "unknown: a call got no answer, and may have taken effect");
    if (detail->looped) {
        phrase_count(writer->out, "it was dead-lettered ", entry->failures);
        phrase_time(writer->out, " times, last ", entry->last_failed_at, writer->cells);
        g_string_append(writer->out, "; find what feeds it back");
        end(writer, TONE_BAD, "loop");
    }
    put(writer, TONE_PLAIN, "trace", detail->trace_id);

    if (entry->topic)
        add_place(writer->out, entry->topic, entry->partition, entry->offset);
    phrase_text(writer->out, ", group ", entry->group);
    end(writer, TONE_PLAIN, "from");
    add_place(writer->out, entry->source, detail->source_partition, detail->source_offset);
    phrase_text(writer->out, ", ", detail->dialect ? dialect_title(detail->dialect) : NULL);
    if (detail->cluster && *detail->cluster && !g_str_equal(detail->cluster, "default"))
        phrase_text(writer->out, ", cluster ", detail->cluster);
    end(writer, TONE_PLAIN, "via");
    if (!entry->message && g_strcmp0(detail->dialect, DIALECT_NONE) == 0)
        put(writer, TONE_QUIET, "dialect", "none; if ward can guess one, it follows the headers");
}

static void add_standing(Writer *writer)
{
    const EntryRow *entry = writer->entry;
    const EntryDetail *detail = writer->detail;
    GString *out = writer->out;
    phrase_text(out, "", state_names[entry->state]);
    phrase_text(out, " by ", detail->why_by);
    if (entry->state == STATE_QUEUED || entry->state == STATE_SENT)
        phrase_id(out, " in batch ", entry->batch);
    phrase_time(out, " since ", entry->changed_at, writer->cells);
    phrase_text(out, ", evidence ", entry->evidence);
    phrase_text(out, ": ", detail->why);
    end(writer, entry->state == STATE_PARKED ? TONE_WARN : TONE_PLAIN, "state");

    phrase_time(out, "", entry->wake_at, writer->cells);
    end(writer, TONE_PLAIN, "wakes");
    phrase_time(out, "", entry->next_attempt, writer->cells);
    phrase_text(out, ", by policy ", detail->policy);
    end(writer, TONE_PLAIN, "retry");
    if (entry->withheld && entry->state < STATE_QUEUED)
        put(writer, TONE_WARN, "retry", "withheld from policies: no approver has agreed");
    phrase_time(out, entry->overdue ? "overdue since " : "", detail->due_at, writer->cells);
    end(writer, entry->overdue ? TONE_BAD : TONE_PLAIN, "due");
    put(writer, TONE_PLAIN, "owner", entry->owner);
    phrase_text(out, "", detail->note_by);
    phrase_text(out, ": ", entry->note);
    end(writer, TONE_PLAIN, "note");
    if (g_strcmp0(detail->cause_note, entry->note) != 0)
        phrase_text(out, "on its cause: ", detail->cause_note);
    end(writer, TONE_PLAIN, "note");
    if (entry->historic)
        put(writer, TONE_WARN, "historic",
            "it was there before its source was added; someone may have handled it");
    phrase_id(out, "it failed on the replay of entry ", detail->linked_to);
    end(writer, TONE_WARN, "linked");
}

static void add_record(Writer *writer)
{
    const EntryRow *entry = writer->entry;
    const EntryDetail *detail = writer->detail;
    GString *out = writer->out;
    put(writer, TONE_PLAIN, "key", entry->key && !*entry->key ? "(empty)" : entry->key);
    g_autofree char *size = entry->size == NONE ? NULL : text_size((guint64)entry->size);
    phrase_text(out, "", size || detail->dropped_at != NONE ? size : "none is stored");
    if (entry->edits > 0) {
        phrase_id(out, ", a replay sends edit ", entry->edits);
        phrase_text(out, " by ", detail->editor);
    }
    phrase_time(out, ", dropped ", detail->dropped_at, writer->cells);
    phrase_text(out, ", SHA-256 ", detail->value_sha256);
    end(writer, entry->edits > 0 ? TONE_WARN : TONE_PLAIN, "payload");
    put(writer, TONE_PLAIN, "reference", detail->reference);
    put(writer, TONE_PLAIN, "context", detail->context);
    phrase_text(out, "correlation ", entry->correlation_id);
    end(writer, TONE_PLAIN, "ids");
    const char *name = NULL;
    json_t *url = NULL;
    json_object_foreach(detail->links, name, url)
    {
        g_string_append_printf(out, "%s: %s", name, json_string_value(url));
        end(writer, TONE_PLAIN, "link");
    }
}

static void add_times(Writer *writer)
{
    const EntryRow *entry = writer->entry;
    GString *out = writer->out;
    phrase_count(out, "", entry->failures);
    if (entry->replays > 0)
        phrase_count(out, ", replays ", entry->replays);
    phrase_count(out, ", the framework's own attempts ", writer->detail->framework_attempts);
    end(writer, TONE_PLAIN, "failures");
    phrase_time(out, "", writer->detail->made_at, writer->cells);
    end(writer, TONE_PLAIN, "made");
    phrase_time(out, "", entry->failed_at, writer->cells);
    phrase_age(out, ", age ", entry->age);
    if (entry->failures > 1)
        phrase_time(out, ", last ", entry->last_failed_at, writer->cells);
    end(writer, TONE_PLAIN, "failed");
    phrase_time(out, "", writer->detail->admitted_at, writer->cells);
    end(writer, TONE_PLAIN, "admitted");
}

static void add_cause(Writer *writer)
{
    const EntryDetail *detail = writer->detail;
    GString *out = writer->out;
    phrase_id(out, "", writer->entry->cause);
    phrase_text(out, ", of route ", writer->entry->route);
    phrase_text(out, " and team ", writer->entry->team);
    if (detail->overflow) {
        g_string_append(out, ": the route has too many causes, so this one takes the rest");
    } else {
        g_string_append(out, ": the same root exception, frame and template");
        phrase_id(out, " (fingerprint version ", detail->fingerprint_version);
        g_string_append(out, ")");
    }
    end(writer, TONE_QUIET, "cause");
    put(writer, TONE_QUIET, "template", detail->template);
    if (g_strcmp0(detail->outer_exception, writer->entry->exception) != 0)
        put(writer, TONE_QUIET, "wrapper", detail->outer_exception);
}

Rows *entry_page_failure(const EntryDetail *detail, const CellContext *cells)
{
    g_autoptr(GString) out = g_string_new(NULL);
    Writer writer = {detail, &detail->entry, cells, rows_new(), out};
    add_failure(&writer);
    put(&writer, TONE_PLAIN, "runbook", detail->runbook);
    add_standing(&writer);
    add_record(&writer);
    add_times(&writer);
    add_cause(&writer);
    return writer.lines;
}
