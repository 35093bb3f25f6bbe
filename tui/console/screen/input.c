#include "ward/console/input.h"

#include <curses.h>
#include <string.h>

enum { CODE_PASTE_START = KEY_MAX + 1000, CODE_PASTE_END, SEQUENCE_PATIENCE_MS = 300 };

/* ncurses passes these on byte by byte when a slow line splits them. */
static const char paste_start[] = "\033[200~";
static const char paste_end[] = "\033[201~";

static const struct {
    Key key;
    int code; /* of ncurses */
    const char *name;
} named[] = {
    {PRESS_UP, KEY_UP, "up"},
    {PRESS_DOWN, KEY_DOWN, "down"},
    {PRESS_LEFT, KEY_LEFT, "left"},
    {PRESS_RIGHT, KEY_RIGHT, "right"},
    {PRESS_HOME, KEY_HOME, "home"},
    {PRESS_END, KEY_END, "end"},
    {PRESS_PAGE_UP, KEY_PPAGE, "pgup"},
    {PRESS_PAGE_DOWN, KEY_NPAGE, "pgdn"},
    {PRESS_INSERT, KEY_IC, "insert"},
    {PRESS_DELETE, KEY_DC, "delete"},
    {PRESS_SHIFT_TAB, KEY_BTAB, "shift-tab"},
    {PRESS_BACKSPACE, KEY_BACKSPACE, "backspace"},
    {PRESS_BACKSPACE, '\b', "backspace"},
    {PRESS_ENTER, KEY_ENTER, "enter"},
    {PRESS_ENTER, '\n', "enter"},
    {PRESS_TAB, '\t', "tab"},
    {PRESS_ESCAPE, PRESS_ESCAPE, "esc"},
    {' ', ' ', "space"},
};

/* A character or a paste may come in pieces. */
static struct {
    bool ready;
    bool pasting;
    char bytes[INPUT_LONGEST_PASTE + 1];
    size_t length;
    size_t ending; /* how much of paste_end has come, and is held back */
} pending;

static bool read_mouse(Input *input)
{
    MEVENT mouse;
    if (getmouse(&mouse) != OK)
        return false;
    *input = (Input){.x = mouse.x, .y = mouse.y};
    input->kind = mouse.bstate & BUTTON4_PRESSED   ? INPUT_WHEEL_UP
                  : mouse.bstate & BUTTON5_PRESSED ? INPUT_WHEEL_DOWN
                                                   : INPUT_CLICK;
    return input->kind != INPUT_CLICK || mouse.bstate & BUTTON1_PRESSED;
}

/* Bytes are read as UTF-8 in any locale, since the hospital stores nothing else. */
static Key decode(int code)
{
    if (code >= KEY_F(1) && code <= KEY_F(12))
        return PRESS_F1 + (Key)(code - KEY_F(1));
    for (size_t i = 0; i < G_N_ELEMENTS(named); i++) {
        if (named[i].code == code)
            return named[i].key;
    }
    if (code > UCHAR_MAX)
        return 0;
    if ((code & 0xc0) != 0x80)
        pending.length = 0;
    pending.bytes[pending.length++] = (char)code;
    const gunichar character = g_utf8_get_char_validated(pending.bytes, (gssize)pending.length);
    if (character != (gunichar)-2)
        pending.length = 0;
    return g_unichar_validate(character) ? character : 0;
}

static void start_paste(void)
{
    pending.pasting = true;
    pending.length = pending.ending = 0;
}

static void keep_pasted(int code)
{
    if (code > 0 && code <= UCHAR_MAX && pending.length < INPUT_LONGEST_PASTE)
        pending.bytes[pending.length++] = (char)code;
}

static bool read_paste(int code, Input *input)
{
    if (code != paste_end[pending.ending]) {
        for (size_t i = 0; i < pending.ending; i++)
            keep_pasted(paste_end[i]);
        pending.ending = 0;
    }
    if (code == paste_end[pending.ending])
        pending.ending++;
    else
        keep_pasted(code);
    if (code != CODE_PASTE_END && pending.ending < strlen(paste_end))
        return false;
    pending.bytes[pending.length] = '\0';
    pending.length = 0;
    pending.pasting = false;
    *input = (Input){.kind = INPUT_PASTE, .text = pending.bytes};
    return true;
}

/* ncurses passes on a sequence that it does not know, such as Ctrl-Up's on some terminals, byte by
 * byte; its last letter must not act as a key. */
static bool skip_unknown_sequence(void)
{
    int code = getch();
    if (code != '[') {
        if (code != ERR)
            ungetch(code);
        return false;
    }
    g_autoptr(GString) sequence = g_string_new("\033[");
    timeout(SEQUENCE_PATIENCE_MS);
    do {
        code = getch();
        g_string_append_c(sequence, (char)code);
    } while (code != ERR && code < '@');
    timeout(0);
    if (g_str_equal(sequence->str, paste_start))
        start_paste();
    return true;
}

bool input_read(Input *input)
{
    if (!pending.ready) {
        define_key(paste_start, CODE_PASTE_START);
        define_key(paste_end, CODE_PASTE_END);
        pending.ready = true;
    }
    for (int code; (code = getch()) != ERR;) {
        if (pending.pasting) {
            if (read_paste(code, input))
                return true;
        } else if (code == CODE_PASTE_START) {
            start_paste();
        } else if (code == KEY_MOUSE) {
            if (read_mouse(input))
                return true;
        } else if (code != PRESS_ESCAPE || !skip_unknown_sequence()) {
            *input = (Input){.kind = INPUT_KEY, .key = decode(code), .x = -1, .y = -1};
            if (input->key)
                return true;
        }
    }
    return false;
}

Key input_key_parse(const char *name)
{
    if (g_utf8_strlen(name, -1) == 1)
        return g_utf8_get_char(name);
    g_autofree char *lower = g_ascii_strdown(name, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(named); i++) {
        if (g_str_equal(named[i].name, lower))
            return named[i].key;
    }
    guint64 number = 0;
    if (lower[0] == 'f' && g_ascii_string_to_unsigned(lower + 1, 10, 1, 12, &number, NULL))
        return PRESS_F1 + (Key)number - 1;
    /* Ctrl-C and Ctrl-Z keep their meaning; the other four arrive as Backspace, Tab and Enter. */
    if (g_regex_match_simple("^ctrl-(?![czhijm])[a-z]$", lower, 0, 0))
        return PRESS_CONTROL(lower[strlen("ctrl-")]);
    return 0;
}

char *input_key_name(Key key)
{
    for (size_t i = 0; i < G_N_ELEMENTS(named); i++) {
        if (named[i].key == key)
            return g_strdup(named[i].name);
    }
    if (key >= PRESS_F1)
        return g_strdup_printf("f%u", key - PRESS_F1 + 1);
    if (key < ' ')
        return g_strdup_printf("ctrl-%c", (char)('a' + key - 1));
    return g_ucs4_to_utf8(&key, 1, NULL, NULL, NULL);
}
