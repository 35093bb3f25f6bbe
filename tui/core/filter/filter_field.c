/* Reading a field: term as people type it. */
#include "filter_value.h"

#include "ward/core/error.h"
#include "ward/core/filter/field_test.h"

#include <string.h>

void field_part_clear(FieldPart *part)
{
    if (part->text)
        g_string_free(part->text, true);
}

static FieldTest *test_of(const char *path_text, const char *value, bool literal, GError **error)
{
    g_autoptr(FieldPath) path = field_path_parse(path_text, error);
    return path ? field_test_new(path, value, literal, error) : NULL;
}

/* As in 1,000.. and ..12,50, which would else be a range and a value. */
static bool parts_a_number(const FieldTest *before, const char *value)
{
    const bool was_range = before->kind == TEST_RANGE;
    const bool is_range = strstr(value, "..") != NULL;
    const bool ends_in_number = before->numeric && before->ends[was_range];
    return ends_in_number && g_ascii_isdigit(*value) &&
           (was_range != is_range || (*value == '0' && g_ascii_isdigit(value[1]) && is_range));
}

static FieldTest *further_value(const FieldTest *before, const FieldPart *value, GError **error)
{
    if (!value->quoted && parts_a_number(before, value->text->str)) {
        error_set(error, ERROR_USAGE,
                  "a comma means \"or\", so it cannot be part of a number\n"
                  "hint: write 1000.50, or name the path again after the comma");
        return NULL;
    }
    return field_test_new(before->path, value->text->str, value->quoted, error);
}

FieldTest *filter_value_field(const FieldTest *before, const FieldPart *first,
                              const FieldPart *second, GError **error)
{
    const char *text = first->text->str;
    const char *value = second->text ? second->text->str : NULL;
    if (!*text && (value || !first->quoted)) {
        error_set(error, ERROR_USAGE,
                  "a path or a value is missing\nhint: write field:PATH or field:PATH=VALUE");
        return NULL;
    }
    if (!value && before && before->kind != TEST_PRESENT)
        return further_value(before, first, error);
    const bool compares = !first->quoted && (strpbrk(text, "<>") || g_str_has_suffix(text, "!"));
    if (compares || (value && !second->quoted && *value == '=')) {
        error_set(error, ERROR_USAGE,
                  "only = compares\nhint: write field:amount=500.., field:amount=..500 or "
                  "not:field:amount=500");
        return NULL;
    }
    /* Quotes around the whole of PATH=VALUE. */
    const char *equals = value ? NULL : strchr(text, '=');
    g_autofree char *path = equals ? g_strndup(text, (gsize)(equals - text)) : g_strdup(text);
    return test_of(path, equals ? equals + 1 : value, second->quoted && !second->range, error);
}

bool filter_value_check_bare(const char *word, size_t length, GError **error)
{
    g_autofree char *text = g_strndup(word, length);
    g_autoptr(GRegex) shape =
        g_regex_new("^(?:payload|value|body|json|fields?|(headers?)|\\$)\\.([^\\s:=]+)[:=]+(.*)",
                    G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(shape, text, 0, &match))
        return true;
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    return error_set(error, ERROR_USAGE,
                     "'%s' is not a filter term\n"
                     "hint: write field:%s%s=%s, or search for these words with text:",
                     text, *parts[1] ? "header:" : "", parts[2], parts[3]);
}
