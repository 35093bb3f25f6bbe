#include "ward/io/log.h"

#include "ward/core/error.h"
#include "ward/core/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum { MIN_SECRET = 4, MAX_VALUE = 4096 };

static const char *const LEVEL_NAMES[] = {"debug", "info", "warn", "error"};

static GMutex lock; /* for all below */
static LogLevel threshold = LEVEL_INFO;
static int destination = STDERR_FILENO;
static GPtrArray *secrets; /* longest first, since one may contain another */

void log_set_level(LogLevel level)
{
    g_mutex_lock(&lock);
    threshold = level;
    g_mutex_unlock(&lock);
}

bool log_to_file(const char *path, GError **error)
{
    int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0)
        return error_set(error, ERROR_FAILED, "cannot open log %s: %s", path, g_strerror(errno));
    g_mutex_lock(&lock);
    if (destination != STDERR_FILENO)
        close(destination);
    destination = file;
    g_mutex_unlock(&lock);
    return true;
}

void log_add_secret(const char *secret)
{
    if (!secret || strlen(secret) < MIN_SECRET)
        return;
    g_mutex_lock(&lock);
    if (!secrets)
        secrets = g_ptr_array_new();
    guint at = 0;
    while (at < secrets->len && strlen(secrets->pdata[at]) > strlen(secret))
        at++;
    if (!g_ptr_array_find_with_equal_func(secrets, secret, g_str_equal, NULL))
        g_ptr_array_insert(secrets, (gint)at, g_strdup(secret));
    g_mutex_unlock(&lock);
}

static void redact_url_passwords(GString *text)
{
    for (const char *at = strstr(text->str, "://"); at; at = strstr(at, "://")) {
        at += strlen("://");
        gsize size = strcspn(at, "/ \t\n\"");
        const char *host = g_strrstr_len(at, (gssize)size, "@");
        const char *colon = host ? memchr(at, ':', (gsize)(host - at)) : NULL;
        if (!colon)
            continue;
        gssize start = colon + 1 - text->str;
        g_string_erase(text, start, host - colon - 1);
        g_string_insert(text, start, "***");
        at = text->str + start;
    }
}

char *log_redact(const char *text)
{
    GString *out = g_string_new(text);
    g_mutex_lock(&lock);
    for (guint i = 0; secrets && i < secrets->len; i++)
        g_string_replace(out, secrets->pdata[i], "***", 0);
    g_mutex_unlock(&lock);
    redact_url_passwords(out);
    return g_string_free(out, false);
}

static void append_text(GString *line, const char *key, const char *text)
{
    g_autofree char *redacted = log_redact(text);
    g_autofree char *escaped = text_escape(redacted, -1, TEXT_ONE_LINE);
    g_autofree char *cut = text_cut(escaped, MAX_VALUE, "...");
    if (*cut && !strpbrk(cut, " =\"\\")) {
        g_string_append_printf(line, " %s=%s", key, cut);
        return;
    }
    g_string_append_printf(line, " %s=\"", key);
    for (const char *c = cut; *c; c++) {
        if (*c == '"' || *c == '\\')
            g_string_append_c(line, '\\');
        g_string_append_c(line, *c);
    }
    g_string_append_c(line, '"');
}

/* An error's hint is a field of its own. */
static void append_field(GString *line, const LogField *field)
{
    g_auto(GStrv) parts = g_strsplit(field->text, "\nhint: ", 2);
    append_text(line, field->key, parts[0] ? parts[0] : "");
    if (parts[0] && parts[1])
        append_text(line, "hint", parts[1]);
}

static void emit(const GString *line)
{
    g_mutex_lock(&lock);
    for (gsize done = 0; done < line->len;) {
        ssize_t written = write(destination, line->str + done, line->len - done);
        if (written < 0 && errno != EINTR)
            break; /* there is nowhere left to report it */
        done += (gsize)MAX(written, 0);
    }
    g_mutex_unlock(&lock);
}

void log_write(LogLevel level, const char *message, const LogField *fields)
{
    g_mutex_lock(&lock);
    bool wanted = level >= threshold;
    g_mutex_unlock(&lock);
    if (!wanted)
        return;

    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%Y-%m-%dT%H:%M:%S");
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "time=%s.%03dZ level=%s", time, g_date_time_get_microsecond(now) / 1000,
                    LEVEL_NAMES[level]);
    append_text(line, "msg", message);
    for (const LogField *field = fields; field->key; field++) {
        if (field->is_number)
            g_string_append_printf(line, " %s=%" PRId64, field->key, field->number);
        else if (field->text)
            append_field(line, field);
    }
    g_string_append_c(line, '\n');
    emit(line);
}
