/* Myers' greedy algorithm, between the lines that both texts start and end with. */
#include "ward/core/payload/diff.h"

#include "ward/core/text.h"

#include <string.h>

enum { MAX_EDITS = 1500, MAX_COMPARISONS = 20 * 1000 * 1000 };

typedef struct {
    char **before;
    int before_count;
    char **after;
    int after_count;
} Texts;

static GStrv split_lines(const char *text)
{
    GPtrArray *lines = g_ptr_array_new();
    while (text && *text) {
        gsize size = strcspn(text, "\n");
        bool crlf = size > 0 && text[size] == '\n' && text[size - 1] == '\r';
        g_ptr_array_add(lines, g_strndup(text, crlf ? size - 1 : size));
        text += text[size] ? size + 1 : size;
    }
    g_ptr_array_add(lines, NULL);
    return (GStrv)g_ptr_array_free(lines, false);
}

/* A script has one DiffKind for each line of the whole diff. */
static void repeat(GArray *script, DiffKind kind, int count)
{
    while (count-- > 0)
        g_array_append_val(script, kind);
}

/* reach has a row for each number of edits d: for each diagonal k = x - y from -d to d, the
 * furthest x. */
static int reached(const GArray *reach, int d, int k)
{
    return d < 0 ? 0 : g_array_index(reach, int, d *(d + 1) / 2 + (k + d) / 2);
}

static bool comes_by_adding(const GArray *reach, int d, int k)
{
    return k == -d || (k != d && reached(reach, d - 1, k - 1) < reached(reach, d - 1, k + 1));
}

static int after_edit(const GArray *reach, int d, int k)
{
    return comes_by_adding(reach, d, k) ? reached(reach, d - 1, k + 1)
                                        : reached(reach, d - 1, k - 1) + 1;
}

static void trace(GArray *script, const GArray *reach, int d, int k)
{
    if (d > 0) {
        bool added = comes_by_adding(reach, d, k);
        trace(script, reach, d - 1, added ? k + 1 : k - 1);
        repeat(script, added ? DIFF_ADDED : DIFF_REMOVED, 1);
    }
    repeat(script, DIFF_SAME, reached(reach, d, k) - after_edit(reach, d, k));
}

/* False, adding nothing, when it would take too long. */
static bool add_shortest(GArray *script, Texts texts)
{
    g_autoptr(GArray) reach = g_array_new(false, false, sizeof(int));
    int comparisons = 0;
    for (int d = 0; d <= MAX_EDITS; d++) {
        for (int k = -d; k <= d && comparisons < MAX_COMPARISONS; k += 2) {
            int x = after_edit(reach, d, k);
            for (; x < texts.before_count && x - k < texts.after_count &&
                   strcmp(texts.before[x], texts.after[x - k]) == 0;
                 x++)
                comparisons++;
            g_array_append_val(reach, x);
            if (x == texts.before_count && x - k == texts.after_count) {
                trace(script, reach, d, k);
                return true;
            }
        }
    }
    return false;
}

static GArray *script_new(Texts texts)
{
    int shorter = MIN(texts.before_count, texts.after_count);
    int head = 0;
    int tail = 0;
    while (head < shorter && strcmp(texts.before[head], texts.after[head]) == 0)
        head++;
    while (head + tail < shorter && strcmp(texts.before[texts.before_count - 1 - tail],
                                           texts.after[texts.after_count - 1 - tail]) == 0)
        tail++;
    Texts middle = {texts.before + head, texts.before_count - head - tail, texts.after + head,
                    texts.after_count - head - tail};

    GArray *script = g_array_new(false, false, sizeof(DiffKind));
    repeat(script, DIFF_SAME, head);
    if (!add_shortest(script, middle)) {
        repeat(script, DIFF_REMOVED, middle.before_count);
        repeat(script, DIFF_ADDED, middle.after_count);
    }
    repeat(script, DIFF_SAME, tail);
    return script;
}

/* The first change at or after from, or the script's length. */
static guint next_change(const GArray *script, guint from)
{
    while (from < script->len && g_array_index(script, DiffKind, from) == DIFF_SAME)
        from++;
    return from;
}

typedef struct {
    guint before;
    guint after;
} Position;

static void add_hunk(GArray *lines, Texts texts, const DiffKind *kinds, guint count, Position *at)
{
    Position start = *at;
    guint title = lines->len;
    g_array_append_vals(lines, &(DiffLine){.kind = DIFF_HUNK}, 1);
    for (guint i = 0; i < count; i++) {
        DiffKind kind = kinds[i];
        GString *text = g_string_new(kind == DIFF_SAME ? " " : kind == DIFF_ADDED ? "+" : "-");
        text_append_escaped(text,
                            kind == DIFF_ADDED ? texts.after[at->after] : texts.before[at->before],
                            -1, TEXT_MULTI_LINE);
        g_array_append_vals(lines, &(DiffLine){kind, g_string_free(text, false)}, 1);
        at->before += kind != DIFF_ADDED;
        at->after += kind != DIFF_REMOVED;
    }
    guint removed = at->before - start.before;
    guint added = at->after - start.after;
    g_array_index(lines, DiffLine, title).text =
        g_strdup_printf("@@ -%u,%u +%u,%u @@", start.before + (removed > 0), removed,
                        start.after + (added > 0), added);
}

static void line_clear(gpointer line)
{
    g_free(((DiffLine *)line)->text);
}

GArray *diff_lines(const char *before, const char *after, guint context)
{
    g_auto(GStrv) old = split_lines(before);
    g_auto(GStrv) new = split_lines(after);
    Texts texts = {old, (int)g_strv_length(old), new, (int)g_strv_length(new)};
    g_autoptr(GArray) script = script_new(texts);
    context = MIN(context, script->len);

    GArray *lines = g_array_new(false, false, sizeof(DiffLine));
    g_array_set_clear_func(lines, line_clear);
    Position at = {0};
    guint done = 0;
    for (guint change = next_change(script, 0); change < script->len;) {
        guint start = change - MIN(change, context);
        guint end = 0;
        do {
            end = change + 1;
            change = next_change(script, end);
        } while (change < script->len && change - end <= 2 * context);
        end = MIN(end + context, script->len);
        at.before += start - done;
        at.after += start - done;
        add_hunk(lines, texts, &g_array_index(script, DiffKind, start), end - start, &at);
        done = end;
    }
    return lines;
}

char *diff_text(const char *before, const char *after, guint context)
{
    g_autoptr(GArray) lines = diff_lines(before, after, context);
    GString *out = g_string_new(NULL);
    for (guint i = 0; i < lines->len; i++)
        g_string_append_printf(out, "%s\n", g_array_index(lines, DiffLine, i).text);
    return g_string_free(out, false);
}
