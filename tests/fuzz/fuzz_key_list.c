/* The input is a column and a file. Its keys are text, each given once; how the file was saved
 * makes no difference; and as a column of a table they are read back as they are. */
#include "fuzzing.h"
#include "ward/core/filter/key_list.h"

/* Each key and then 01, or NULL if the file is refused. */
static char *keys_of(Span text, const char *column, bool all_known)
{
    g_autoptr(GBytes) file = g_bytes_new(text.data, text.size);
    g_autoptr(GError) error = NULL;
    g_autoptr(KeyList) list = key_list_parse("fuzz", g_steal_pointer(&file), column, "key", &error);
    g_autofree bool *known = memset(g_malloc(2 * text.size + 1), all_known, 2 * text.size + 1);
    g_autoptr(GPtrArray) remarks = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) keys = list ? key_list_settle(list, known, remarks, &error) : NULL;
    g_assert(!keys != !error);
    if (!keys)
        return NULL;
    GString *all = g_string_new(NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < keys->len; i++) {
        const char *key = key_list_candidates(list)[g_array_index(keys, guint, i)];
        check_text(key);
        g_assert_true(*key && g_hash_table_add(seen, (char *)key));
        g_string_append_c(g_string_append(all, key), '\1');
    }
    return g_string_free(all, false);
}

static void check_same(const char *keys, Span text, const char *column)
{
    g_autofree char *again = keys_of(text, column, false);
    g_assert_cmpstr(keys, ==, again);
}

static void check_as_table(const char *keys)
{
    g_autoptr(GString) table = g_string_new("n,key\n");
    for (Span rest = span_of(keys); rest.size;) {
        g_autofree char *key = take_text(&rest);
        /* Padding, wrapping and a repeated heading are dropped on purpose. */
        if (!g_ascii_isalnum(*key) || !g_ascii_isalnum(key[strlen(key) - 1]) ||
            g_str_equal(key, "key"))
            return;
        g_autoptr(GString) cell = g_string_new(key);
        g_string_replace(cell, "\"", "\"\"", 0);
        g_string_append_printf(table, "1,\"%s\"\n", cell->str);
    }
    check_same(keys, span_of(table->str), "key");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Span rest = {(const char *)data, size};
    g_autofree char *typed = take_text(&rest);
    const char *column = *typed && g_utf8_validate(typed, -1, NULL) ? typed : NULL;
    g_free(keys_of(rest, column, true));
    g_autofree char *text = take_text(&rest);
    if (!g_utf8_validate(text, -1, NULL) || strstr(text, "\uFEFF"))
        return 0;
    g_autofree char *keys = keys_of(span_of(text), column, false);
    if (keys)
        check_as_table(keys);

    g_autoptr(GString) saved = g_string_prepend(g_string_new(text), "\uFEFF");
    if (!strpbrk(text, "\r\"'"))
        g_string_replace(saved, "\n", "\r\n", 0);
    check_same(keys, span_of(saved->str), column);
    gsize wide_size = 0;
    g_autofree char *wide = g_convert(saved->str, -1, "UTF-16LE", "UTF-8", NULL, &wide_size, NULL);
    check_same(keys, (Span){wide, wide_size}, column);
    return 0;
}
