#include "ward/core/filter/key_list.h"

#include "cells.h"
#include "ward/core/error.h"
#include "ward/core/text.h"

#include <string.h>

/* A title and a few remarks may stand above the headings. */
enum { HEAD_ROWS = 10, CELLS_NAMED = 8, CELL_WIDTH = 30 };

#define DIGITS "0123456789"

struct KeyList {
    char *name;
    char *heading;
    GStringChunk *strings;
    GPtrArray *candidates; /* ends in NULL */
    GHashTable *indexes;   /* from a candidate to its index + 1; only while parsing */

    /* The two readings, of guint. Either is NULL where it does not apply. */
    GArray *lines;
    GArray *cells;
    GError *doubt; /* why there is no reading by cells */
    bool headed;   /* the cells were found under a heading, which is not among them */
    bool one_row;
};

void key_list_free(KeyList *list)
{
    if (!list)
        return;
    g_free(list->name);
    g_free(list->heading);
    g_string_chunk_free(list->strings);
    g_ptr_array_unref(list->candidates);
    g_clear_pointer(&list->indexes, g_hash_table_unref);
    g_clear_pointer(&list->lines, g_array_unref);
    g_clear_pointer(&list->cells, g_array_unref);
    g_clear_error(&list->doubt);
    g_free(list);
}

const char *const *key_list_candidates(const KeyList *list)
{
    return (const char *const *)list->candidates->pdata;
}

bool key_list_is_rounded(const char *key)
{
    if (!g_ascii_isdigit(*key++))
        return false;
    if (*key == '.' || *key == ',')
        key += 1 + strspn(key + 1, DIGITS);
    return g_ascii_strncasecmp(key, "E+", 2) == 0 && key[2] && !key[2 + strspn(key + 2, DIGITS)];
}

static void add_key(KeyList *list, GArray *reading, const char *key)
{
    guint index = GPOINTER_TO_UINT(g_hash_table_lookup(list->indexes, key));
    if (index == 0) {
        char *kept = g_string_chunk_insert(list->strings, key);
        g_ptr_array_add(list->candidates, kept);
        index = list->candidates->len;
        g_hash_table_insert(list->indexes, kept, GUINT_TO_POINTER(index));
    }
    index--;
    g_array_append_val(reading, index);
}

static void read_lines(KeyList *list, const char *text)
{
    g_autoptr(GString) line = g_string_new(NULL);
    list->lines = g_array_new(false, false, sizeof(guint));
    for (const char *at = text; *at; at += strspn(at, "\r\n")) {
        const gsize length = strcspn(at, "\r\n");
        g_string_append_len(g_string_truncate(line, 0), at, (gssize)length);
        g_string_set_size(line, strlen(g_strstrip(line->str)));
        at += length;
        if (line->len >= 2 && line->str[0] == '"' && line->str[line->len - 1] == '"') {
            g_string_erase(g_string_truncate(line, line->len - 1), 0, 1);
            g_string_replace(line, "\"\"", "\"", 0);
        }
        if (line->len > 0)
            add_key(list, list->lines, line->str);
    }
}

static const Cell *cell_at(const GArray *cells, guint index)
{
    return &g_array_index(cells, Cell, index);
}

/* "Order ID" heads the column of order_id. */
static bool is_heading(const char *cell, const char *name)
{
    g_autofree char *one = g_strdelimit(g_utf8_casefold(cell, -1), "_-", ' ');
    g_autofree char *other = g_strdelimit(g_utf8_casefold(name, -1), "_-", ' ');
    return g_str_equal(one, other);
}

/* The first row that has several cells, or else the first, as "1 'id', 2 'amount'". */
static char *name_columns(const GArray *cells)
{
    guint first = 0;
    while (first + 1 < cells->len && cell_at(cells, first + 1)->row != cell_at(cells, first)->row)
        first++;
    first = first + 1 < cells->len ? first : 0;
    GString *names = g_string_new(NULL);
    for (guint i = first; i < MIN(cells->len, first + CELLS_NAMED); i++) {
        const Cell *cell = cell_at(cells, i);
        g_autofree char *safe = text_escape(cell->text, -1, TEXT_ONE_LINE);
        g_autofree char *cut = text_cut(safe, CELL_WIDTH, "...");
        if (cell->row == cell_at(cells, first)->row)
            g_string_append_printf(names, "%s%u '%s'", i > first ? ", " : "", cell->column + 1,
                                   cut);
    }
    return g_string_free(names, false);
}

/* *found stays NULL if no cell near the top reads so. */
static bool find_heading(const KeyList *list, const GArray *cells, const char *name,
                         const Cell **found, GError **error)
{
    for (guint i = 0; i < cells->len && cell_at(cells, i)->row < HEAD_ROWS; i++) {
        const Cell *cell = cell_at(cells, i);
        if ((*found && cell->row != (*found)->row) || !is_heading(cell->text, name))
            continue;
        if (*found)
            return error_set(error, ERROR_INVALID,
                             "%s has two columns headed '%s'\nhint: add --keys-column %u or %u",
                             list->name, name, (*found)->column + 1, cell->column + 1);
        *found = cell;
    }
    return true;
}

/* `column` is NONE for every cell. Pages that were joined repeat the heading. */
static void take_cells(KeyList *list, const GArray *cells, int64_t column, const Cell *heading)
{
    list->cells = g_array_new(false, false, sizeof(guint));
    list->headed = heading != NULL;
    for (guint i = 0; i < cells->len; i++) {
        const Cell *cell = cell_at(cells, i);
        if ((column == NONE || cell->column == column) &&
            (!heading || (cell->row > heading->row && !g_str_equal(cell->text, heading->text))))
            add_key(list, list->cells, cell->text);
    }
}

static bool read_column(KeyList *list, const GArray *cells, const char *column, GError **error)
{
    const Cell *heading = NULL;
    int64_t number = NONE;
    if (!g_ascii_string_to_signed(column, 10, 1, G_MAXINT, &number, NULL) &&
        !find_heading(list, cells, column, &heading, error))
        return false;
    if (heading || number > 0)
        take_cells(list, cells, heading ? heading->column : number - 1, heading);
    if (list->cells && (heading || list->cells->len > 0))
        return true;
    g_autofree char *names = name_columns(cells);
    return error_set(error, ERROR_INVALID, "%s has no column '%s'\nhint: its columns are %s",
                     list->name, column, names);
}

static bool read_unchosen(KeyList *list, const GArray *cells, const char *name, GError **error)
{
    const guint rows = cell_at(cells, cells->len - 1)->row + 1;
    const Cell *heading = NULL;
    if (rows < cells->len && !find_heading(list, cells, name, &heading, error))
        return false;
    if (!heading && rows > 1 && rows < cells->len) {
        g_autofree char *names = name_columns(cells);
        return error_set(error, ERROR_INVALID,
                         "%s has several columns, and none is headed '%s': %s\n"
                         "hint: add --keys-column with a heading or a number, or "
                         "with " KEY_LIST_WHOLE_LINES " if each line is one key",
                         list->name, name, names);
    }
    list->one_row = rows == 1 && cells->len > 1;
    take_cells(list, cells, heading ? (int64_t)heading->column : NONE, heading);
    return true;
}

/* A list that was copied from JSON or SQL has brackets around all of it. */
static char *without_brackets(char *text)
{
    const char *first = text + strspn(text, " \t\r\n");
    char *last = text + strlen(g_strchomp(text)) - 1;
    const char closing = *first == '[' ? ']' : *first == '(' ? ')' : '\0';
    if (!closing || strchr(first, closing) != last)
        return text;
    *last = '\0';
    return (char *)first + 1;
}

#define WORD "(?:\"[^\"]*+\"|[^\\s,\"]++)"

/* "A, B and C." as "A, B, C". A key with spaces keeps its "and", and where several keys end in a
 * full stop, so does the last. Owned by the caller. */
static char *without_grammar(const char *line)
{
    g_autoptr(GRegex) last_pair =
        g_regex_new("((?:^|,)\\h*+" WORD "),?\\h++(?:and|or|&)\\h++(?=" WORD "\\.?$)",
                    G_REGEX_CASELESS, 0, NULL);
    char *plain = g_regex_replace(last_pair, line, -1, 0, "\\1, ", 0, NULL);
    if (!plain)
        return g_strdup(line);
    if (g_str_has_suffix(plain, ".") && strstr(plain, ", ") && !strstr(plain, ".,"))
        plain[strlen(plain) - 1] = '\0';
    return plain;
}

/* Each line break becomes one space. */
static void unwrap(char *text)
{
    char *end = text;
    for (const char *at = text; *at; at++) {
        if (*at != '\r' || at[1] != '\n')
            *end++ = *at;
    }
    *end = '\0';
    g_strdelimit(text, "\r\n", ' ');
}

/* A list from a message has bullets or numbers, or is a sentence, perhaps wrapped after its commas.
 * Owned by the caller. */
static char *as_plain_list(const char *text)
{
    g_autoptr(GRegex) bullet =
        g_regex_new("^[ \\t]*+(?:(?:[-*+\u2013]|\\d{1,5}[.)])[ \u00a0]|[\u2022\u25e6])\\h*+"
                    "(?=[^\\t;,|\\r\\n]++[,;]?\\h*+$)",
                    G_REGEX_MULTILINE, G_REGEX_MATCH_NEWLINE_ANYCRLF, NULL);
    g_autofree char *plain = g_regex_replace_literal(bullet, text, -1, 0, "", 0, NULL);
    if (!plain)
        return g_strdup(text);
    if (g_regex_match_simple("\\A\\s*+(?=\\V*\\d)(?:\\V*[^,\\v],\\h*+\\R)++\\V*[^,\\s]\\s*+\\z",
                             plain, 0, 0))
        unwrap(plain);
    g_autofree char *line = g_strstrip(g_strdup(plain));
    return strpbrk(line, "\t;|\r\n") ? g_steal_pointer(&plain) : without_grammar(line);
}

static bool read_cells(KeyList *list, char *text, const char *column, const char *heading,
                       GError **error)
{
    g_autoptr(GStringChunk) strings = g_string_chunk_new(G_MAXUINT16);
    g_autofree char *plain = column ? NULL : as_plain_list(text);
    g_autoptr(GArray) cells = cells_split(without_brackets(plain ? plain : text), strings);
    if (!cells)
        return error_set(error, ERROR_INVALID,
                         "%s has a quote that is not closed\n"
                         "hint: if each line is one key, add --keys-column " KEY_LIST_WHOLE_LINES,
                         list->name);
    if (cells->len == 0)
        return error_set(error, ERROR_INVALID, "%s has no keys\nhint: write one key a line",
                         list->name);
    return column ? read_column(list, cells, column, error)
                  : read_unchosen(list, cells, heading, error);
}

static char *decode(const char *name, GBytes *file, GError **error)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(file, &size);
    const bool is_wide =
        size >= 2 && (memcmp(data, "\xff\xfe", 2) == 0 || memcmp(data, "\xfe\xff", 2) == 0);
    g_autofree char *text =
        is_wide ? g_convert(data, (gssize)size, "UTF-8", "UTF-16", NULL, &size, NULL)
                : g_strndup(size ? data : "", size);
    if (text && g_utf8_validate_len(text, size, NULL))
        return g_steal_pointer(&text);
    error_set(error, ERROR_INVALID, "%s is not UTF-8 text\nhint: save it as CSV in UTF-8", name);
    return NULL;
}

KeyList *key_list_parse(const char *name, GBytes *file, const char *column, const char *heading,
                        GError **error)
{
    g_autofree char *decoded = decode(name, file, error);
    if (!decoded)
        return NULL;
    char *text = g_str_has_prefix(decoded, "\uFEFF") ? g_utf8_next_char(decoded) : decoded;
    if (!text[strspn(text, " \t\r\n")]) {
        error_set(error, ERROR_INVALID, "%s has no keys\nhint: write one key a line", name);
        return NULL;
    }
    g_autoptr(KeyList) list = g_new(KeyList, 1);
    *list = (KeyList){.name = g_strdup(name),
                      .heading = g_strdup(heading),
                      .strings = g_string_chunk_new(G_MAXUINT16),
                      .candidates = g_ptr_array_new_null_terminated(1, NULL, true),
                      .indexes = g_hash_table_new(g_str_hash, g_str_equal)};
    const bool by_lines = g_strcmp0(column, KEY_LIST_WHOLE_LINES) == 0;
    if (!column || by_lines)
        read_lines(list, text);
    if (!by_lines && !read_cells(list, text, column, heading, column ? error : &list->doubt) &&
        column)
        return NULL;
    g_clear_pointer(&list->indexes, g_hash_table_unref);
    return g_steal_pointer(&list);
}

static guint index_at(const GArray *reading, guint place)
{
    return g_array_index(reading, guint, place);
}

static const char *key_at(const KeyList *list, const GArray *reading, guint place)
{
    return list->candidates->pdata[index_at(reading, place)];
}

/* Whether an entry has, as its key, a whole line that is no cell. */
static bool knows_a_line(const KeyList *list, const bool *known)
{
    g_autofree bool *is_cell = g_new0(bool, list->candidates->len + 1);
    for (guint i = 0; list->cells && i < list->cells->len; i++)
        is_cell[index_at(list->cells, i)] = true;
    for (guint i = 0; list->lines && i < list->lines->len; i++) {
        if (known[index_at(list->lines, i)] && !is_cell[index_at(list->lines, i)])
            return true;
    }
    return false;
}

static bool has_digit(const char *text)
{
    return strpbrk(text, DIGITS) != NULL;
}

/* How many at the top are a title or a heading: words that no entry has, above keys with digits. */
static guint count_head(const KeyList *list, const GArray *reading, const bool *known)
{
    guint head = 0;
    for (guint i = 0; i + 1 < MIN(reading->len, HEAD_ROWS) && !known[index_at(reading, i)]; i++) {
        if (!has_digit(key_at(list, reading, i)))
            head = i + 1;
        else if (!strchr(key_at(list, reading, i), ' '))
            break;
    }
    guint numbered = 0;
    for (guint i = head; i < reading->len; i++)
        numbered += has_digit(key_at(list, reading, i));
    if (head > 0 && 2 * numbered > reading->len - head)
        return head;
    return reading->len > 0 && !known[index_at(reading, 0)] &&
           is_heading(key_at(list, reading, 0), list->heading);
}

GArray *key_list_settle(const KeyList *list, const bool *known, GPtrArray *remarks, GError **error)
{
    const bool by_lines = knows_a_line(list, known) || !(list->cells || list->doubt);
    const GArray *reading = by_lines ? list->lines : list->cells;
    if (!reading) {
        g_propagate_error(error, g_error_copy(list->doubt));
        return NULL;
    }
    if (by_lines && list->doubt)
        g_ptr_array_add(remarks, g_strdup("each line is taken whole, as one key"));
    if (!by_lines && list->one_row)
        g_ptr_array_add(remarks, g_strdup_printf("the line is taken as %u keys", reading->len));
    const bool may_have_head = by_lines ? list->cells || list->doubt : !list->headed;
    const guint head = may_have_head ? count_head(list, reading, known) : 0;
    for (guint i = 0; i < head; i++)
        g_ptr_array_add(remarks,
                        g_strdup_printf("'%s' is taken for a heading", key_at(list, reading, i)));

    g_autofree bool *taken = g_new0(bool, list->candidates->len + 1);
    g_autoptr(GArray) keys = g_array_new(false, false, sizeof(guint));
    for (guint i = 0; i < reading->len; i++) {
        const guint index = index_at(reading, i);
        if (i >= head && !taken[index])
            g_array_append_val(keys, index);
        taken[index] = true;
    }
    if (keys->len > 0)
        return g_steal_pointer(&keys);
    error_set(error, ERROR_INVALID, "%s has no keys\nhint: write one key a line", list->name);
    return NULL;
}
