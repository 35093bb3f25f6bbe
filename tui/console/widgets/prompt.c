#include "ward/console/prompt.h"

#include "ward/console/names.h"

#include <string.h>

enum { LONGEST_TEXT = 4096, LONGEST_HISTORY = 200 };

struct Prompt {
    char *label;
    char *about;
    char *problem;
    GString *text;
    gsize cursor;
    gsize scroll; /* the first byte in sight */

    GPtrArray *history;
    guint recalled; /* an index into history; its length for the line being typed */
    char *draft;    /* that line, while another is recalled */

    GPtrArray *suggestions; /* of char * */
    int cycling;            /* the suggestion that Tab last put in, or -1 */
};

Prompt *prompt_new(const char *label, const char *about, const char *text, GPtrArray *history)
{
    Prompt *prompt = g_new0(Prompt, 1);
    prompt->label = g_strdup(label);
    prompt->about = g_strdup(about);
    prompt->text = g_string_new(text);
    prompt->cursor = prompt->text->len;
    prompt->history = history;
    prompt->recalled = history->len;
    prompt->suggestions = g_ptr_array_new_with_free_func(g_free);
    prompt->cycling = -1;
    return prompt;
}

void prompt_free(Prompt *prompt)
{
    g_free(prompt->label);
    g_free(prompt->about);
    g_free(prompt->problem);
    g_free(prompt->draft);
    g_string_free(prompt->text, TRUE);
    g_ptr_array_unref(prompt->suggestions);
    g_free(prompt);
}

const char *prompt_text(const Prompt *prompt)
{
    return prompt->text->str;
}

char *prompt_before(const Prompt *prompt)
{
    return g_strndup(prompt->text->str, prompt->cursor);
}

void prompt_object(Prompt *prompt, const char *problem)
{
    g_free(prompt->problem);
    prompt->problem = g_strdup(problem);
}

/* A character and its combining marks move as one. */
static gsize step(const Prompt *prompt, int direction)
{
    const char *text = prompt->text->str;
    const char *at = text + prompt->cursor;
    while (direction < 0 ? at > text : *at != '\0') {
        at = direction < 0 ? g_utf8_prev_char(at) : g_utf8_next_char(at);
        if (!g_unichar_ismark(g_utf8_get_char(at)))
            break;
    }
    return (gsize)(at - text);
}

static gsize word_start(const Prompt *prompt, bool over_spaces)
{
    gsize at = prompt->cursor;
    while (over_spaces && at > 0 && prompt->text->str[at - 1] == ' ')
        at--;
    while (at > 0 && prompt->text->str[at - 1] != ' ')
        at--;
    return at;
}

static void erase(Prompt *prompt, gsize from, gsize to)
{
    g_string_erase(prompt->text, (gssize)from, (gssize)(to - from));
    prompt->cursor = from;
}

static void insert(Prompt *prompt, const char *text)
{
    if (prompt->text->len + strlen(text) > LONGEST_TEXT) {
        prompt_object(prompt, "that would be longer than 4,096 bytes, so it was not put in");
        return;
    }
    g_string_insert(prompt->text, (gssize)prompt->cursor, text);
    prompt->cursor += strlen(text);
}

/* The lines of a paste join up; none of them acts as Enter. */
static void paste(Prompt *prompt, const char *bytes)
{
    g_autofree char *valid = g_utf8_make_valid(bytes, -1);
    g_autoptr(GRegex) breaks = g_regex_new("[\r\n\t]+", 0, 0, NULL);
    for (gsize end = strlen(valid); end > 0 && strchr("\r\n", valid[end - 1]); end--)
        valid[end - 1] = '\0';
    g_autofree char *line = g_regex_replace_literal(breaks, valid, -1, 0, " ", 0, NULL);
    insert(prompt, line);
}

static void recall(Prompt *prompt, int direction)
{
    const guint count = prompt->history->len;
    if (prompt->recalled == (direction < 0 ? 0 : count))
        return;
    if (prompt->recalled == count) {
        g_free(prompt->draft);
        prompt->draft = g_strdup(prompt->text->str);
    }
    prompt->recalled += direction;
    g_string_assign(prompt->text, prompt->recalled == count
                                      ? prompt->draft
                                      : prompt->history->pdata[prompt->recalled]);
    prompt->cursor = prompt->text->len;
}

static void remember(Prompt *prompt)
{
    guint index = 0;
    if (g_ptr_array_find_with_equal_func(prompt->history, prompt->text->str, g_str_equal, &index))
        g_ptr_array_remove_index(prompt->history, index);
    if (prompt->history->len >= LONGEST_HISTORY)
        g_ptr_array_remove_index(prompt->history, 0);
    if (prompt->text->len)
        g_ptr_array_add(prompt->history, g_strdup(prompt->text->str));
    prompt->recalled = prompt->history->len;
}

/* Of "route:a,b", how much comes before the value in hand; 0 for a word without one. */
static gsize value_start(const char *typed)
{
    const char *colon = strchr(typed + (g_str_has_prefix(typed, "not:") ? strlen("not:") : 0), ':');
    const char *comma = colon ? strrchr(colon, ',') : NULL;
    return colon ? (gsize)((comma ? comma : colon) + 1 - typed) : 0;
}

static void add_suggestions(Prompt *prompt, GStrv words, const char *typed, bool anywhere)
{
    const gsize fixed = anywhere ? value_start(typed) : strlen(typed);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (; words && *words; words++) {
        if (strncmp(*words, typed, fixed) == 0 &&
            (!typed[fixed] || text_find(*words + fixed, -1, typed + fixed) >= 0) &&
            g_hash_table_add(seen, *words))
            g_ptr_array_add(prompt->suggestions, g_strdup(*words));
    }
}

void prompt_suggest(Prompt *prompt, GStrv words)
{
    const gsize start = word_start(prompt, false);
    g_autofree char *typed = g_strndup(prompt->text->str + start, prompt->cursor - start);
    if (prompt->cycling < 0) {
        g_ptr_array_set_size(prompt->suggestions, 0);
        add_suggestions(prompt, words, typed, false);
        /* Long names begin alike, so a value may be known by any part of it. */
        if (!prompt->suggestions->len && value_start(typed))
            add_suggestions(prompt, words, typed, true);
    }
    g_strfreev(words);
}

/* One suggestion is taken; several are tried in turn. */
static void complete(Prompt *prompt, int direction)
{
    const int count = (int)prompt->suggestions->len;
    if (!count)
        return;
    const int from = prompt->cycling < 0 && direction < 0 ? 0 : prompt->cycling;
    const int index = (from + direction + count) % count;
    const char *word = prompt->suggestions->pdata[index];
    /* A quoted suggestion may hold spaces, so the one before is taken out by its length. */
    const char *tried = prompt->cycling < 0 ? NULL : prompt->suggestions->pdata[prompt->cycling];
    erase(prompt,
          tried ? prompt->cursor - MIN(strlen(tried), prompt->cursor) : word_start(prompt, false),
          prompt->cursor);
    insert(prompt, word);
    if (count > 1)
        prompt->cycling = index;
    else if (!g_str_has_suffix(word, ":") && !g_str_has_suffix(word, "="))
        insert(prompt, " ");
}

static void edit(Prompt *prompt, Key key)
{
    if (key == PRESS_LEFT || key == PRESS_CONTROL('b')) {
        prompt->cursor = step(prompt, -1);
    } else if (key == PRESS_RIGHT || key == PRESS_CONTROL('f')) {
        prompt->cursor = step(prompt, 1);
    } else if (key == PRESS_HOME || key == PRESS_CONTROL('a')) {
        prompt->cursor = 0;
    } else if (key == PRESS_END || key == PRESS_CONTROL('e')) {
        prompt->cursor = prompt->text->len;
    } else if (key == PRESS_UP || key == PRESS_CONTROL('p')) {
        recall(prompt, -1);
    } else if (key == PRESS_DOWN || key == PRESS_CONTROL('n')) {
        recall(prompt, 1);
    } else if (key == PRESS_BACKSPACE) {
        erase(prompt, step(prompt, -1), prompt->cursor);
    } else if (key == PRESS_DELETE || key == PRESS_CONTROL('d')) {
        erase(prompt, prompt->cursor, step(prompt, 1));
    } else if (key == PRESS_CONTROL('w')) {
        erase(prompt, word_start(prompt, true), prompt->cursor);
    } else if (key == PRESS_CONTROL('u')) {
        erase(prompt, 0, prompt->cursor);
    } else if (key == PRESS_CONTROL('k')) {
        erase(prompt, prompt->cursor, prompt->text->len);
    } else if (key < PRESS_UP && !g_unichar_iscntrl(key)) {
        char character[8] = "";
        g_unichar_to_utf8(key, character);
        insert(prompt, character);
    }
}

PromptResult prompt_handle(Prompt *prompt, const Input *input)
{
    if (input->kind != INPUT_KEY && input->kind != INPUT_PASTE)
        return PROMPT_EDITING;
    prompt_object(prompt, NULL);
    if (input->key == PRESS_TAB || input->key == PRESS_SHIFT_TAB) {
        complete(prompt, input->key == PRESS_TAB ? 1 : -1);
        return PROMPT_EDITING;
    }
    prompt->cycling = -1;
    if (input->key == PRESS_ENTER || input->key == PRESS_ESCAPE) {
        /* A dismissed line is kept too: Esc is easily pressed halfway through a long note. */
        remember(prompt);
        return input->key == PRESS_ENTER ? PROMPT_ACCEPTED : PROMPT_DISMISSED;
    }
    if (input->kind == INPUT_PASTE)
        paste(prompt, input->text);
    else
        edit(prompt, input->key);
    return PROMPT_EDITING;
}

/* Of "state:open,held", the part that is news. */
static const char *last_part(const char *word)
{
    const char *part = word;
    for (const char *at = word; *at; at++)
        part = strchr(":,", *at) && at[1] ? at + 1 : part;
    return part;
}

/* Owned by the caller. */
static char *suggestion_at(const Prompt *prompt, int index, int room)
{
    enum { IN_SIGHT = 3, GAP = 2 };
    const int count = MIN((int)prompt->suggestions->len, IN_SIGHT);
    return names_cut_within(last_part(prompt->suggestions->pdata[index]), room / count - GAP);
}

static void draw_suggestions(const Prompt *prompt, Pen pen)
{
    enum { BEFORE_CURRENT = 2 };
    pen_fill(&pen, STYLE_TEXT);
    pen_put(&pen, STYLE_ACCENT, " tab ");
    const int room = pen_room(&pen);
    for (int i = MAX(0, prompt->cycling - BEFORE_CURRENT);
         i < (int)prompt->suggestions->len && pen_room(&pen) > 0; i++) {
        g_autofree char *text = suggestion_at(prompt, i, room);
        pen_skip(&pen, 1);
        pen_put(&pen, i == prompt->cycling ? STYLE_MATCH : STYLE_QUIET, text);
        pen_skip(&pen, 1);
    }
}

static int width_to_cursor(const Prompt *prompt)
{
    g_autofree char *part =
        g_strndup(prompt->text->str + prompt->scroll, prompt->cursor - prompt->scroll);
    return canvas_width(part);
}

int prompt_draw(Prompt *prompt, Rect area)
{
    Pen pen = pen_at(rect_take_bottom(&area, 1), 0);
    if (prompt->suggestions->len && !prompt->problem)
        draw_suggestions(prompt, pen_at(rect_take_bottom(&area, 1), 0));
    if (prompt->problem || prompt->about)
        canvas_remark(area, prompt->problem ? STYLE_BAD : STYLE_STRONG,
                      prompt->problem ? prompt->problem : prompt->about);

    pen_fill(&pen, STYLE_TEXT);
    pen_printf(&pen, STYLE_ACCENT, " %s ", prompt->label);
    const char *text = prompt->text->str;
    const char *first = text + prompt->cursor;
    /* No character is narrower than one column but a mark, so start a screenful back. */
    for (int i = 0; i < pen_room(&pen) && first > text; i++)
        first = g_utf8_prev_char(first);
    prompt->scroll = (gsize)(first - text);
    while (prompt->scroll < prompt->cursor && width_to_cursor(prompt) >= pen_room(&pen) - 1)
        prompt->scroll = (gsize)(g_utf8_next_char(text + prompt->scroll) - text);
    const int column = pen.x + width_to_cursor(prompt);
    pen_put(&pen, STYLE_TEXT, text + prompt->scroll);
    return column;
}
