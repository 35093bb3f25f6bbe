#include "cells.h"

#include "ward/core/filter/key_list.h"

#include <string.h>

#define SEPARATORS "\t;,|"
#define LINE_ENDS "\r\n"
#define SEPARATOR_LINE "sep="
#define CODE_FENCE "```" /* around a list that comes from a chat */

static bool is_padding(const char *at)
{
    const gunichar character = g_utf8_get_char(at);
    return g_unichar_isspace(character) || g_unichar_type(character) == G_UNICODE_FORMAT;
}

/* In place. */
static char *trim(char *text)
{
    char *end = text + strlen(text);
    while (end > text && is_padding(g_utf8_prev_char(end)))
        end = g_utf8_prev_char(end);
    *end = '\0';
    while (*text && is_padding(text))
        text = g_utf8_next_char(text);
    return text;
}

/* Where commas are decimal, 1,23E+11 is one cell. */
static bool is_decimal_comma(const char *line, const char *at)
{
    if (*at != ',' || at != line + 1 || !g_ascii_isdigit(*line))
        return false;
    g_autofree char *whole = g_strndup(line, strcspn(line, LINE_ENDS));
    return key_list_is_rounded(g_strchomp(whole));
}

/* The one that the most lines have outside quotes; of equals, the one least likely to be text. */
static char find_separator(const char *text)
{
    guint lines_with[sizeof SEPARATORS] = {0};
    const char *counted_on[sizeof SEPARATORS] = {0};
    const char *line = text;
    bool quoted = false;
    for (const char *at = text; *at; at++) {
        const char *separator = strchr(SEPARATORS, *at);
        if (*at == '"') {
            quoted = !quoted;
        } else if (!quoted && strchr(LINE_ENDS, *at)) {
            line = at + 1;
        } else if (!quoted && separator && !is_decimal_comma(line, at)) {
            const gsize which = strlen(SEPARATORS) - strlen(separator);
            lines_with[which] += counted_on[which] != line;
            counted_on[which] = line;
        }
    }
    gsize best = 0;
    for (gsize i = 1; i < strlen(SEPARATORS); i++)
        best = lines_with[i] > lines_with[best] ? i : best;
    if (lines_with[best] > 0)
        return SEPARATORS[best];
    const char *first = text + strspn(text, " " LINE_ENDS);
    const char *rest = first + strcspn(first, LINE_ENDS);
    return rest[strspn(rest, " " LINE_ENDS)] ? '\t' : ' ';
}

/* Returns where the cell ends, or NULL if its quote does not. A spreadsheet keeps a number's zeros
 * as ="007". */
static const char *take_cell(const char *at, char separator, GString *cell)
{
    const char ends[] = {separator, '\r', '\n', '\0'};
    at += separator == ' ' ? 0 : strspn(at, " ");
    at += g_str_has_prefix(at, "=\"");
    if (*at == '"') {
        for (at++; *at != '"' || at[1] == '"'; at += *at == '"' ? 2 : 1) {
            if (!*at)
                return NULL;
            g_string_append_c(cell, *at);
        }
        at++;
    }
    const gsize length = strcspn(at, ends);
    g_string_append_len(cell, at, (gssize)length);
    return at + length;
}

/* As in a list that was copied from SQL, or a cell that is marked as text. */
static char *without_wrapping(char *text)
{
    const gsize length = strlen(text);
    const gsize opening = g_str_has_prefix(text, "=\"") ? 2 : *text == '\'';
    if (opening == 0 || length <= opening || text[length - 1] != text[opening - 1])
        return text;
    text[length - 1] = '\0';
    return text + opening;
}

CellReader cells_begin(const Sheet *sheet)
{
    return (CellReader){
        .at = sheet->text, .separator = sheet->separator, .typed = g_string_new(NULL)};
}

void cells_clear(CellReader *reader)
{
    g_string_free(reader->typed, true);
}

const Cell *cells_next(CellReader *reader)
{
    while (reader->at && *reader->at) {
        const char *end =
            take_cell(reader->at, reader->separator, g_string_truncate(reader->typed, 0));
        reader->at = end ? end + (*end != '\0') : NULL;
        if (!end)
            return NULL;
        const char *bare = without_wrapping(trim(reader->typed->str));
        const bool is_cell = *bare && !g_str_has_prefix(bare, CODE_FENCE);
        reader->cell = (Cell){bare, reader->row, reader->column++};
        reader->row_has_cell |= is_cell;
        if (*end != reader->separator) {
            reader->row += reader->row_has_cell;
            reader->column = 0;
            reader->row_has_cell = false;
        }
        if (is_cell)
            return &reader->cell;
    }
    return NULL;
}

bool cells_survey(const char *text, Sheet *sheet)
{
    const gsize named_at = strlen(SEPARATOR_LINE);
    if (g_str_has_prefix(text, SEPARATOR_LINE) && strcspn(text, LINE_ENDS) == named_at + 1)
        *sheet = (Sheet){.text = text + named_at + 1, .separator = text[named_at]};
    else
        *sheet = (Sheet){.text = text, .separator = find_separator(text)};
    g_auto(CellReader) reader = cells_begin(sheet);
    for (const Cell *cell; (cell = cells_next(&reader)); sheet->cells++)
        sheet->rows = cell->row + 1;
    return reader.at != NULL;
}
