/* What the person types, clicks and pastes. */
#pragma once

#include "ward/core/types.h"

/* A character, a control character, or one of the values below. */
typedef gunichar Key;

#define PRESS_CONTROL(letter) ((Key)((letter) - 'a' + 1))

enum {
    PRESS_TAB = '\t',
    PRESS_ENTER = '\r',
    PRESS_ESCAPE = 0x1b,
    PRESS_BACKSPACE = 0x7f,
    PRESS_UP = 0x110000, /* past Unicode */
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_HOME,
    PRESS_END,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_INSERT,
    PRESS_DELETE,
    PRESS_SHIFT_TAB,
    PRESS_F1,
    PRESS_F12 = PRESS_F1 + 11,
};

typedef enum { INPUT_KEY, INPUT_PASTE, INPUT_CLICK, INPUT_WHEEL_UP, INPUT_WHEEL_DOWN } InputKind;

/* A paste is cut here, which is past what any prompt takes. */
enum { INPUT_LONGEST_PASTE = 64 * 1024 };

typedef struct {
    InputKind kind;
    Key key;
    int x;
    int y;
    const char *text; /* of a paste, any bytes; borrowed until the next read */
} Input;

/* Never waits; false when nothing whole has come. The terminal must be open. */
bool input_read(Input *input);

/* "j", "ctrl-b", "pgdn". input_key_parse() gives 0 for an unknown name. */
Key input_key_parse(const char *name);
char *input_key_name(Key key);
