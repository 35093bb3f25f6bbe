#include "ward/io/config/config_save.h"

#include "ward/core/error.h"

#include <string.h>

static IniFile *parse(const Config *config, const GString *text, GError **error)
{
    return ini_read(config->file->name, text->str, (gssize)text->len,
                    &g_array_index(config->schemas, IniSchema, 0), error);
}

/* Where a line ends, before its line break. Lines count from 1, as the reader counts them. */
static gsize end_of_line(const char *text, int line, gsize *start)
{
    *start = 0;
    for (int i = 1; i < line; i++) {
        *start += strcspn(text + *start, "\r\n");
        *start += g_str_has_prefix(text + *start, "\r\n") ? 2 : 1;
    }
    return *start + strcspn(text + *start, "\r\n");
}

static void put_line(GString *text, const IniSection *section, const char *name, const char *line)
{
    const char *eol = strstr(text->str, "\r\n") ? "\r\n" : "\n";
    if (section->line == 0) {
        if (text->len && !strchr("\r\n", text->str[text->len - 1]))
            g_string_append(text, eol);
        g_string_append_printf(text, "%s[filters]%s%s%s", text->len ? eol : "", eol, line, eol);
        return;
    }
    const GPtrArray *values = section->values;
    const IniValue *same = ini_value(section, name);
    const IniValue *last = values->len ? values->pdata[values->len - 1] : NULL;
    gsize start = 0;
    const gsize end = end_of_line(text->str,
                                  same   ? same->line
                                  : last ? last->line
                                         : section->line,
                                  &start);
    g_autofree char *added = g_strconcat(same ? "" : eol, line, NULL);
    g_string_insert(text, (gssize)end, added);
    if (same)
        g_string_erase(text, (gssize)start, (gssize)(end - start));
}

static bool write_file(const char *path, const GString *text, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GFile) file = g_file_new_for_path(path);
    g_autoptr(GError) problem = NULL;
    g_mkdir_with_parents(folder, 0700);
    return g_file_replace_contents(file, text->str, text->len, NULL, FALSE, G_FILE_CREATE_PRIVATE,
                                   NULL, NULL, &problem) ||
           error_set(error, ERROR_FAILED, "the filter was not saved: %s", problem->message);
}

bool config_save_filter(const Config *config, const char *name, const char *filter, GError **error)
{
    if (!g_regex_match_simple("^\\w[\\w.-]{0,39}\\z", name, 0, 0))
        return error_set(error, ERROR_USAGE,
                         "a name is one word of up to 40 letters, digits, dots and dashes");
    const char *path = config->file->name;
    g_autoptr(GError) problem = NULL;
    gssize length = 0;
    g_autofree char *bytes = config_read_file(path, &length, &problem);
    if (!bytes && !error_is(problem, ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return false;
    }
    g_autoptr(GString) text = g_string_new_len(bytes, bytes ? length : 0);
    g_autoptr(IniFile) before = parse(config, text, error);
    if (!before)
        return false;

    /* The reader drops one pair of quotes around a value. */
    const bool is_quoted = *filter == '"' && g_str_has_suffix(filter, "\"");
    g_autofree char *line = g_strdup_printf("%s = %s%s", name, is_quoted ? "text:" : "", filter);
    put_line(text, ini_section(before, "filters", NULL), name, line);
    g_autoptr(IniFile) after = parse(config, text, error);
    if (!after)
        return false;
    if (g_strcmp0(ini_text(ini_section(after, "filters", NULL), name),
                  line + strlen(name) + strlen(" = ")) != 0)
        return error_set(error, ERROR_INVALID,
                         "the config would not give this filter back as it is\n"
                         "hint: use double quotes, and plain spaces");
    return write_file(path, text, error);
}
