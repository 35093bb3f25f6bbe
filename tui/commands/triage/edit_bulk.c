/* edit with --set, --unset or --with. The preview makes every new record, and `apply` saves those.
 */
#include "edit_parts.h"

#include "ward/commands/triage/triage_parts.h"
#include "ward/core/edit/edit.h"
#include "ward/core/edit/recipe.h"
#include "ward/core/payload/document.h"
#include "ward/core/text.h"
#include "ward/report/batch/batch_report.h"
#include "ward/store/entries/payloads.h"

enum { PART_ENTRIES = 100000, SLICE_ENTRIES = 4000, SLICE_BYTES = 2 * 1024 * 1024 };
enum { MOST_REASONS = 5, SAMPLE_LINES = 16 };

typedef struct {
    Row row;
    Id audit;
    int64_t changed;
    int64_t unchanged;
    int64_t skipped;    /* cannot take the change */
    int64_t ineligible; /* queued, sent or closed */
    char *how;
    json_t *fields;
} BulkEdit;
ROW_DECLARE(BulkEdit, bulk_edit)
SHAPE_DEFINE(bulk_edit_shape, BulkEdit, FIELD(BulkEdit, audit, INT), FIELD(BulkEdit, changed, INT),
             FIELD(BulkEdit, unchanged, INT), FIELD(BulkEdit, skipped, INT),
             FIELD(BulkEdit, ineligible, INT), FIELD(BulkEdit, how, TEXT),
             FIELD(BulkEdit, fields, JSON));

/* The entries that cannot take the change for one reason. */
typedef struct {
    char *reason;
    Id first;
    int64_t entries;
} Unfit;

struct Bulk {
    Call *call;
    const Mask *mask;
    Recipe *recipe; /* one of these two */
    Mapping *mapping;
    Drafts *drafts;
    EditSums *sums;
    BulkEdit *result;
    Rows *sample;       /* of Line */
    GArray *guessed;    /* of Id: a masked field has the very value that was typed */
    int64_t hidden;     /* entries that are changed under a mask */
    FieldPaths *unseen; /* of --unset: those that no entry has had so far */
    Unfit unfit[MOST_REASONS + 1];
};

static void bulk_clear(Bulk *bulk)
{
    recipe_free(bulk->recipe);
    mapping_free(bulk->mapping);
    drafts_free(bulk->drafts);
    edit_sums_free(bulk->sums);
    g_clear_pointer(&bulk->result, bulk_edit_free);
    g_ptr_array_unref(bulk->sample);
    g_array_unref(bulk->guessed);
    g_clear_pointer(&bulk->unseen, g_ptr_array_unref);
    for (gsize i = 0; i < G_N_ELEMENTS(bulk->unfit); i++)
        g_free(bulk->unfit[i].reason);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bulk, bulk_clear)

/* One entry */

static void note_unfit(Bulk *bulk, Id entry, const char *reason)
{
    gsize i = 0;
    while (i < MOST_REASONS && bulk->unfit[i].reason && !g_str_equal(bulk->unfit[i].reason, reason))
        i++;
    if (!bulk->unfit[i].reason)
        bulk->unfit[i] = (Unfit){g_strdup(i < MOST_REASONS ? reason : "other reasons"), entry, 0};
    bulk->unfit[i].entries++;
    bulk->result->skipped++;
}

static char *fault_of(const Bulk *bulk, const Editee *editee, const Record *edited)
{
    if (record_size(edited) > EDIT_MAX_BYTES)
        return g_strdup("the record would pass the limit of 16 MiB");
    if (edit_diff_has_stars(bulk->mask, editee->start, edited))
        return g_strdup("it would send " MASK_TEXT ", which is how a mask shows");
    g_autofree char *fault = edit_unsendable(editee->transport, editee->start, edited);
    return fault ? g_strdup_printf("it could not be replayed to %s with %s",
                                   editee->transport->title, fault)
                 : NULL;
}

static bool was_guessed(const Bulk *bulk, const Record *record)
{
    if (!bulk->recipe || mask_is_empty(bulk->mask))
        return false;
    g_autoptr(Record) masked = mask_record(bulk->mask, record);
    g_autoptr(Record) changed = recipe_apply(bulk->recipe, masked, NULL);
    g_autoptr(GArray) changes = changed ? edit_diff(NULL, masked, changed) : NULL;
    return !changes || changes->len > 0;
}

bool bulk_take(Bulk *bulk, const Editee *editee, const Record *edited, GError **error)
{
    g_autofree char *fault = fault_of(bulk, editee, edited);
    if (fault) {
        note_unfit(bulk, editee->seen.entry, fault);
        return true;
    }
    const Edit edit = {editee->seen.entry, (Record *)editee->current, (Record *)edited};
    if (!edit_sums_add(bulk->sums, &edit, bulk->mask)) {
        bulk->result->unchanged++;
        if (was_guessed(bulk, edited))
            g_array_append_val(bulk->guessed, edit.entry);
        return true;
    }
    bulk->hidden += edit_diff_is_hidden(bulk->mask, edit.before, edit.after);
    if (bulk->result->changed++ == 0)
        batch_report_edit(bulk->sample, &edit, bulk->mask);
    return drafts_add(bulk->drafts, editee->seen, edited, error);
}

static void note_seen(Bulk *bulk, const Record *record)
{
    if (!bulk->unseen || bulk->unseen->len == 0)
        return;
    g_autoptr(Document) document = document_new(record, bulk->mask);
    for (guint i = bulk->unseen->len; i-- > 0;) {
        g_auto(Datum) datum = document_get(document, field_paths_at(bulk->unseen, i));
        if (datum.kind != DATUM_ABSENT)
            g_ptr_array_remove_index(bulk->unseen, i);
    }
}

static bool read_entry(Bulk *bulk, const Editee *editee, GError **error)
{
    if (!editee->start || !editee->current) {
        note_unfit(bulk, editee->seen.entry, "no payload is stored");
        return true;
    }
    note_seen(bulk, editee->start);
    g_autoptr(GError) failure = NULL;
    g_autoptr(Record) edited =
        bulk->recipe ? recipe_apply(bulk->recipe, editee->start, &failure) : NULL;
    if (edited)
        return bulk_take(bulk, editee, edited, error);
    if (bulk->mapping && mapping_add(bulk->mapping, editee, &failure))
        return true;
    g_assert(failure);
    if (!error_is(failure, ERROR_INVALID)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    note_unfit(bulk, editee->seen.entry, failure->message);
    return true;
}

/* All the entries */

/* Some entries of one group. Each version was read before its record, so none is too new. */
typedef struct {
    Hospital *hospital;
    bool from_originals;
    guint group;
    guint first; /* within the group */
    GArray *ids;
    PayloadRun *current;
    PayloadRun *originals; /* only with from_originals */
    GError *failure;
} Slice;

static void slice_free(Slice *slice)
{
    g_array_unref(slice->ids);
    payload_run_free(slice->current);
    payload_run_free(slice->originals);
    g_clear_error(&slice->failure);
    g_free(slice);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Slice, slice_free)

static gpointer load_slice(gpointer data)
{
    Slice *slice = data;
    slice->current = payload_run_load(slice->hospital, slice->ids, false, &slice->failure);
    if (slice->current && slice->from_originals)
        slice->originals = payload_run_load(slice->hospital, slice->ids, true, &slice->failure);
    return slice;
}

/* Loads the slice that begins there; NULL past the last. The hospital is that thread's until it is
 * joined, which gives the Slice. */
static GThread *load_ahead(const Call *call, const Rows *groups, guint group, guint first)
{
    if (group < groups->len && first == editable_at(groups, group)->ids->len) {
        group++;
        first = 0;
    }
    if (group == groups->len)
        return NULL;
    const Editable *entries = editable_at(groups, group);
    const guint end = MIN(entries->ids->len, first + SLICE_ENTRIES);
    Slice *slice = g_new(Slice, 1);
    *slice = (Slice){.hospital = call->hospital,
                     .from_originals = call_flag(call, "from"),
                     .group = group,
                     .first = first,
                     .ids = g_array_new(false, false, sizeof(Id))};
    int64_t bytes = 0;
    for (guint i = first; i < end && bytes < SLICE_BYTES; i++) {
        g_array_append_val(slice->ids, g_array_index(entries->ids, Id, i));
        bytes += g_array_index(entries->sizes, int64_t, i);
    }
    return g_thread_new("payloads", load_slice, slice);
}

static bool read_slice(Bulk *bulk, const Editable *group, const Slice *slice, GError **error)
{
    const Transport *transport = group->transport ? transport_named(group->transport) : NULL;
    for (guint i = 0; i < slice->ids->len; i++) {
        const Seen seen = {g_array_index(slice->ids, Id, i),
                           g_array_index(group->versions, int64_t, slice->first + i)};
        g_autoptr(Record) current = NULL;
        g_autoptr(Record) original = NULL;
        if (!payload_run_unpack(slice->current, i, &current, error) ||
            (slice->originals && !payload_run_unpack(slice->originals, i, &original, error)))
            return false;
        const Editee editee = {seen, transport, current, slice->originals ? original : current};
        if (!read_entry(bulk, &editee, error))
            return false;
    }
    return true;
}

/* Adds to *done those of `ids` that are in a state to be edited. */
static bool read_part(Bulk *bulk, const GArray *ids, int64_t total, int64_t *done, GError **error)
{
    g_autoptr(Rows) groups =
        edits_possible(bulk->call->hospital, ids, call_flag(bulk->call, "from"), error);
    for (GThread *ahead = groups ? load_ahead(bulk->call, groups, 0, 0) : NULL; ahead;) {
        g_autoptr(Slice) slice = g_thread_join(ahead);
        if (slice->failure) {
            g_propagate_error(error, g_steal_pointer(&slice->failure));
            return false;
        }
        ahead = load_ahead(bulk->call, groups, slice->group, slice->first + slice->ids->len);
        if (!read_slice(bulk, editable_at(groups, slice->group), slice, error)) {
            if (ahead)
                slice_free(g_thread_join(ahead));
            return false;
        }
        *done += slice->ids->len;
        sink_progress(bulk->call->sink, *done, total);
    }
    return groups != NULL;
}

static bool read_entries(Bulk *bulk, const Selection *entries, GError **error)
{
    const guint total = selection_count(entries);
    int64_t done = 0;
    for (guint first = 0; first < total; first += PART_ENTRIES) {
        g_autoptr(GArray) ids = g_array_new(false, false, sizeof(Id));
        g_array_append_vals(ids, &g_array_index(entries->ids, Id, first),
                            MIN(PART_ENTRIES, total - first));
        if (!read_part(bulk, ids, total, &done, error))
            return false;
    }
    bulk->result->ineligible = total - done;
    return true;
}

static char *unfit_words(const Unfit *unfit)
{
    g_autofree char *more = text_count(unfit->entries - 1);
    return g_strdup_printf("entry %" G_GINT64_FORMAT "%s%s%s: %s", unfit->first,
                           unfit->entries > 1 ? " and " : "", unfit->entries > 1 ? more : "",
                           unfit->entries > 1 ? " more" : "", unfit->reason);
}

static bool check_fit(const Bulk *bulk, GError **error)
{
    const BulkEdit *result = bulk->result;
    if (result->skipped == 0 || call_flag(bulk->call, "skip"))
        return true;
    g_autoptr(GString) reasons = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(bulk->unfit) && bulk->unfit[i].reason; i++) {
        g_autofree char *words = unfit_words(&bulk->unfit[i]);
        g_string_append_printf(reasons, "\n  %s", words);
    }
    g_autofree char *count = text_plural(result->skipped, "entry", "entries");
    return error_set(error, ERROR_REFUSED,
                     "nothing was edited: %s cannot take this change%s\n"
                     "hint: --skip leaves such entries out; `ward edit ID --file` takes any bytes",
                     count, reasons->str);
}

static bool prepare(Bulk *bulk, GError **error)
{
    Call *call = bulk->call;
    const char *command = call_text(call, "with");
    if (command) {
        g_autofree char *masked = mask_text(bulk->mask, command);
        bulk->result->how = g_strconcat("with ", masked, NULL);
        bulk->mapping = mapping_new(call, error);
    } else {
        bulk->recipe = recipe_parse(call_list(call, "set"), call_list(call, "unset"), error);
        bulk->unseen = field_paths_parse(call_list(call, "unset"), NULL);
        bulk->result->how = bulk->recipe ? recipe_describe(bulk->recipe) : NULL;
    }
    bulk->drafts = bulk->mapping || bulk->recipe ? drafts_new(error) : NULL;
    return bulk->drafts != NULL;
}

/* The preview */

static void add_warnings(const Bulk *bulk, Rows *warnings)
{
    for (gsize i = 0; i < G_N_ELEMENTS(bulk->unfit) && bulk->unfit[i].reason; i++) {
        g_autofree char *words = unfit_words(&bulk->unfit[i]);
        lines_add(warnings, TONE_WARN, "skip  %s", words);
    }
    for (guint i = 0; bulk->unseen && i < bulk->unseen->len; i++)
        lines_add(warnings, TONE_WARN, "warn  none of these entries has %s to remove",
                  field_paths_at(bulk->unseen, i)->text);
    mapping_warn(bulk->mapping, warnings);
    const char *field = NULL;
    int64_t count = edit_sums_doubts(bulk->sums, DOUBT_ROUNDED, &field);
    g_autofree char *rounded = text_plural(count, "entry", "entries");
    if (count > 0 && bulk->mapping)
        lines_add(warnings, TONE_WARN,
                  "warn  the command rounded a number, such as %s, in %s, and that would be sent; "
                  "use --set, or jq 1.7",
                  field, rounded);
    count = edit_sums_doubts(bulk->sums, DOUBT_RETYPED, &field);
    g_autofree char *retyped = text_plural(count, "entry", "entries");
    if (count > 0)
        lines_add(warnings, TONE_WARN, "warn  a field changes its type, such as %s, in %s%s", field,
                  retyped, bulk->recipe ? "; 12 is a number, and '\"12\"' a string" : "");
    g_autofree char *hidden = text_plural(bulk->hidden, "entry", "entries");
    if (bulk->hidden > 0)
        lines_add(warnings, TONE_WARN,
                  "warn  this changes a masked part of %s, as the plan will say", hidden);
}

static void add_changes(Bulk *bulk, Rows *lines)
{
    edit_sums_report(bulk->sums, bulk->result->changed + bulk->result->unchanged, lines);
    const bool is_cut = bulk->sample->len > SAMPLE_LINES;
    g_ptr_array_set_size(bulk->sample, (int)MIN(bulk->sample->len, SAMPLE_LINES));
    lines_add(
        lines, TONE_QUIET,
        "The originals are kept, and `undo` goes back. Another login must approve the replay.");
    for (guint i = 0; i < bulk->sample->len; i++)
        g_ptr_array_add(lines, row_copy(rows_at(bulk->sample, i)));
    if (is_cut)
        lines_add(lines, TONE_QUIET, "...");
}

/* "; 88 need no change". Owned by the caller. */
static char *left_words(const BulkEdit *result)
{
    const struct {
        int64_t count;
        const char *one, *many;
    } parts[] = {{result->unchanged, "needs no change", "need no change"},
                 {result->skipped, "cannot take it", "cannot take it"},
                 {result->ineligible, "is queued, sent or closed", "are queued, sent or closed"}};
    GString *text = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_autofree char *part = text_plural(parts[i].count, parts[i].one, parts[i].many);
        if (parts[i].count > 0)
            g_string_append_printf(text, "; %s", part);
    }
    return g_string_free(text, false);
}

static bool fail_unchanged(const BulkEdit *result, GError **error)
{
    g_autofree char *left = left_words(result);
    return error_set(error, ERROR_REFUSED, "nothing would change%s\nhint: %s", left,
                     result->ineligible > 0
                         ? "cancel their batch, wait for its outcome, or reopen them first"
                         : "`ward show ID` has an entry's fields");
}

bool edit_bulk_preview(Call *call, Preview *preview, GError **error)
{
    BulkEdit *result = bulk_edit_new();
    g_auto(Bulk) bulk = {.call = call,
                         .mask = hospital_rules(call->hospital)->mask,
                         .sums = edit_sums_new(),
                         .result = result,
                         .sample = rows_new(),
                         .guessed = g_array_new(false, false, sizeof(Id))};
    result->changed = result->unchanged = result->skipped = 0;
    /* The whole backlog, so that entries in a batch are not passed over in silence. */
    if (!prepare(&bulk, error) ||
        !triage_preview(call, preview, call_select(call, STATES_BACKLOG, error), error))
        return false;
    if (preview->count == 0)
        return triage_ask(preview, "Edit", NULL, error);
    triage_caution(call, preview, STATES_WAITING);
    if (!read_entries(&bulk, preview->entries, error) || !check_fit(&bulk, error) ||
        (bulk.mapping && !(mapping_run(bulk.mapping, &bulk, error) && check_fit(&bulk, error))))
        return false;
    if (bulk.guessed->len > 0 &&
        !edits_reveal(call->hospital, bulk.guessed, "found equal to a typed value", error))
        return false;
    if (result->changed == 0)
        return fail_unchanged(result, error);

    add_warnings(&bulk, preview->warnings);
    add_changes(&bulk, preview->lines);
    result->fields = edit_sums_json(bulk.sums);
    g_ptr_array_set_size(preview->rows, 0);
    g_ptr_array_add(preview->rows, g_steal_pointer(&bulk.result));
    preview->drafts = g_steal_pointer(&bulk.drafts);
    preview->count = result->changed;
    if (!call_flag(call, "dry-run"))
        return triage_ask(preview, "Edit", NULL, error);
    sink_page(call->sink, &result->row, NULL);
    return true;
}

bool edit_bulk_apply(Call *call, const Preview *preview, GError **error)
{
    g_autoptr(BulkEdit) result = bulk_edit_of(row_copy(rows_at(preview->rows, 0)));
    g_autofree char *scope = call_scope(call);
    g_autoptr(Change) change = drafts_save(preview->drafts, call->hospital, call_text(call, "why"),
                                           scope, result->how, error);
    if (!change)
        return false;
    result->audit = change->audit;
    g_autofree char *edited = text_plural(change->changed, "entry", "entries");
    g_autofree char *left = left_words(result);
    sink_page(call->sink, &result->row, NULL);
    sink_say(call->sink, result->skipped + result->ineligible ? TONE_WARN : TONE_GOOD,
             "%s edited%s", edited, left);
    return true;
}
