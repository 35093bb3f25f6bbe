#include "ward/core/placeholders.h"

#include <stdbool.h>
#include <string.h>

static bool starts_word(char c)
{
    return g_ascii_isalpha(c) || c == '_' || (guchar)c >= 0x80;
}

static const char *after_word(const char *at)
{
    while (starts_word(*at) || g_ascii_isdigit(*at))
        at++;
    return at;
}

static const char *after_quoted(const char *at, bool backslashes)
{
    char quote = *at++;
    for (; *at; at++) {
        if ((backslashes && *at == '\\' && at[1]) || (*at == quote && at[1] == quote))
            at++;
        else if (*at == quote)
            return at + 1;
    }
    return at;
}

static const char *after_comment(const char *at)
{
    int depth = 0; /* they nest in PostgreSQL */
    do {
        int change = g_str_has_prefix(at, "/*") - g_str_has_prefix(at, "*/");
        depth += change;
        at += change ? 2 : 1;
    } while (*at && depth > 0);
    return at;
}

static const char *after_dollar(const char *at)
{
    const char *end = after_word(at + 1);
    if (*end != '$')
        return end;
    g_autofree char *tag = g_strndup(at, (gsize)(end + 1 - at));
    const char *close = strstr(end + 1, tag);
    return close ? close + strlen(tag) : end + strlen(end);
}

static const char *after_token(const char *at)
{
    if (*at == '\'' || *at == '"')
        return after_quoted(at, false);
    if (g_ascii_tolower(*at) == 'e' && at[1] == '\'')
        return after_quoted(at + 1, true);
    if (g_str_has_prefix(at, "--"))
        return at + strcspn(at, "\n");
    if (g_str_has_prefix(at, "/*"))
        return after_comment(at);
    if (g_str_has_prefix(at, "::"))
        return at + 2;
    if (*at == '$')
        return after_dollar(at);
    return starts_word(*at) ? after_word(at) : at + 1;
}

static guint number_of(GPtrArray *names, const char *name)
{
    guint index = 0;
    if (g_ptr_array_find_with_equal_func(names, name, g_str_equal, &index))
        return index + 1;
    g_ptr_array_add(names, g_strdup(name));
    return names->len;
}

char *placeholders_number(const char *sql, GPtrArray *names)
{
    GString *out = g_string_new(NULL);
    while (*sql) {
        bool placeholder = *sql == ':' && starts_word(sql[1]);
        const char *end = placeholder ? after_word(sql + 1) : after_token(sql);
        if (placeholder) {
            g_autofree char *name = g_ascii_strdown(sql + 1, end - sql - 1);
            g_string_append_printf(out, "$%u", number_of(names, name));
        } else {
            g_string_append_len(out, sql, end - sql);
        }
        sql = end;
    }
    return g_string_free(out, false);
}
