#include "ward/console/views/triage.h"

#include "ward/console/registry.h"

void marks_init(Marks *marks)
{
    marks->versions = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
}

void marks_clear(Marks *marks)
{
    g_hash_table_unref(marks->versions);
}

void marks_reset(Marks *marks, bool inverted)
{
    g_hash_table_remove_all(marks->versions);
    marks->inverted = inverted;
}

guint marks_listed(const Marks *marks)
{
    return g_hash_table_size(marks->versions);
}

bool marks_any(const Marks *marks)
{
    return marks->inverted || marks_listed(marks) > 0;
}

bool marks_has(const Marks *marks, Id id)
{
    return marks->inverted != (bool)g_hash_table_contains(marks->versions, &id);
}

void marks_toggle(Marks *marks, Id id, int64_t version)
{
    if (!g_hash_table_remove(marks->versions, &id))
        g_hash_table_insert(marks->versions, g_memdup2(&id, sizeof id),
                            g_memdup2(&version, sizeof version));
}

static int compare_ids(gconstpointer a, gconstpointer b)
{
    return (*(const Id *)a > *(const Id *)b) - (*(const Id *)a < *(const Id *)b);
}

Selection *marks_selection(const Marks *marks)
{
    Selection *selection = selection_new();
    g_autoptr(GList) ids = g_list_sort(g_hash_table_get_keys(marks->versions), compare_ids);
    for (const GList *id = ids; id; id = id->next)
        selection_add(selection, *(Id *)id->data,
                      *(int64_t *)g_hash_table_lookup(marks->versions, id->data));
    return selection;
}

char *marks_term(const Marks *marks, const char *name)
{
    g_autoptr(Selection) selection = marks_selection(marks);
    GString *term = g_string_new(name);
    for (guint i = 0; i < selection_count(selection); i++)
        g_string_append_printf(term, "%c%" G_GINT64_FORMAT, i ? ',' : ':',
                               g_array_index(selection->ids, Id, i));
    return g_string_free(term, FALSE);
}

void triage_hints(Hints *hints)
{
    hints_command(hints, "replay", "replay");
    hints_command(hints, "assign --owner me", "take");
    hints_command(hints, "note", "note");
    hints_command(hints, "hold", "hold");
    hints_command(hints, "discard", "discard");
}

void triage_rare_hints(Hints *hints)
{
    hints_command(hints, "assign", "assign");
    hints_command(hints, "resolve", "resolve");
    hints_command(hints, "reopen", "reopen");
    hints_command(hints, "history", NULL);
    hints_command(hints, "erase", NULL);
}

void triage_entry_hints(Hints *hints)
{
    hints_command(hints, "edit", "edit");
    hints_request(hints, REQUEST_RELATED, "related");
    hints_command(hints, "reveal", NULL);
    hints_command(hints, "classify", NULL);
    hints_command(hints, "show", NULL);
}

void triage_entry_subject(const EntryRow *entry, const Command *command, Subject *subject)
{
    if (g_str_equal(command->name, "classify")) {
        subject->operands = g_strdup_printf("cause:%" G_GINT64_FORMAT, entry->cause);
        return;
    }
    subject->operands = g_strdup_printf("%" G_GINT64_FORMAT, entry->id);
    if (command->operand == OPERAND_FILTER) {
        subject->marks = selection_new();
        selection_add(subject->marks, entry->id, entry->version);
    }
}

static void add_related(GStrvBuilder *filters, const char *name, const char *value)
{
    g_autofree char *term = value && *value ? view_term(name, value) : NULL;
    g_autofree char *filter = term ? g_strconcat(term, " state:any", NULL) : NULL;
    if (filter)
        g_strv_builder_add(filters, filter);
}

static void open_related(View *view, int index)
{
    view_open(view, &entries_view, view_choice(view, index), NONE);
}

void triage_choose_related(View *view, const EntryRow *entry)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autofree char *cause = g_strdup_printf("%" G_GINT64_FORMAT, entry->cause);
    g_autofree char *batch = g_strdup_printf("%" G_GINT64_FORMAT, entry->batch);
    add_related(builder, "key", entry->key);
    add_related(builder, "correlation", entry->correlation_id);
    add_related(builder, "cause", cause);
    add_related(builder, "batch", entry->batch == NONE ? NULL : batch);
    add_related(builder, "route", entry->route);
    g_auto(GStrv) filters = g_strv_builder_end(builder);
    view_choose(view, "Related entries", (const char *const *)filters, open_related);
}
