#include "ward/core/rules/ini.h"

#include "ini_value.h"
#include "ward/core/error.h"
#include "ward/core/names.h"

#include <string.h>

#define BOM "\xEF\xBB\xBF"
#define NO_BREAK_SPACE "\xC2\xA0" /* in text copied from a web page */

/* Repeats are found by scanning, which these keep quick. */
enum { MOST_SECTIONS = 4096, MOST_KEYS = 512 };

typedef struct {
    IniFile *file;
    const IniSchema *schemas;
    const char *at;
    const char *end;
    int line;
    IniSection *section; /* the one being read */
    GError *error;       /* the first */
} Reader;

static G_GNUC_PRINTF(2, 3) bool fail(Reader *reader, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    return error_set(&reader->error, ERROR_INVALID, "%s:%d: %s", reader->file->name, reader->line,
                     message);
}

static void free_value(gpointer value)
{
    ini_value_free(value);
}

static void free_section(gpointer data)
{
    IniSection *section = data;
    g_free(section->label);
    g_ptr_array_unref(section->values);
    g_free(section);
}

static IniSection *add_section(IniFile *file, const IniSchema *schema, const char *label, int line)
{
    IniSection *section = g_new(IniSection, 1);
    *section = (IniSection){schema, file->name, g_strdup(label), line,
                            g_ptr_array_new_with_free_func(free_value)};
    g_ptr_array_add(file->sections, section);
    return section;
}

static const IniSchema *find_schema(const IniSchema *schemas, const char *kind, bool labelled)
{
    for (const IniSchema *schema = schemas; schema->kind; schema++) {
        if (schema->labelled == labelled && g_ascii_strcasecmp(schema->kind, kind) == 0)
            return schema;
    }
    return NULL;
}

static bool refuse_section(Reader *reader, const char *kind, bool labelled)
{
    const IniSchema *other = find_schema(reader->schemas, kind, !labelled);
    if (other && labelled)
        return fail(reader, "section [%s] takes no name", other->kind);
    if (other)
        return fail(reader, "section [%s] needs a name\nhint: write [%s NAME]", kind, other->kind);
    g_autoptr(GPtrArray) kinds = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    for (const IniSchema *schema = reader->schemas; schema->kind; schema++) {
        if (*schema->kind &&
            !g_ptr_array_find_with_equal_func(kinds, schema->kind, g_str_equal, NULL))
            g_ptr_array_add(kinds, (gpointer)schema->kind);
    }
    if (kinds->len == 0)
        return fail(reader, "this file takes no sections");
    g_autofree char *hint = names_hint((const char *const *)kinds->pdata, kind);
    return fail(reader, "unknown section [%s]\nhint: %s", kind, hint);
}

/* Changes heading, which starts with "[". */
static bool start_section(Reader *reader, char *heading)
{
    char *close = strchr(heading, ']');
    if (!close || !strchr(";#", *g_strchug(close + 1)))
        return fail(reader, "a section's heading must be [kind] or [kind NAME], alone on its line");
    *close = '\0';
    char *kind = g_strstrip(heading + 1);
    char *label = strpbrk(kind, " \t");
    if (label) {
        *label++ = '\0';
        label = *ini_value_unquote(label) ? label : NULL;
    }
    const IniSchema *schema = find_schema(reader->schemas, kind, label != NULL);
    if (!schema || !*kind)
        return refuse_section(reader, kind, label != NULL);
    const IniSection *earlier = ini_section(reader->file, kind, label);
    if (earlier)
        return fail(reader, "section [%s%s%s] is already on line %d\nhint: merge the two", kind,
                    label ? " " : "", label ? label : "", earlier->line);
    if (reader->file->sections->len >= MOST_SECTIONS)
        return fail(reader, "the file has more than %d sections", MOST_SECTIONS);
    reader->section = add_section(reader->file, schema, label, reader->line);
    return true;
}

static const IniKey *find_key(const IniSchema *schema, const char *name)
{
    g_autofree char *plain = g_strdelimit(g_strdup(name), "- ", '_');
    for (const IniKey *key = schema->keys; key && key->name; key++) {
        if (g_ascii_strcasecmp(key->name, name) == 0 || g_ascii_strcasecmp(key->name, plain) == 0)
            return key;
    }
    return NULL;
}

static bool refuse_key(Reader *reader, const char *name)
{
    const IniSchema *schema = reader->section->schema;
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    for (const IniKey *key = schema->keys; key && key->name; key++)
        g_ptr_array_add(names, (gpointer)key->name);
    g_autofree char *hint = schema->open && strchr(name, '.')
                                ? g_strdup_printf("did you mean '%s%s'?", schema->open, name)
                                : names_hint((const char *const *)names->pdata, name);
    return fail(reader, "unknown key '%s' in [%s]\nhint: %s", name, schema->kind, hint);
}

static bool is_open_key(const IniSchema *schema, const char *name)
{
    return schema->open && strlen(name) > strlen(schema->open) &&
           g_ascii_strncasecmp(name, schema->open, strlen(schema->open)) == 0;
}

static bool take_pair(Reader *reader, const char *name, const char *text)
{
    if (!reader->section)
        return fail(reader, "key '%s' stands before any [section]", name);
    const IniKey *key = find_key(reader->section->schema, name);
    if (!key && !is_open_key(reader->section->schema, name))
        return refuse_key(reader, name);
    const IniValue *earlier = ini_value(reader->section, key ? key->name : name);
    if (earlier)
        return fail(reader, "key '%s' is already set on line %d\nhint: %s", name, earlier->line,
                    earlier->list ? "list the values on one line, with commas"
                                  : "keep one of them");
    if (reader->section->values->len >= MOST_KEYS)
        return fail(reader, "the section has more than %d keys", MOST_KEYS);
    g_autoptr(GError) problem = NULL;
    IniValue *value = ini_value_new(key, name, text, reader->line, &problem);
    if (!value)
        return fail(reader, "%s: %s", name, problem->message);
    g_ptr_array_add(reader->section->values, value);
    return true;
}

static bool read_line(Reader *reader)
{
    const char *start = reader->at;
    while (reader->at < reader->end && *reader->at != '\n' && *reader->at != '\r')
        reader->at++;
    const size_t length = (size_t)(reader->at - start);
    reader->at += reader->at < reader->end && *reader->at == '\r';
    reader->at += reader->at < reader->end && *reader->at == '\n';
    reader->line++;
    if (length > INI_LONGEST_LINE)
        return fail(reader, "the line is longer than %d bytes", INI_LONGEST_LINE);

    g_autoptr(GString) copy = g_string_new_len(start, (gssize)length);
    g_string_replace(copy, NO_BREAK_SPACE, " ", 0);
    char *line = g_strstrip(copy->str);
    if (!*line || *line == ';' || *line == '#')
        return true;
    if (!g_utf8_validate_len(start, length, NULL))
        return fail(reader, "the line is not UTF-8 text\nhint: save the file as UTF-8");
    if (*line == '[')
        return start_section(reader, line);
    char *separator = strpbrk(line, "=:");
    if (!separator || separator == line)
        return fail(reader, "expected 'key = value', a [section] or a comment\n"
                            "hint: a value must stay on one line");
    *separator = '\0';
    return take_pair(reader, g_strchomp(line), g_strchug(separator + 1));
}

static void add_defaults(IniFile *file, const IniSchema *schemas)
{
    for (const IniSchema *schema = schemas; schema->kind; schema++) {
        if (!schema->labelled && !ini_section(file, schema->kind, NULL))
            add_section(file, schema, NULL, 0);
    }
    for (guint i = 0; i < file->sections->len; i++) {
        const IniSection *section = g_ptr_array_index(file->sections, i);
        for (const IniKey *key = section->schema->keys; key && key->name; key++) {
            if (key->fallback && !ini_value(section, key->name))
                g_ptr_array_add(section->values, ini_value_new(key, NULL, key->fallback, 0, NULL));
        }
    }
}

static bool check_text(const char *name, const char *text, size_t size, GError **error)
{
    if (size > INI_MOST_BYTES)
        return error_set(error, ERROR_INVALID, "%s: the file is larger than 1 MiB", name);
    if (memchr(text, '\0', size))
        return error_set(error, ERROR_INVALID,
                         "%s: the file is UTF-16 or binary\nhint: save it as UTF-8", name);
    return true;
}

IniFile *ini_read(const char *name, const char *text, gssize length, const IniSchema *schemas,
                  GError **error)
{
    const size_t size = length < 0 ? strlen(text) : (size_t)length;
    if (!check_text(name, text, size, error))
        return NULL;
    g_autoptr(IniFile) file = g_new(IniFile, 1);
    *file = (IniFile){g_strdup(name), g_ptr_array_new_with_free_func(free_section)};

    Reader reader = {.file = file, .schemas = schemas, .at = text, .end = text + size};
    if (size >= strlen(BOM) && memcmp(text, BOM, strlen(BOM)) == 0)
        reader.at += strlen(BOM);
    const IniSchema *top = find_schema(schemas, "", false);
    reader.section = top ? add_section(file, top, NULL, 0) : NULL;

    while (reader.at < reader.end) {
        if (!read_line(&reader)) {
            g_propagate_error(error, reader.error);
            return NULL;
        }
    }
    add_defaults(file, schemas);
    return g_steal_pointer(&file);
}

void ini_free(IniFile *file)
{
    if (!file)
        return;
    g_ptr_array_unref(file->sections);
    g_free(file->name);
    g_free(file);
}

const IniSection *ini_section(const IniFile *file, const char *kind, const char *label)
{
    for (guint i = 0; i < file->sections->len; i++) {
        const IniSection *section = g_ptr_array_index(file->sections, i);
        if (section->schema->labelled == (label != NULL) &&
            (!label || g_ascii_strcasecmp(section->label, label) == 0) &&
            g_ascii_strcasecmp(section->schema->kind, kind) == 0)
            return section;
    }
    return NULL;
}

const IniValue *ini_value(const IniSection *section, const char *name)
{
    for (guint i = 0; i < section->values->len; i++) {
        const IniValue *value = g_ptr_array_index(section->values, i);
        if (g_ascii_strcasecmp(value->name, name) == 0)
            return value;
    }
    return NULL;
}

const char *ini_text(const IniSection *section, const char *name)
{
    const IniValue *value = ini_value(section, name);
    return value && *value->text ? value->text : NULL;
}

const char *const *ini_list(const IniSection *section, const char *name)
{
    const IniValue *value = ini_value(section, name);
    return value && value->list && *value->list ? (const char *const *)value->list : NULL;
}

int64_t ini_integer(const IniSection *section, const char *name, int64_t absent)
{
    const IniValue *value = ini_value(section, name);
    return value ? value->integer : absent;
}

double ini_number(const IniSection *section, const char *name, double absent)
{
    const IniValue *value = ini_value(section, name);
    return value ? value->number : absent;
}

bool ini_has(const IniSection *section, const char *name)
{
    const IniValue *value = ini_value(section, name);
    return value && value->line > 0;
}

bool ini_fail(const IniSection *section, const char *name, GError **error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    const int line =
        name && ini_has(section, name) ? ini_value(section, name)->line : section->line;
    return error_set(error, ERROR_INVALID, "%s:%d: %s", section->file, line, message);
}
