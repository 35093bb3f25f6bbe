/* Completing paths and values. The entries in view are read only once a prompt has a use for them.
 */
#include "ward/console/fields.h"

#include "ward/console/frame.h"
#include "ward/store/fields/field_list.h"

enum { MOST_ENTRIES = 100 };

static const Duration PATIENCE = 500 * G_TIME_SPAN_MILLISECOND;

typedef struct {
    Task task;
    Console *console; /* the runner's thread must not use it */
    Rows *entries;    /* empty if the view lists none; then the next two say which */
    Id entry;
    Filter *filter;
    Rows *words;
} Reading;

static bool read_words(Task *task, Hospital *hospital, GError **error)
{
    Reading *self = (Reading *)task;
    if (!hospital_refresh(hospital, error))
        return false;
    g_autoptr(Rows) entries =
        self->entries->len
            ? g_ptr_array_ref(self->entries)
            : field_list_sample(hospital, self->entry, self->filter, MOST_ENTRIES, error);
    self->words = entries ? field_list(hospital, entries, PATIENCE, error) : NULL;
    return self->words != NULL;
}

static void take_words(Task *task)
{
    Reading *self = (Reading *)task;
    Console *console = self->console;
    console->fields.task = NULL;
    console->fields.words = self->words ? g_steal_pointer(&self->words) : rows_new();
    console_suggest(console);
    console_touch(console, 0);
}

static void free_reading(Task *task)
{
    Reading *self = (Reading *)task;
    g_ptr_array_unref(self->entries);
    filter_unref(self->filter);
    g_clear_pointer(&self->words, g_ptr_array_unref);
    g_free(self);
}

/* The word at the cursor, if a field stands there; *path is where the last path in it starts. */
static const char *word_for_field(const char *before, const char **path, bool *is_term)
{
    static const char *const options[] = {"--by ", "--sum ", "--columns ", "--unset "};
    const char *space = strrchr(before, ' ');
    const char *word = space ? space + 1 : before;
    const char *term = g_str_has_prefix(word, "not:") ? word + strlen("not:") : word;
    g_autofree char *earlier = g_strndup(before, (gsize)(word - before));
    *is_term = g_str_has_prefix(term, "field:");
    bool is_option = false;
    for (gsize i = 0; !g_str_has_prefix(before, "causes ") && i < G_N_ELEMENTS(options); i++)
        is_option |= g_str_has_suffix(earlier, options[i]);
    const char *comma = strrchr(word, ',');
    *path = *is_term ? term + strlen("field:") : comma ? comma + 1 : word;
    return *is_term || is_option ? word : NULL;
}

void field_words_want(Console *console, const char *before)
{
    const char *path = NULL;
    bool is_term = false;
    if (console->fields.words || console->fields.task || !word_for_field(before, &path, &is_term))
        return;
    const View *view = stack_top(console);
    const CellContext cells = view_cells(view);
    g_autofree char *text = fields_around(view);
    g_autoptr(Filter) around = filter_parse(text, FILTER_READ, cells.now, cells.zone, NULL);
    Reading *self = g_new(Reading, 1);
    *self =
        (Reading){.task = {.work = read_words, .done = take_words, .free = free_reading},
                  .console = console,
                  .entries = rows_new(),
                  .entry = view->ops->entry ? view->ops->entry(view) : NONE,
                  .filter = around && console->scope ? filter_join(around, console->scope) : NULL};
    const int first = view->table ? MAX(0, table_cursor(view->table) - MOST_ENTRIES / 2) : 0;
    for (int i = first; view->table && i < first + MOST_ENTRIES; i++) {
        const Row *row = table_row(view->table, i);
        if (row && row->shape == &entry_row_shape)
            g_ptr_array_add(self->entries, row_copy(row));
    }
    console->fields.task = &self->task;
    runner_start(console->command_runner, &self->task);
}

GStrv field_words(const Console *console, const char *before)
{
    const char *path = NULL;
    bool is_term = false;
    const char *word = word_for_field(before, &path, &is_term);
    if (!word)
        return NULL;
    g_autofree char *start = g_strndup(word, (gsize)(path - word));
    const bool wants_value = is_term && strchr(path, '=');
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (guint i = 0; console->fields.words && i < console->fields.words->len; i++) {
        const FieldRow *field = field_row_at(console->fields.words, i);
        const bool has_value = field->term && field->kind != DATUM_ABSENT;
        if (field->hidden || (wants_value && !has_value) || strpbrk(field->path, " ,=\""))
            continue;
        g_autofree char *whole = wants_value
                                     ? g_strconcat(start, field->term + strlen("field:"), NULL)
                                     : g_strconcat(start, field->path, is_term ? "=" : "", NULL);
        g_autofree char *safe = text_escape(whole, -1, TEXT_ONE_LINE);
        if (g_str_equal(safe, whole))
            g_strv_builder_add(words, whole);
    }
    return g_strv_builder_end(words);
}

void field_words_forget(Console *console)
{
    g_clear_pointer(&console->fields.task, runner_abandon);
    g_clear_pointer(&console->fields.words, g_ptr_array_unref);
}
