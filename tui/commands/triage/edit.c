/* edit: changes what a replay of one entry will send. */
#include "ward/core/payload/edit.h"
#include "ward/commands/call.h"
#include "ward/commands/table.h"
#include "ward/core/names.h"
#include "ward/core/payload/diff.h"
#include "ward/core/payload/edit_diff.h"
#include "ward/core/payload/payload.h"
#include "ward/core/text.h"
#include "ward/store/entries/detail.h"
#include "ward/store/triage/edits.h"
#include "ward/transport/transport.h"

enum { EDIT_MAX_BYTES = 16 * 1024 * 1024, DIFF_CONTEXT = 2 };

static EditPart part_of(const Call *call)
{
    const char *name = call_text(call, "part");
    return name ? (EditPart)names_find(edit_part_names, name) : EDIT_VALUE;
}

/* The record that the person starts from. The first look fixes --replaces, so that an edit which
 * someone else saves meanwhile is noticed. */
static Record *starting_point(Call *call, GError **error)
{
    int64_t in_effect;
    if (!edits_in_effect(call->hospital, call->id, &in_effect, error))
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
static bool check_sendable(const Call *call, const Record *record, GError **error)
{
    g_autofree char *name = edits_transport(call->hospital, call->id, error);
    const Transport *transport = transport_named(name);
    if (!transport || !transport->fault_of_edit)
        return name != NULL;
    g_autoptr(Record) stored = edits_load(call->hospital, call->id, 0, NULL);
    const Record *original = stored ? stored : record;
    g_autofree char *fault = transport->fault_of_edit(original, record);
    g_autofree char *inborn = stored ? transport->fault_of_edit(original, original) : NULL;
    return !fault || g_strcmp0(fault, inborn) == 0 ||
           error_set(error, ERROR_INVALID,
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
    preview->question = g_strdup_printf("Save this change to the %s of entry %" G_GINT64_FORMAT "?",
                                        edit_part_names[part_of(call)], call->id);
    return true;
}

static bool apply_edit(Call *call, const Preview *preview, GError **error)
{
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
    .operands = "ID",
    .summary = "change what a replay of an entry will send",
    .operand = OPERAND_ID,
    .options = OPTIONS(OPTION_WHY,
                       {.name = "file",
                        .kind = OPTION_FILE,
                        .value = "FILE",
                        .help = "the new content, in place of opening an editor"},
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
};
