/* edit: changes what a replay will send. Here, of one entry, from an editor or a file. */
#include "edit_parts.h"

#include "ward/commands/table.h"
#include "ward/core/edit/edit.h"
#include "ward/core/edit/edit_diff.h"
#include "ward/core/names.h"
#include "ward/core/payload/diff.h"
#include "ward/core/payload/payload.h"
#include "ward/core/text.h"
#include "ward/store/entries/detail.h"
#include "ward/store/triage/edits.h"

enum { DIFF_CONTEXT = 2 };

static EditPart part_of(const Call *call)
{
    const char *name = call_text(call, "part");
    return name ? (EditPart)names_find(edit_part_names, name) : EDIT_VALUE;
}

static bool is_bulk(const Call *call)
{
    return call_flag(call, "set") || call_flag(call, "unset") || call_flag(call, "with");
}

static bool check_options(const Call *call, GError **error)
{
    static const char *const for_one[] = {"file", "part", "replaces"};
    for (gsize i = 0; is_bulk(call) && i < G_N_ELEMENTS(for_one); i++) {
        if (call_flag(call, for_one[i]))
            return error_set(error, ERROR_USAGE,
                             "--%s does not go with --set, --unset or --with\n"
                             "hint: key and header:NAME are paths too",
                             for_one[i]);
    }
    if (call_flag(call, "with") && (call_flag(call, "set") || call_flag(call, "unset")))
        return error_set(error, ERROR_USAGE,
                         "--with does not go with --set or --unset\nhint: make two edits of it");
    if (is_bulk(call) && call_number(call, "from") > 0)
        return error_set(error, ERROR_USAGE,
                         "each entry numbers its own edits, so here --from can only be 0");
    return true;
}

/* Sets the call's id. What was typed decides, since the console may add terms to the filter. */
static bool find_entry(Call *call, GError **error)
{
    const FilterTerm *ids = filter_find(call->filter, TERM_ID);
    const bool is_alone = g_strv_length(call->words) == 1 && !strchr(call->words[0], ' ') &&
                          !call_flag(call, "keys-from");
    if (call->marks && selection_count(call->marks) == 1)
        call->id = g_array_index(call->marks->ids, Id, 0);
    else if (!call->marks && ids && ids->values->len == 1 && is_alone)
        call->id = filter_value(ids, 0)->id;
    return call->id != NONE ||
           error_set(error, ERROR_USAGE,
                     "an editor or a file changes one entry, so edit needs one id, a number\n"
                     "hint: for a filter, give --set PATH=VALUE, --unset PATH or --with COMMAND");
}

/* The record that the person starts from. The first look fixes --replaces, so that an edit which
 * someone else saves meanwhile is noticed. */
static Record *starting_point(Call *call, GError **error)
{
    int64_t in_effect;
    if (!find_entry(call, error) || !edits_in_effect(call->hospital, call->id, &in_effect, error))
        return NULL;
    g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, in_effect);
    if (call_number(call, "replaces") == NONE && !call_set(call, "replaces", number, error))
        return NULL;
    const int64_t from = call_number(call, "from");
    return edits_load(call->hospital, call->id, from == NONE ? call_number(call, "replaces") : from,
                      error);
}

static GBytes *draft_edit(Call *call, GError **error)
{
    g_autoptr(Record) record = starting_point(call, error);
    if (!record)
        return NULL;
    g_autoptr(GBytes) draft = edit_draft(record, part_of(call));
    gsize length;
    const char *data = g_bytes_get_data(draft, &length);
    if (text_is_binary(data, length)) {
        error_set(
            error, ERROR_INVALID,
            "the %s is binary, which an editor would damage\nhint: save it with `ward show --raw`, change that file, and pass it as --file",
            edit_part_names[part_of(call)]);
        return NULL;
    }
    /* The editor shows what the masks hide. */
    if (!mask_is_empty(hospital_rules(call->hospital)->mask)) {
        g_autoptr(EntryDetail) revealed =
            detail_reveal(call->hospital, call->id, "opened in an editor", error);
        if (!revealed)
            return NULL;
    }
    return g_steal_pointer(&draft);
}

static char *part_as_text(const Record *record, EditPart part, const Mask *mask)
{
    g_autoptr(Record) masked = mask_record(mask, record);
    g_autoptr(GBytes) bytes = edit_draft(masked, part);
    g_autoptr(PayloadView) view = payload_view(bytes, PAYLOAD_AUTO, NULL);
    return payload_view_text(view);
}

static void add_diff(const Call *call, const Record *before, const Record *after, Rows *lines)
{
    const Mask *mask = hospital_rules(call->hospital)->mask;
    g_autofree char *old_text = part_as_text(before, part_of(call), mask);
    g_autofree char *new_text = part_as_text(after, part_of(call), mask);
    g_autoptr(GArray) diff = diff_lines(old_text, new_text, DIFF_CONTEXT);
    lines_add_diff(lines, diff);
    if (diff->len == 0)
        lines_add(
            lines, TONE_QUIET,
            "No difference shows here: it is in white space, in a masked value, or from another edit.");
}

/* A fault that the dead letter has itself is left to the plan, so that other parts can be mended.
 */
char *edit_unsendable(const Transport *transport, const Record *original, const Record *edited)
{
    if (!transport || !transport->fault_of_edit)
        return NULL;
    g_autofree char *fault = transport->fault_of_edit(original ? original : edited, edited);
    g_autofree char *inborn =
        fault && original ? transport->fault_of_edit(original, original) : NULL;
    return g_strcmp0(fault, inborn) == 0 ? NULL : g_steal_pointer(&fault);
}

static bool check_sendable(const Call *call, const Record *record, GError **error)
{
    g_autofree char *name = edits_transport(call->hospital, call->id, error);
    const Transport *transport = transport_named(name);
    if (!transport || !transport->fault_of_edit)
        return name != NULL;
    g_autoptr(Record) stored = edits_load(call->hospital, call->id, 0, NULL);
    g_autofree char *fault = edit_unsendable(transport, stored, record);
    return !fault || error_set(error, ERROR_INVALID,
                               "entry %" G_GINT64_FORMAT " cannot be replayed to %s with %s\n"
                               "hint: docs/transports/%s.md says what a replay can carry",
                               call->id, transport->title, fault, transport->name);
}

static Record *edited(const Call *call, const Record *start, GBytes *saved, GError **error)
{
    g_autoptr(Record) record =
        edit_apply(start, part_of(call), saved, call_number(call, "from") == NONE, error);
    if (!record)
        return NULL;
    if (!edit_diff_has_stars(hospital_rules(call->hospital)->mask, start, record))
        return check_sendable(call, record, error) ? g_steal_pointer(&record) : NULL;
    error_set(
        error, ERROR_INVALID,
        "the new %s has " MASK_TEXT
        ", which is how a mask shows: it would be sent in place of the true data\n"
        "hint: start from the true bytes: `ward edit` without --file opens them, and `ward reveal --raw` prints them; in JSON, write \\u002a for a star that you mean",
        part_of(call) == EDIT_HEADERS ? "list of headers" : edit_part_names[part_of(call)]);
    return NULL;
}

static bool preview_edit(Call *call, Preview *preview, GError **error)
{
    if (!check_options(call, error))
        return false;
    if (is_bulk(call))
        return edit_bulk_preview(call, preview, error);
    preview->bytes = call_file(call, "file", EDIT_MAX_BYTES, error);
    g_autoptr(Record) start = preview->bytes ? starting_point(call, error) : NULL;
    g_autoptr(Record) record = start ? edited(call, start, preview->bytes, error) : NULL;
    g_autoptr(Record) replaced =
        record ? edits_load(call->hospital, call->id, call_number(call, "replaces"), error) : NULL;
    if (!replaced)
        return false;
    add_diff(call, replaced, record, preview->lines);
    if (edit_diff_is_hidden(hospital_rules(call->hospital)->mask, replaced, record))
        lines_add(preview->warnings, TONE_WARN,
                  "warn  this changes a masked part, as the plan will say");
    lines_add(preview->lines, TONE_QUIET,
              "The original is kept. Another login must approve the replay.");
    preview->count = 1;
    if (!call_flag(call, "dry-run"))
        preview->question =
            g_strdup_printf("Save this change to the %s of entry %" G_GINT64_FORMAT "?",
                            edit_part_names[part_of(call)], call->id);
    return true;
}

static bool apply_edit(Call *call, const Preview *preview, GError **error)
{
    if (is_bulk(call))
        return edit_bulk_apply(call, preview, error);
    g_autoptr(Record) start = starting_point(call, error);
    g_autoptr(Record) record = start ? edited(call, start, preview->bytes, error) : NULL;
    g_autoptr(SavedEdit) saved =
        record ? edits_save(call->hospital, call->id, call_number(call, "replaces"), record,
                            call_text(call, "why"), error)
               : NULL;
    if (!saved)
        return false;
    if (saved->overtaken_by)
        return error_set(
            error, ERROR_REFUSED,
            "%s edited entry %" G_GINT64_FORMAT " first; yours is kept as edit %" G_GINT64_FORMAT
            ", but is not in effect\nhint: edit again to build on theirs, or add --from %" G_GINT64_FORMAT
            " to start from yours",
            saved->overtaken_by, call->id, saved->n, saved->n);
    sink_page(call->sink, &saved->row, NULL);
    sink_say(call->sink, TONE_GOOD, "entry %" G_GINT64_FORMAT " now has edit %" G_GINT64_FORMAT,
             call->id, saved->n);
    return true;
}

const Command edit_command = {
    .name = "edit",
    .operands = "FILTER",
    .summary = "change what a replay will send: of one entry in an editor, or of many",
    .operand = OPERAND_FILTER,
    .options =
        OPTIONS(OPTION_WHY,
                {.name = "set",
                 .kind = OPTION_MANY,
                 .value = "PATH=JSON",
                 .help = "give a field this value; a bare word is a string; repeatable"},
                {.name = "unset",
                 .kind = OPTION_MANY,
                 .value = "PATH",
                 .help = "remove a field; repeatable"},
                {.name = "with",
                 .kind = OPTION_TEXT,
                 .value = "COMMAND",
                 .help = "a shell command that maps JSON Lines, line for line"},
                {.name = "timeout",
                 .kind = OPTION_TEXT,
                 .value = "DURATION",
                 .help = "how long that command may print nothing; 30s by default"},
                {.name = "skip", .help = "leave out the entries that cannot take the change"},
                {.name = "dry-run", .help = "show the changes, and save nothing"},
                {.name = "file",
                 .kind = OPTION_FILE,
                 .value = "FILE",
                 .help = "one entry's new content, in place of opening an editor"},
                {.name = "part",
                 .kind = OPTION_TEXT,
                 .value = "PART",
                 .help = "value (the default), key or headers",
                 .choices = edit_part_names},
                {.name = "from",
                 .kind = OPTION_NUMBER,
                 .value = "N",
                 .help = "start from this edit; 0 is the original",
                 .most = G_MAXINT32},
                {.name = "replaces",
                 .kind = OPTION_NUMBER,
                 .value = "N",
                 .help = "take effect only if this edit still is",
                 .most = G_MAXINT32}),
    .roles = SET_OF(ROLE_OPERATOR),
    .preview = preview_edit,
    .apply = apply_edit,
    .draft = draft_edit,
    .instead_of_draft = (const char *const[]){"file", "set", "unset", "with", NULL},
};
