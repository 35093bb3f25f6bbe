/* edit --with: a person's command maps the payloads, line for line. */
#include "edit_parts.h"

#include "ward/core/edit/edit.h"
#include "ward/core/edit/recipe.h"
#include "ward/core/text.h"
#include "ward/io/files.h"
#include "ward/io/hook/process.h"

enum { PROGRESS_STEP = 1000, LINE_MOST_BYTES = 2 * EDIT_MAX_BYTES };

struct Mapping {
    ProcessReader reader;
    Call *call;
    Duration timeout;
    FILE *lines;
    Drafts *records;       /* for each line its start and, with --from, then its current record */
    GArray *ids;           /* of Id, for each line */
    GPtrArray *transports; /* of const Transport, likewise */

    /* While the command runs. */
    Bulk *bulk;
    GString *line; /* as far as it has come */
    guint answered;
    int64_t unrounded;   /* entries in which a rounded number was put back */
    char *rounded_field; /* of the first */
    GString *complaint;  /* its standard error */
    GError *failure;
};

void mapping_free(Mapping *mapping)
{
    if (!mapping)
        return;
    if (mapping->lines)
        (void)fclose(mapping->lines);
    drafts_free(mapping->records);
    g_array_unref(mapping->ids);
    g_ptr_array_unref(mapping->transports);
    g_string_free(mapping->line, true);
    g_free(mapping->rounded_field);
    g_string_free(mapping->complaint, true);
    g_clear_error(&mapping->failure);
    g_free(mapping);
}

Mapping *mapping_new(Call *call, GError **error)
{
    g_autoptr(Mapping) mapping = g_new(Mapping, 1);
    *mapping = (Mapping){.call = call,
                         .timeout = 30 * G_TIME_SPAN_SECOND,
                         .ids = g_array_new(false, false, sizeof(Id)),
                         .transports = g_ptr_array_new(),
                         .line = g_string_new(NULL),
                         .complaint = g_string_new(NULL)};
    if (!call_duration(call, "timeout", &mapping->timeout, error))
        return NULL;
    mapping->lines = scratch_open(error);
    mapping->records = mapping->lines ? drafts_new(error) : NULL;
    return mapping->records ? g_steal_pointer(&mapping) : NULL;
}

bool mapping_add(Mapping *mapping, const Editee *editee, GError **error)
{
    g_autoptr(GString) line = g_string_new(NULL);
    if (!recipe_append_line(line, editee->start, error))
        return false;
    g_array_append_val(mapping->ids, editee->seen.entry);
    g_ptr_array_add(mapping->transports, (gpointer)editee->transport);
    return scratch_write(mapping->lines, (Span){line->str, line->len}, error) &&
           drafts_add(mapping->records, editee->seen, editee->start, error) &&
           (!call_flag(mapping->call, "from") ||
            drafts_add(mapping->records, editee->seen, editee->current, error));
}

static bool fail_count(const Mapping *mapping, const char *printed, GError **error)
{
    g_autofree char *given = text_plural(mapping->ids->len, "line", "lines");
    g_autofree char *said = text_clean(mapping->complaint->str, -1, G_MAXSSIZE);
    g_autofree char *masked = mask_text(hospital_rules(mapping->call->hospital)->mask, said);
    masked[strcspn(masked, "\n")] = '\0';
    return error_set(error, ERROR_INVALID,
                     "nothing was edited: the command was given %s, and printed %s%s%s\n"
                     "hint: it must print one line for each, changed or not, in the same order",
                     given, printed, *masked ? "; it said: " : "", masked);
}

static bool take_line(Mapping *mapping, GError **error)
{
    if (mapping->answered == mapping->ids->len)
        return fail_count(mapping, "more", error);
    Editee editee = {.transport = mapping->transports->pdata[mapping->answered++]};
    g_autoptr(Record) start = drafts_next(mapping->records, &editee.seen, error);
    const bool has_other = start && call_flag(mapping->call, "from");
    g_autoptr(Record) current =
        has_other ? drafts_next(mapping->records, &editee.seen, error) : NULL;
    editee.start = start;
    editee.current = has_other ? current : start;
    if (!editee.current)
        return false;
    g_autofree char *rounded = NULL;
    g_autoptr(Record) edited =
        recipe_take_line(start, (Span){mapping->line->str, mapping->line->len}, &rounded, error);
    if (rounded && mapping->unrounded++ == 0)
        mapping->rounded_field = g_steal_pointer(&rounded);
    g_string_truncate(mapping->line, 0);
    if (!edited) {
        g_prefix_error(
            error, "nothing was edited: the command's line %u, for entry %" G_GINT64_FORMAT ", ",
            mapping->answered, editee.seen.entry);
        return false;
    }
    if (mapping->answered % PROGRESS_STEP == 0)
        sink_progress(mapping->call->sink, mapping->answered, mapping->ids->len);
    return bulk_take(mapping->bulk, &editee, edited, error);
}

static bool take_output(ProcessReader *reader, Span output)
{
    Mapping *mapping = (Mapping *)reader;
    while (output.size > 0) {
        const Span piece = span_take_line(&output);
        g_string_append_len(mapping->line, piece.data, (gssize)piece.size);
        if (mapping->line->len > LINE_MOST_BYTES)
            return error_set(&mapping->failure, ERROR_INVALID,
                             "nothing was edited: the command's line %u is too long\n"
                             "hint: an edited record may have 16 MiB",
                             mapping->answered + 1);
        if (span_ends(piece, "\n") && !take_line(mapping, &mapping->failure))
            return false;
    }
    return true;
}

/* The command sees what the masks hide, as an editor does. */
static bool audit_reveal(const Mapping *mapping, GError **error)
{
    Hospital *hospital = mapping->call->hospital;
    return mask_is_empty(hospital_rules(hospital)->mask) ||
           edits_reveal(hospital, mapping->ids, "given to a command", error);
}

static bool fail_outcome(const Mapping *mapping, const Outcome *outcome, GError **error)
{
    if (g_cancellable_is_cancelled(mapping->call->cancellable))
        return error_set(error, ERROR_CANCELLED, "cancelled");
    g_autofree char *reason =
        mask_text(hospital_rules(mapping->call->hospital)->mask, outcome->reason);
    return error_set(
        error, ERROR_FAILED, "nothing was edited: %s\nhint: %s", reason,
        outcome->kind == OUTCOME_UNKNOWN
            ? "the command must read standard input, print and end; --timeout gives it longer"
            : "mend the command, and try it with --dry-run");
}

void mapping_warn(const Mapping *mapping, Rows *warnings)
{
    if (!mapping || mapping->unrounded == 0)
        return;
    g_autofree char *masked =
        mask_text(hospital_rules(mapping->call->hospital)->mask, mapping->rounded_field);
    g_autofree char *field = text_escape(masked, -1, TEXT_ONE_LINE);
    g_autofree char *entries = text_plural(mapping->unrounded, "entry", "entries");
    lines_add(warnings, TONE_WARN,
              "warn  the command rounded a long number%s%s in %s, as jq 1.6 does; the original "
              "digits are kept",
              *field ? " of " : "", field, entries);
}

bool mapping_run(Mapping *mapping, Bulk *bulk, GError **error)
{
    if (mapping->ids->len == 0)
        return true;
    if (!scratch_rewind(mapping->lines, error) || !drafts_rewind(mapping->records, error) ||
        !audit_reveal(mapping, error))
        return false;
    mapping->reader.take = take_output;
    mapping->bulk = bulk;
    const char *const argv[] = {"/bin/sh", "-c", call_text(mapping->call, "with"), NULL};
    g_autoptr(Outcome) outcome = process_run(&(Process){.argv = argv,
                                                        .timeout = mapping->timeout,
                                                        .file = mapping->lines,
                                                        .reader = &mapping->reader,
                                                        .complaint = mapping->complaint},
                                             mapping->call->cancellable);
    if (mapping->failure) {
        g_propagate_error(error, g_steal_pointer(&mapping->failure));
        return false;
    }
    if (outcome->kind != OUTCOME_OK)
        return fail_outcome(mapping, outcome, error);
    if (mapping->line->len > 0 && !take_line(mapping, error))
        return false;
    g_autofree char *printed = text_count(mapping->answered);
    return mapping->answered == mapping->ids->len || fail_count(mapping, printed, error);
}
