#include "ward/core/filter/key_list.h"

#include "cells.h"
#include "ward/core/error.h"
#include "ward/core/text.h"

#include <string.h>
#include <sys/mman.h>

/* A title and a few remarks may stand above the headings. */
enum { HEAD_ROWS = 10, CELLS_NAMED = 8, CELL_WIDTH = 30 };

/* The lines of a large table under its heading are tried as keys only at its top. */
enum { LARGE_BYTES = 8 * 1024 * 1024, SAMPLE_LINES = 1000 };

/* A multiple of every page size. */
enum { RELEASE_BYTES = 1024 * 1024 };

#define DIGITS "0123456789"

struct KeyList {
    char *name;
    char *heading;
    GStringChunk *strings;
    GPtrArray *candidates; /* ends in NULL */

    /* The two readings, of guint. Either is NULL where it does not apply. */
    GArray *lines;
    GArray *cells;
    GError *doubt; /* why there is no reading by cells */
    bool headed;   /* the cells were found under a heading, which is not among them */
    bool one_row;
    bool sampled; /* `lines` has only the first */
};

/* Both readings advance together, and the text behind them is given back. */
typedef struct {
    KeyList *list;
    char *text; /* owned */
    gsize size;
    gsize released;
    const char *next_line; /* NULL if no more are wanted */
    GString *line;
    guint *slots; /* a candidate's index + 1, by its hash; a GHashTable would take 32 bytes a key */
    guint slot_count;
} Parse;

static void parse_clear(Parse *parse)
{
    g_free(parse->text);
    g_string_free(parse->line, true);
    g_free(parse->slots);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Parse, parse_clear)

void key_list_free(KeyList *list)
{
    if (!list)
        return;
    g_free(list->name);
    g_free(list->heading);
    g_string_chunk_free(list->strings);
    g_ptr_array_unref(list->candidates);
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

static guint *slot_of(const Parse *parse, const char *key)
{
    guint at = g_str_hash(key) * 2654435761U % parse->slot_count;
    while (parse->slots[at] &&
           !g_str_equal(key, parse->list->candidates->pdata[parse->slots[at] - 1]))
        at = (at + 1) % parse->slot_count;
    return &parse->slots[at];
}

static void add_key(Parse *parse, GArray *reading, const char *key)
{
    GPtrArray *candidates = parse->list->candidates;
    if (candidates->len >= parse->slot_count / 2) {
        g_free(parse->slots);
        parse->slot_count = 2 * parse->slot_count + 63;
        parse->slots = g_new0(guint, parse->slot_count);
        for (guint i = 0; i < candidates->len; i++)
            *slot_of(parse, candidates->pdata[i]) = i + 1;
    }
    guint *slot = slot_of(parse, key);
    if (*slot == 0) {
        g_ptr_array_add(candidates, g_string_chunk_insert(parse->list->strings, key));
        *slot = candidates->len;
    }
    const guint index = *slot - 1;
    g_array_append_val(reading, index);
}

/* What stands before `at` reads as zeros afterwards. */
static void release_before(Parse *parse, const char *at)
{
    char *from = parse->text + parse->released;
    from += -(guintptr)from % RELEASE_BYTES;
    for (; at - from >= RELEASE_BYTES; from += RELEASE_BYTES) {
        (void)madvise(from, RELEASE_BYTES, MADV_DONTNEED);
        parse->released = (gsize)(from - parse->text) + RELEASE_BYTES;
    }
}

static void read_line(Parse *parse)
{
    const char *at = parse->next_line;
    const gsize length = strcspn(at, "\r\n");
    GString *line = g_string_append_len(g_string_truncate(parse->line, 0), at, (gssize)length);
    g_string_set_size(line, strlen(g_strstrip(line->str)));
    if (line->len >= 2 && line->str[0] == '"' && line->str[line->len - 1] == '"') {
        g_string_erase(g_string_truncate(line, line->len - 1), 0, 1);
        g_string_replace(line, "\"\"", "\"", 0);
    }
    if (line->len > 0)
        add_key(parse, parse->list->lines, line->str);
    at += length + strspn(at + length, "\r\n");
    const bool enough = parse->list->sampled && parse->list->lines->len == SAMPLE_LINES;
    parse->next_line = *at && !enough ? at : NULL;
}

static void read_last_lines(Parse *parse)
{
    while (parse->next_line) {
        release_before(parse, parse->next_line);
        read_line(parse);
    }
}

/* "Order ID" heads the column of order_id. */
static bool is_heading(const char *cell, const char *name)
{
    g_autofree char *one = g_strdelimit(g_utf8_casefold(cell, -1), "_-", ' ');
    g_autofree char *other = g_strdelimit(g_utf8_casefold(name, -1), "_-", ' ');
    return g_str_equal(one, other);
}

/* The first row that has several cells, or else the first, as "1 'id', 2 'amount'". */
static char *name_columns(const Sheet *sheet)
{
    guint row = 0;
    g_auto(CellReader) search = cells_begin(sheet);
    for (guint seen = 0; sheet->rows < sheet->cells && cells_next(&search)->row == seen; seen++)
        row = seen;
    GString *names = g_string_new(NULL);
    g_auto(CellReader) reader = cells_begin(sheet);
    guint named = 0;
    for (const Cell *cell;
         named < CELLS_NAMED && (cell = cells_next(&reader)) && cell->row <= row;) {
        if (cell->row < row)
            continue;
        g_autofree char *safe = text_escape(cell->text, -1, TEXT_ONE_LINE);
        g_autofree char *cut = text_cut(safe, CELL_WIDTH, "...");
        g_string_append_printf(names, "%s%u '%s'", named++ ? ", " : "", cell->column + 1, cut);
    }
    return g_string_free(names, false);
}

/* found->text stays NULL if no cell near the top reads so; else it is the list's. */
static bool find_heading(KeyList *list, const Sheet *sheet, const char *name, Cell *found,
                         GError **error)
{
    g_auto(CellReader) reader = cells_begin(sheet);
    for (const Cell *cell; (cell = cells_next(&reader)) && cell->row < HEAD_ROWS;) {
        if ((found->text && cell->row != found->row) || !is_heading(cell->text, name))
            continue;
        if (found->text)
            return error_set(error, ERROR_INVALID,
                             "%s has two columns headed '%s'\nhint: add --keys-column %u or %u",
                             list->name, name, found->column + 1, cell->column + 1);
        *found = (Cell){g_string_chunk_insert(list->strings, cell->text), cell->row, cell->column};
    }
    return true;
}

/* `column` is NONE for every cell. Pages that were joined repeat the heading. Once a cell is taken,
 * the sheet cannot be read again. */
static void take_cells(Parse *parse, const Sheet *sheet, int64_t column, Cell heading)
{
    KeyList *list = parse->list;
    list->cells = g_array_new(false, false, sizeof(guint));
    list->headed = heading.text != NULL;
    g_auto(CellReader) reader = cells_begin(sheet);
    for (const Cell *cell; (cell = cells_next(&reader));) {
        if ((column != NONE && cell->column != column) ||
            (heading.text && (cell->row <= heading.row || g_str_equal(cell->text, heading.text))))
            continue;
        add_key(parse, list->cells, cell->text);
        while (parse->next_line && parse->next_line < reader.at)
            read_line(parse);
        release_before(parse, reader.at);
    }
}

static bool read_column(Parse *parse, const Sheet *sheet, const char *column, GError **error)
{
    KeyList *list = parse->list;
    Cell heading = {0};
    int64_t number = NONE;
    if (!g_ascii_string_to_signed(column, 10, 1, G_MAXINT, &number, NULL) &&
        !find_heading(list, sheet, column, &heading, error))
        return false;
    if (heading.text || number > 0)
        take_cells(parse, sheet, heading.text ? heading.column : number - 1, heading);
    if (list->cells && (heading.text || list->cells->len > 0))
        return true;
    g_autofree char *names = name_columns(sheet);
    return error_set(error, ERROR_INVALID, "%s has no column '%s'\nhint: its columns are %s",
                     list->name, column, names);
}

static bool read_unchosen(Parse *parse, const Sheet *sheet, GError **error)
{
    KeyList *list = parse->list;
    Cell heading = {0};
    if (sheet->rows < sheet->cells && !find_heading(list, sheet, list->heading, &heading, error))
        return false;
    if (!heading.text && sheet->rows > 1 && sheet->rows < sheet->cells) {
        g_autofree char *names = name_columns(sheet);
        return error_set(error, ERROR_INVALID,
                         "%s has several columns, and none is headed '%s': %s\n"
                         "hint: add --keys-column with a heading or a number, or "
                         "with " KEY_LIST_WHOLE_LINES " if each line is one key",
                         list->name, list->heading, names);
    }
    list->one_row = sheet->rows == 1 && sheet->cells > 1;
    list->sampled =
        heading.text && parse->next_line && parse->size > LARGE_BYTES && sheet->rows > SAMPLE_LINES;
    take_cells(parse, sheet, heading.text ? (int64_t)heading.column : NONE, heading);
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

static bool is_wrapped(const char *text)
{
    return g_regex_match_simple("\\A\\s*+(?=\\V*\\d)(?:\\V*[^,\\v],\\h*+\\R)++\\V*[^,\\s]\\s*+\\z",
                                text, 0, 0);
}

static bool is_one_line(char *text)
{
    return !strpbrk(g_strchomp(text) + strspn(text, " \t\r\n"), "\t;|\r\n");
}

/* A list from a message has bullets, numbers or brackets, or is a sentence, perhaps wrapped after
 * its commas. Owned by the caller, or NULL if the text is none of those. */
static char *as_plain_list(char *text)
{
    g_autoptr(GRegex) bullet =
        g_regex_new("^[ \\t]*+(?:(?:[-*+\u2013]|\\d{1,5}[.)])[ \u00a0]|[\u2022\u25e6])\\h*+"
                    "(?=[^\\t;,|\\r\\n]++[,;]?\\h*+$)",
                    G_REGEX_MULTILINE, G_REGEX_MATCH_NEWLINE_ANYCRLF, NULL);
    if (!is_one_line(text) && !strchr("[(", text[strspn(text, " \t\r\n")]) &&
        !g_regex_match(bullet, text, 0, NULL) && !is_wrapped(text))
        return NULL;
    g_autofree char *plain = g_regex_replace_literal(bullet, text, -1, 0, "", 0, NULL);
    if (!plain)
        return g_strdup(text);
    if (is_wrapped(plain))
        unwrap(plain);
    return is_one_line(plain) ? without_grammar(g_strchug(plain)) : g_steal_pointer(&plain);
}

static bool read_cells(Parse *parse, char *text, const char *column, GError **error)
{
    char *plain = column ? NULL : as_plain_list(text);
    if (plain) {
        read_last_lines(parse);
        g_free(parse->text);
        text = parse->text = plain;
        parse->released = 0;
    }
    Sheet sheet;
    if (!cells_survey(without_brackets(text), &sheet))
        return error_set(error, ERROR_INVALID,
                         "%s has a quote that is not closed\n"
                         "hint: if each line is one key, add --keys-column " KEY_LIST_WHOLE_LINES,
                         parse->list->name);
    if (sheet.cells == 0)
        return error_set(error, ERROR_INVALID, "%s has no keys\nhint: write one key a line",
                         parse->list->name);
    return column ? read_column(parse, &sheet, column, error) : read_unchosen(parse, &sheet, error);
}

static bool decode(Parse *parse, const char *name, GBytes *file, GError **error)
{
    gsize size = 0;
    g_autofree char *data = g_bytes_unref_to_data(file, &size);
    parse->size = size;
    if (size >= 2 && (memcmp(data, "\xff\xfe", 2) == 0 || memcmp(data, "\xfe\xff", 2) == 0)) {
        parse->text = g_convert(data, (gssize)size, "UTF-8", "UTF-16", NULL, &parse->size, NULL);
    } else {
        parse->text = g_realloc(g_steal_pointer(&data), size + 1);
        parse->text[size] = '\0';
    }
    if (parse->text && g_utf8_validate_len(parse->text, parse->size, NULL))
        return true;
    error_set(error, ERROR_INVALID, "%s is not UTF-8 text\nhint: save it as CSV in UTF-8", name);
    return false;
}

KeyList *key_list_parse(const char *name, GBytes *file, const char *column, const char *heading,
                        GError **error)
{
    g_auto(Parse) parse = {.line = g_string_new(NULL)};
    if (!decode(&parse, name, file, error))
        return NULL;
    char *text = g_str_has_prefix(parse.text, "\uFEFF") ? g_utf8_next_char(parse.text) : parse.text;
    if (!text[strspn(text, " \t\r\n")]) {
        error_set(error, ERROR_INVALID, "%s has no keys\nhint: write one key a line", name);
        return NULL;
    }
    g_autoptr(KeyList) list = g_new(KeyList, 1);
    *list = (KeyList){.name = g_strdup(name),
                      .heading = g_strdup(heading),
                      .strings = g_string_chunk_new(RELEASE_BYTES),
                      .candidates = g_ptr_array_new_null_terminated(1, NULL, true)};
    parse.list = list;
    const bool by_lines = g_strcmp0(column, KEY_LIST_WHOLE_LINES) == 0;
    if (!column || by_lines) {
        list->lines = g_array_new(false, false, sizeof(guint));
        parse.next_line = text;
    }
    if (!by_lines && !read_cells(&parse, text, column, column ? error : &list->doubt) && column)
        return NULL;
    read_last_lines(&parse);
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

GArray *key_list_settle(KeyList *list, const bool *known, GPtrArray *remarks, GError **error)
{
    const bool by_lines = knows_a_line(list, known) || !(list->cells || list->doubt);
    const GArray *reading = by_lines ? list->lines : list->cells;
    if (!reading) {
        g_propagate_error(error, g_error_copy(list->doubt));
        return NULL;
    }
    if (by_lines && list->sampled) {
        error_set(error, ERROR_INVALID,
                  "%s has a column headed '%s', yet an entry has a whole line of it as its key\n"
                  "hint: add --keys-column with that heading, or with " KEY_LIST_WHOLE_LINES
                  " if each line is one key",
                  list->name, list->heading);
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
    g_clear_pointer(&list->lines, g_array_unref);
    g_clear_pointer(&list->cells, g_array_unref);
    if (keys->len > 0)
        return g_steal_pointer(&keys);
    error_set(error, ERROR_INVALID, "%s has no keys\nhint: write one key a line", list->name);
    return NULL;
}
