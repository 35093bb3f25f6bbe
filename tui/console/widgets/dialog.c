#include "ward/console/dialog.h"

#include "ward/console/names.h"

#include <string.h>

enum { NARROWEST = 48, WIDEST = 110, LONGEST_COUNT = 12, LONGEST_TYPED = 1000 };

typedef struct {
    Key key;
    char *label;
} Choice;

struct Dialog {
    DialogKind kind;
    char *title;
    Pager *headline;
    Pager *body;
    GArray *choices; /* of Choice */
    GArray *shown;   /* of int: the choices that have what was typed */
    int cursor;      /* in shown */
    const char *advice;
    int64_t count; /* to be typed, or NONE */
    GString *typed;
    bool mistyped;
    guint warnings; /* the body's first lines */
    int seen;       /* how many of the body's first lines of the screen have been drawn */
    int seen_width; /* at this width */
    bool unseen;    /* as last drawn, some warning stands in the way of accepting */
    Rect choices_area;
    int first_choice; /* in sight */
};

static void clear_choice(gpointer choice)
{
    g_free(((Choice *)choice)->label);
}

Dialog *dialog_new(DialogKind kind, const char *title, Style style, const char *headline)
{
    Dialog *dialog = g_new0(Dialog, 1);
    dialog->kind = kind;
    dialog->title = g_strdup(title);
    dialog->headline = pager_new();
    dialog->body = pager_new();
    dialog->choices = g_array_new(FALSE, FALSE, sizeof(Choice));
    g_array_set_clear_func(dialog->choices, clear_choice);
    dialog->shown = g_array_new(FALSE, FALSE, sizeof(int));
    dialog->count = NONE;
    dialog->typed = g_string_new(NULL);
    g_autoptr(Page) page = page_new();
    page_put(page, style, headline);
    pager_set_page(dialog->headline, page);
    return dialog;
}

void dialog_free(Dialog *dialog)
{
    g_free(dialog->title);
    pager_free(dialog->headline);
    pager_free(dialog->body);
    g_array_unref(dialog->choices);
    g_array_unref(dialog->shown);
    g_string_free(dialog->typed, TRUE);
    g_free(dialog);
}

void dialog_set_page(Dialog *dialog, Page *page)
{
    pager_set_page(dialog->body, page);
}

void dialog_add_choice(Dialog *dialog, Key key, const char *label)
{
    /* A confirmation needs its digits for the count, and y, n and the letters that scroll. */
    const char *keys = dialog->kind == DIALOG_MENU ? "123456789" : "abcdefimopr";
    if (!key && dialog->choices->len < strlen(keys))
        key = (Key)keys[dialog->choices->len];
    const Choice choice = {key, g_strdup(label)};
    const int index = (int)dialog->choices->len;
    g_array_append_val(dialog->choices, choice);
    g_array_append_val(dialog->shown, index);
}

void dialog_allow_typed(Dialog *dialog, const char *advice)
{
    dialog->advice = advice;
}

const char *dialog_typed(const Dialog *dialog)
{
    return dialog->typed->str;
}

void dialog_require_count(Dialog *dialog, int64_t count)
{
    dialog->count = count;
}

void dialog_require_sight(Dialog *dialog, guint lines)
{
    dialog->warnings = lines;
    dialog->unseen = lines > 0;
}

/* After each drawing of the body. */
static void note_sight(Dialog *dialog, Rect body)
{
    const int needed = pager_height_of(dialog->body, dialog->warnings);
    const int top = pager_top(dialog->body);
    if (needed <= body.height || body.width != dialog->seen_width)
        dialog->seen = 0;
    dialog->seen_width = body.width;
    if (top <= dialog->seen)
        dialog->seen = MAX(dialog->seen, top + body.height);
    dialog->unseen = dialog->seen < needed;
}

static const Choice *choice_at(const Dialog *dialog, int index)
{
    return &g_array_index(dialog->choices, Choice, index);
}

static int type_count(Dialog *dialog, Key key)
{
    dialog->mistyped = false;
    if (key == PRESS_BACKSPACE && dialog->typed->len)
        g_string_truncate(dialog->typed, dialog->typed->len - 1);
    if (key >= '0' && key <= '9' && dialog->typed->len < LONGEST_COUNT)
        g_string_append_c(dialog->typed, (char)key);
    if (key != PRESS_ENTER)
        return DIALOG_OPEN;
    if (g_ascii_strtoll(dialog->typed->str, NULL, 10) == dialog->count)
        return DIALOG_ACCEPTED;
    dialog->mistyped = true;
    g_string_truncate(dialog->typed, 0);
    return DIALOG_OPEN;
}

/* The index of a choice by its place among those shown, or DIALOG_OPEN if there is none. */
static int shown_at(const Dialog *dialog, int place)
{
    return place < (int)dialog->shown->len ? g_array_index(dialog->shown, int, place) : DIALOG_OPEN;
}

/* How well a label is named by what was typed: its value whole, its start, or only a part. */
static int closeness(const char *label, const char *typed)
{
    const char *colon = strchr(label, ':');
    if (g_str_equal(label, typed) || (colon && g_str_equal(colon + 1, typed)))
        return 2;
    return g_str_has_prefix(label, typed);
}

static void narrow(Dialog *dialog)
{
    g_auto(GStrv) words = g_strsplit(dialog->typed->str, " ", -1);
    int best = 0;
    g_array_set_size(dialog->shown, 0);
    dialog->cursor = 0;
    for (int i = 0; i < (int)dialog->choices->len; i++) {
        const char *label = choice_at(dialog, i)->label;
        GStrv word = words;
        while (*word && (!**word || text_find(label, -1, *word) >= 0))
            word++;
        if (*word)
            continue;
        if (closeness(label, dialog->typed->str) > best) {
            best = closeness(label, dialog->typed->str);
            dialog->cursor = (int)dialog->shown->len;
        }
        g_array_append_val(dialog->shown, i);
    }
}

static bool type_ahead(Dialog *dialog, const Input *input, Key key)
{
    GString *typed = dialog->typed;
    if (key == PRESS_BACKSPACE && typed->len) {
        g_string_truncate(typed, (gsize)(g_utf8_prev_char(typed->str + typed->len) - typed->str));
    } else if (key == PRESS_CONTROL('u')) {
        g_string_truncate(typed, 0);
    } else if (input->kind == INPUT_PASTE && typed->len < LONGEST_TYPED) {
        g_autofree char *text = text_clean(input->text, -1, LONGEST_TYPED);
        g_string_append(typed, g_strstrip(text));
    } else if (key && key < PRESS_UP && !g_unichar_iscntrl(key)) {
        if (typed->len < LONGEST_TYPED)
            g_string_append_unichar(typed, key);
    } else {
        return false;
    }
    narrow(dialog);
    return true;
}

static int handle_menu(Dialog *dialog, const Input *input, Key key, Request request)
{
    const int count = (int)dialog->shown->len;
    const int page = MAX(1, dialog->choices_area.height - 1);
    if (key == PRESS_ESCAPE)
        return DIALOG_DISMISSED;
    if (key == PRESS_ENTER)
        return !count && dialog->advice ? DIALOG_TYPED : shown_at(dialog, dialog->cursor);
    if (type_ahead(dialog, input, key) || !count)
        return DIALOG_OPEN;
    if (request == REQUEST_DOWN || request == REQUEST_UP)
        dialog->cursor = (dialog->cursor + (request == REQUEST_UP ? count - 1 : 1)) % count;
    else if (request == REQUEST_PAGE_UP || request == REQUEST_FIRST)
        dialog->cursor = request == REQUEST_FIRST ? 0 : MAX(0, dialog->cursor - page);
    else if (request == REQUEST_PAGE_DOWN || request == REQUEST_LAST)
        dialog->cursor =
            request == REQUEST_LAST ? count - 1 : MIN(count - 1, dialog->cursor + page);
    return DIALOG_OPEN;
}

/* In a menu, a digit is text once typing has begun. */
static bool has_keys(const Dialog *dialog)
{
    return dialog->kind != DIALOG_MENU || !dialog->typed->len;
}

int dialog_handle(Dialog *dialog, const Input *input, Request request)
{
    if (input->kind == INPUT_CLICK && rect_contains(dialog->choices_area, input->x, input->y))
        return shown_at(dialog, dialog->first_choice + input->y - dialog->choices_area.y);
    const Key key = input->kind == INPUT_KEY ? input->key : 0;
    for (int i = 0; key && has_keys(dialog) && i < (int)dialog->choices->len; i++) {
        if (choice_at(dialog, i)->key == key)
            return i;
    }
    if (dialog->kind == DIALOG_MENU)
        return handle_menu(dialog, input, key, request);
    if (key == PRESS_ESCAPE || key == 'q' || key == 'n' || key == 'N')
        return DIALOG_DISMISSED;
    if (pager_handle(dialog->body, &(Event){request, -1, -1}) || dialog->kind == DIALOG_NOTICE)
        return DIALOG_OPEN;
    if (dialog->unseen && (dialog->count != NONE ? key == PRESS_ENTER : key == 'y' || key == 'Y')) {
        pager_scroll_to(dialog->body, dialog->seen);
        return DIALOG_OPEN;
    }
    if (dialog->count != NONE)
        return type_count(dialog, key);
    /* Not Enter, which has just ended a prompt and is easily pressed twice. */
    return key == 'y' || key == 'Y' ? DIALOG_ACCEPTED : DIALOG_OPEN;
}

static int widest_line(const Pager *pager)
{
    const GArray *lines = pager_page(pager)->lines;
    int widest = 0;
    for (guint i = 0; i < lines->len; i++) {
        const int width = text_width(g_array_index(lines, PageLine, i).text->str);
        widest = MAX(widest, width);
    }
    return widest;
}

static int wanted_width(const Dialog *dialog)
{
    const int widths[] = {widest_line(dialog->headline), widest_line(dialog->body),
                          dialog->count != NONE || dialog->advice ? 64 : NARROWEST};
    int wanted = MAX(MAX(widths[0], widths[1]), widths[2]);
    for (int i = 0; i < (int)dialog->choices->len; i++) {
        const int width = canvas_width(choice_at(dialog, i)->label) + 5;
        wanted = MAX(wanted, width);
    }
    return MIN(wanted, WIDEST);
}

static void draw_choices(Dialog *dialog, Rect area)
{
    dialog->choices_area = area;
    dialog->first_choice = MAX(0, dialog->cursor - area.height + 1);
    if (dialog->kind == DIALOG_MENU && !dialog->shown->len) {
        Pen pen = pen_at(area, 0);
        pen_put(&pen, STYLE_QUIET, dialog->advice ? dialog->advice : "No choice has that");
    }
    for (int line = 0; line < area.height && dialog->first_choice + line < (int)dialog->shown->len;
         line++) {
        const int index = dialog->first_choice + line;
        const Choice *choice = choice_at(dialog, shown_at(dialog, index));
        g_autofree char *key = choice->key && has_keys(dialog) ? input_key_name(choice->key) : NULL;
        Pen pen = pen_at(area, line);
        if (dialog->kind == DIALOG_MENU) {
            if (index == dialog->cursor)
                pen_fill(&pen, STYLE_CURSOR);
            pen_cell(&pen, STYLE_ACCENT, index == dialog->cursor ? ">" : NULL, 2, TEXT_LEFT);
        }
        pen_cell(&pen, STYLE_ACCENT, key, 2, TEXT_LEFT);
        g_autofree char *label = names_cut_within(choice->label, pen_room(&pen));
        pen_put(&pen, STYLE_TEXT, label);
    }
}

static void draw_key(Pen *pen, const char *key, const char *label)
{
    pen_put(pen, STYLE_ACCENT, key);
    pen_printf(pen, STYLE_TEXT, " %s   ", label);
}

/* Its end, if it is long. */
static void draw_typed(const Dialog *dialog, Pen *pen)
{
    enum { KEYS_WIDTH = 28 };
    const char *text = dialog->typed->str;
    while (*text && canvas_width(text) > pen_room(pen) - KEYS_WIDTH)
        text = g_utf8_next_char(text);
    if (dialog->typed->len)
        pen_printf(pen, STYLE_STRONG, "%s_   ", text);
    else
        draw_key(pen, "type", "to narrow");
}

static void draw_keys(const Dialog *dialog, Pen pen, bool scrolls)
{
    if (dialog->unseen && dialog->kind == DIALOG_CONFIRM) {
        draw_key(&pen, dialog->count != NONE ? "enter" : "y",
                 dialog->seen > 0 ? "more warnings" : "back to the warnings");
    } else if (dialog->count != NONE) {
        pen_printf(&pen, dialog->mistyped ? STYLE_BAD : STYLE_WARN,
                   "%s %" G_GINT64_FORMAT " and Enter to confirm: ",
                   dialog->mistyped ? "No: type" : "Type", dialog->count);
        pen_printf(&pen, STYLE_STRONG, "%s_   ", dialog->typed->str);
    } else if (dialog->kind == DIALOG_CONFIRM) {
        draw_key(&pen, "y", "yes");
    } else if (dialog->kind == DIALOG_MENU) {
        draw_typed(dialog, &pen);
        draw_key(&pen, "enter", dialog->shown->len || !dialog->advice ? "choose" : "use it");
    }
    draw_key(&pen, "esc", dialog->kind == DIALOG_NOTICE ? "close" : "cancel");
    if (scrolls)
        draw_key(&pen, "up down", "scroll");
}

void dialog_draw(Dialog *dialog, Rect screen)
{
    const int wanted = wanted_width(dialog);
    const int width = MIN(wanted, screen.width - 6);
    const int headline = pager_height(dialog->headline, width);
    const int body = pager_height(dialog->body, width);
    const int choices = (int)dialog->choices->len;
    const int gaps = (headline > 0) + (body > 0) + (choices > 0);
    const int height = MIN(headline + body + choices + gaps + 3, screen.height);
    const Rect box = {screen.x + (screen.width - width - 4) / 2,
                      screen.y + (screen.height - height) * 2 / 5, width + 4, height};
    canvas_clear(rect_inset(box, -1, 0));
    Rect inside = canvas_box(box, dialog->title, true);

    const Rect keys = rect_take_bottom(&inside, 1);
    pager_draw(dialog->headline, rect_take_top(&inside, headline));
    rect_take_top(&inside, headline > 0);
    rect_take_bottom(&inside, choices > 0);
    draw_choices(dialog, rect_take_bottom(&inside, choices));
    rect_take_bottom(&inside, body > 0);
    pager_draw(dialog->body, inside);
    note_sight(dialog, inside);
    draw_keys(dialog, pen_at(keys, 0), body > inside.height);
}
