/* Taking the terminal and giving it back, also on a crash. There is one, for the main thread. */
#pragma once

#include "theme.h"
#include "ward/console/canvas.h"

bool terminal_open(bool mouse, GError **error);
void terminal_close(void);

/* For an editor or the shell to use it meanwhile. */
void terminal_lend(void);
void terminal_reclaim(void);

/* Readable when a signal has come. terminal_take_signal() gives each, then 0. */
int terminal_signal_fd(void);
int terminal_take_signal(void);

/* Stops the process as Ctrl-Z would, and returns when it is continued. */
void terminal_suspend(void);

/* Asks the terminal for its size, and forgets what is on it. */
void terminal_reset(void);

Rect terminal_area(void);

/* 0 under NO_COLOR. */
int terminal_colours(void);
void terminal_use_theme(const Theme *theme);

/* For the canvas: the look of what is written next. */
void terminal_use_style(Style style, Style ground);

/* Sends what has changed. The text cursor shows at x, y unless x is negative. */
void terminal_show(int x, int y);

void terminal_copy(const char *text);
