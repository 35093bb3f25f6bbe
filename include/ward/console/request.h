/* What a key can ask for, besides a command. Views handle requests and never see keys. */
#pragma once

#include <stdbool.h>

/* Where the help lists a request. It lists SCOPE_VIEW ones only when the view hints at them. */
typedef enum { SCOPE_MOVE, SCOPE_VIEW, SCOPE_GO, SCOPE_CONSOLE } RequestScope;

/* X(constant, name in keys.ini, scope, help) */
// clang-format off
#define REQUESTS(X)                                                        \
    X(UP, "up", MOVE, "up")                                                \
    X(DOWN, "down", MOVE, "down")                                          \
    X(LEFT, "left", MOVE, "left, or the previous tab")                     \
    X(RIGHT, "right", MOVE, "right, or the next tab")                      \
    X(PAGE_UP, "page-up", MOVE, "a page up")                               \
    X(PAGE_DOWN, "page-down", MOVE, "a page down")                         \
    X(FIRST, "first", MOVE, "to the top")                                  \
    X(LAST, "last", MOVE, "to the end")                                    \
    X(BACK, "back", MOVE, "back; clear marks, search or filter")           \
    X(OPEN, "open", VIEW, "open what is under the cursor")                 \
    X(NEXT_PANEL, "next-panel", VIEW, "the next panel")                    \
    X(PREVIOUS_PANEL, "previous-panel", VIEW, "the previous panel")        \
    X(FILTER, "filter", VIEW, "filter a list, or search a text")           \
    X(NEXT_MATCH, "next-match", VIEW, "the next match")                    \
    X(PREVIOUS_MATCH, "previous-match", VIEW, "the previous match")        \
    X(SAVED, "saved", VIEW, "choose a saved filter, or save")             \
    X(MINE, "mine", VIEW, "only what is mine, or everyone's")              \
    X(SORT, "sort", VIEW, "sort by the next column")                       \
    X(INVERT, "invert", VIEW, "reverse the order")                         \
    X(MARK, "mark", VIEW, "mark or unmark this row")                       \
    X(MARK_ALL, "mark-all", VIEW, "mark every match, or none")             \
    X(WINDOW, "window", VIEW, "the next window of time")                   \
    X(GROUP, "group", VIEW, "group by reason, route, owner or incident")   \
    X(FOLD, "fold", VIEW, "fold or unfold the batches of policies")        \
    X(ENTRIES, "list-entries", VIEW, "list its entries")                   \
    X(SUSPECTS, "list-suspects", VIEW, "what sets these records apart")    \
    X(RELATED, "related", VIEW, "list related entries")                    \
    X(FIELDS, "fields", VIEW, "list the fields of its payload")            \
    X(SAME, "same-value", VIEW, "list the entries with this value")        \
    X(COLUMN, "column", VIEW, "show or hide this field as a column")       \
    X(BREAKDOWN, "break-down", VIEW, "count and sum by a field")           \
    X(NEXT_ENTRY, "next-entry", VIEW, "the next entry of the list")        \
    X(PREVIOUS_ENTRY, "previous-entry", VIEW, "the previous entry")        \
    X(FORMAT, "format", VIEW, "show the payload as JSON, text or hex")     \
    X(INCLUDE, "include", VIEW, "plan a replay of what a check left out")  \
    X(TAIL, "raw-tail", VIEW, "the newest records of this topic")          \
    X(WORKERS, "workers", VIEW, "with or without what workers did")        \
    X(SILENCE, "silence", VIEW, "silence this alert")                      \
    X(AUTOMATIC, "switch-automatic", VIEW, "automatic replays on or off")  \
    X(COPY, "copy", VIEW, "copy to the clipboard")                         \
    X(TRACE, "copy-trace", VIEW, "copy its trace id")                      \
    X(LINKS, "open-link", VIEW, "open its trace, logs or runbook")         \
    X(EXPORT, "save", VIEW, "export this list to a file")                  \
    X(VIEW_1, "view-1", GO, "Overview")                                    \
    X(VIEW_2, "view-2", GO, "Causes")                                      \
    X(VIEW_3, "view-3", GO, "Entries")                                     \
    X(VIEW_4, "view-4", GO, "Replays")                                     \
    X(VIEW_5, "view-5", GO, "Sources")                                     \
    X(VIEW_6, "view-6", GO, "Handoff")                                     \
    X(VIEW_7, "view-7", GO, "Audit")                                       \
    X(SCOPE, "scope", CONSOLE, "the team, cluster or routes of every view") \
    X(NOTICES, "notices", CONSOLE, "all that the banner has to say")       \
    X(COMMAND, "command", CONSOLE, "type a command")                       \
    X(FREEZE, "freeze", CONSOLE, "pause or resume the refresh")            \
    X(REFRESH, "refresh", CONSOLE, "reload and repaint")                   \
    X(THEME, "theme", CONSOLE, "choose a theme")                           \
    X(ZONE, "zone", CONSOLE, "local time or UTC")                          \
    X(HELP, "help", CONSOLE, "this help")                                  \
    X(QUIT, "quit", CONSOLE, "quit")
// clang-format on

#define REQUEST_CONSTANT(constant, name, scope, help) REQUEST_##constant,
typedef enum {
    REQUESTS(REQUEST_CONSTANT) REQUEST_COUNT,
    REQUEST_CLICK, /* these two have no key */
    REQUEST_NONE,
} Request;

/* The wheel arrives as REQUEST_UP and REQUEST_DOWN. */
typedef struct {
    Request request;
    int x; /* where the mouse is; both are -1 for a key */
    int y;
} Event;

/* Indexed by Request. The names end in NULL. */
extern const char *const request_names[];
extern const char *const request_helps[];
extern const RequestScope request_scopes[];
