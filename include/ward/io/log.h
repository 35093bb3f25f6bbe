/* One line per event, in logfmt. Safe on any thread.
 *     log_info("batch paused", LOG_INT("batch", id), LOG_TEXT("why", why));
 *     time=2026-03-01T14:05:09.120Z level=info msg="batch paused" batch=3 why="too many returns" */
#pragma once

#include "ward/core/types.h"

/* Not LOG_INFO and the like, which syslog.h owns. */
typedef enum { LEVEL_DEBUG, LEVEL_INFO, LEVEL_WARN, LEVEL_ERROR } LogLevel;

typedef struct {
    const char *key;
    const char *text; /* NULL leaves the field out */
    int64_t number;
    bool is_number;
} LogField;

#define LOG_TEXT(name, value) ((LogField){.key = (name), .text = (value)})
#define LOG_INT(name, value) \
    ((LogField){.key = (name), .number = (int64_t)(value), .is_number = true})

/* Each takes a message, then any number of fields. */
#define log_debug(...) log_at(LEVEL_DEBUG, __VA_ARGS__)
#define log_info(...) log_at(LEVEL_INFO, __VA_ARGS__)
#define log_warn(...) log_at(LEVEL_WARN, __VA_ARGS__)
#define log_error(...) log_at(LEVEL_ERROR, __VA_ARGS__)
#define log_at(level, ...) LOG_WITH_END(level, __VA_ARGS__, LOG_TEXT(NULL, NULL))
#define LOG_WITH_END(level, message, ...) log_write(level, message, (const LogField[]){__VA_ARGS__})

/* fields ends with a NULL key. */
void log_write(LogLevel level, const char *message, const LogField *fields);

/* The default is LEVEL_INFO, to standard error. */
void log_set_level(LogLevel level);

/* Appends to path from now on, creating it readable by its owner alone. */
bool log_to_file(const char *path, GError **error);

/* Copies a password or token, to be hidden from then on. Ignores NULL, and anything under four
 * bytes, which would blank out ordinary words. */
void log_add_secret(const char *secret);

/* text without the registered secrets, nor the password of any URL. Owned by the caller. */
char *log_redact(const char *text);
