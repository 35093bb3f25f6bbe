#include "ini_value.h"

#include "ward/core/error.h"
#include "ward/core/names.h"
#include "ward/core/times.h"

#include <string.h>

char *ini_value_unquote(char *text)
{
    const size_t length = strlen(g_strstrip(text));
    const bool opens = *text == '"' || *text == '\'';
    if (opens && strchr(text + 1, *text) == text + length - 1) {
        memmove(text, text + 1, length - 2);
        text[length - 2] = '\0';
    }
    return text;
}

char **ini_split(const char *text)
{
    GPtrArray *items = g_ptr_array_new();
    int depth = 0;
    for (const char *start = text, *at = text; start; at++) {
        depth += (*at == '{') - (*at == '}' && depth > 0);
        if (*at && (*at != ',' || depth > 0))
            continue;
        g_autofree char *item = ini_value_unquote(g_strndup(start, (gsize)(at - start)));
        if (*item)
            g_ptr_array_add(items, g_steal_pointer(&item));
        start = *at ? at + 1 : NULL;
    }
    g_ptr_array_add(items, NULL);
    return (char **)g_ptr_array_free(items, FALSE);
}

/* "email cvv" is far more often a missing comma than one name, and would mask neither field. */
static bool read_list(IniValue *value, bool quoted, GError **error)
{
    value->list = ini_split(value->text);
    for (char **item = value->list; !quoted && *item; item++) {
        if (strpbrk(*item, " \t;"))
            return error_set(error, ERROR_INVALID,
                             "'%s' could be one item or several\n"
                             "hint: put commas between items, or quotes around a single one",
                             *item);
    }
    return true;
}

static bool find_choice(const char *const *choices, const char *text, int64_t *index,
                        GError **error)
{
    g_autofree char *dashed = g_strdelimit(g_strdup(text), "_ ", '-');
    *index = MAX(names_find(choices, text), names_find(choices, dashed));
    if (*index >= 0)
        return true;
    g_autofree char *hint = names_hint(choices, text);
    return error_set(error, ERROR_INVALID, "unknown value '%s'\nhint: %s", text, hint);
}

static bool read_choices(IniValue *value, GError **error)
{
    value->list = ini_split(value->text);
    for (char **item = value->list; *item; item++) {
        int64_t index = 0;
        if (!find_choice(value->key->choices, *item, &index, error))
            return false;
        value->integer |= INT64_C(1) << index;
        g_free(*item);
        *item = g_strdup(value->key->choices[index]);
    }
    return true;
}

static bool read_bool(IniValue *value, GError **error)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1", NULL};
    const int index = names_find(words, value->text);
    value->integer = index % 2;
    return index >= 0 || error_set(error, ERROR_INVALID, "'%s' is neither yes nor no", value->text);
}

static bool read_count(IniValue *value, GError **error)
{
    return g_ascii_string_to_signed(value->text, 10, 0, INT32_MAX, &value->integer, NULL) ||
           error_set(error, ERROR_INVALID,
                     "'%s' is not a whole number from 0 to %d\nhint: write digits only, as in 1000",
                     value->text, INT32_MAX);
}

/* What follows a plain decimal number and any spaces; NULL when there is no such number. */
static const char *read_decimal(IniValue *value)
{
    char *end = NULL;
    value->number = g_ascii_strtod(value->text, &end);
    const size_t length = strspn(value->text, "0123456789.");
    const bool plain = length > 0 && end == value->text + length && value->number <= INT32_MAX;
    return plain ? end + strspn(end, " ") : NULL;
}

static bool read_number(IniValue *value, GError **error)
{
    return g_strcmp0(read_decimal(value), "") == 0 ||
           error_set(error, ERROR_INVALID, "'%s' is not a number\nhint: write it as 2 or 1.5",
                     value->text);
}

static bool read_percent(IniValue *value, GError **error)
{
    const char *rest = read_decimal(value);
    if (!rest || value->number > 100 || (*rest && strcmp(rest, "%") != 0))
        return error_set(error, ERROR_INVALID, "'%s' is not a percentage from 0%% to 100%%",
                         value->text);
    if (!*rest && value->number > 0 && value->number <= 1)
        return error_set(error, ERROR_INVALID,
                         "'%s' could be a fraction or a percentage\nhint: write %g%% or %g%%",
                         value->text, value->number * 100, value->number);
    return true;
}

static bool read_limit(IniValue *value, GError **error)
{
    static const char *const endless[] = {"never", "forever", NULL};
    value->integer = NONE;
    if (names_find(endless, value->text) >= 0)
        return true;
    const char *nearest = names_nearest(endless, value->text);
    if (nearest)
        return error_set(error, ERROR_INVALID, "'%s' is not a duration\nhint: did you mean '%s'?",
                         value->text, nearest);
    return times_parse_duration(value->text, &value->integer, error);
}

static bool read_durations(IniValue *value, GError **error)
{
    g_auto(GStrv) items = ini_split(value->text);
    value->durations = g_array_new(FALSE, FALSE, sizeof(Duration));
    for (char **item = items; *item; item++) {
        Duration duration = 0;
        if (!times_parse_duration(*item, &duration, error))
            return false;
        g_array_append_val(value->durations, duration);
    }
    return true;
}

static bool read_regex(const IniValue *value, GError **error)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(GRegex) regex = g_regex_new(value->text, 0, 0, &problem);
    return regex || error_set(error, ERROR_INVALID, "%s", problem->message);
}

static bool read_typed(IniValue *value, bool quoted, GError **error)
{
    switch (value->key->type) {
    case INI_TEXT:
        break;
    case INI_NAME:
        return !strpbrk(value->text, " \t") ||
               error_set(error, ERROR_INVALID, "'%s' is not a single name", value->text);
    case INI_REGEX:
        return read_regex(value, error);
    case INI_LIST:
        return read_list(value, quoted, error);
    case INI_CHOICE:
        return find_choice(value->key->choices, value->text, &value->integer, error);
    case INI_CHOICES:
        return read_choices(value, error);
    case INI_BOOL:
        return read_bool(value, error);
    case INI_COUNT:
        return read_count(value, error);
    case INI_NUMBER:
        return read_number(value, error);
    case INI_PERCENT:
        return read_percent(value, error);
    case INI_DURATION:
        return times_parse_duration(value->text, &value->integer, error);
    case INI_LIMIT:
        return read_limit(value, error);
    case INI_DURATIONS:
        return read_durations(value, error);
    }
    return true;
}

/* Free text may hold " ;" or " #". In any other value it is a comment, which must not become part
 * of a name. */
static void cut_comment(char *text)
{
    for (char *at = strpbrk(text, " \t"); at; at = strpbrk(at + 1, " \t")) {
        if (at[1] == ';' || at[1] == '#') {
            *at = '\0';
            return;
        }
    }
}

IniValue *ini_value_new(const IniKey *key, const char *name, const char *text, int line,
                        GError **error)
{
    g_autoptr(IniValue) value = g_new0(IniValue, 1);
    value->key = key;
    value->name = g_strdup(key ? key->name : name);
    value->line = line;
    value->text = g_strdup(text);
    if (key && key->type != INI_TEXT && key->type != INI_REGEX)
        cut_comment(value->text);
    const bool quoted = strpbrk(value->text, "\"'") != NULL;
    ini_value_unquote(value->text);
    return !key || read_typed(value, quoted, error) ? g_steal_pointer(&value) : NULL;
}

void ini_value_free(IniValue *value)
{
    if (!value)
        return;
    g_free(value->name);
    g_free(value->text);
    g_strfreev(value->list);
    g_clear_pointer(&value->durations, g_array_unref);
    g_free(value);
}
