#include "ward/core/rules/rules.h"

#include "rules_schema.h"

#include <jansson.h>
#include <math.h>

static const char *const array_names[SECTION_COUNT] = {
    [SECTION_ROUTE] = "routes",  [SECTION_POLICY] = "policies", [SECTION_ALERT] = "alerts",
    [SECTION_PATTERN] = "masks", [SECTION_REASON] = "reasons",  [SECTION_DIALECT] = "dialects",
    [SECTION_TEAM] = "teams",
};

/* A whole number has no fraction, so that SQL can cast its text to an integer. */
static json_t *number_json(double number)
{
    return number == floor(number) ? json_integer((json_int_t)number) : json_real(number);
}

static json_t *duration_json(Duration duration)
{
    return duration == NONE ? json_null() : number_json((double)duration / G_TIME_SPAN_SECOND);
}

static json_t *list_json(const IniValue *value)
{
    json_t *array = json_array();
    for (char **item = value->list; item && *item; item++)
        json_array_append_new(array, json_string(*item));
    for (guint i = 0; value->durations && i < value->durations->len; i++)
        json_array_append_new(array, duration_json(g_array_index(value->durations, Duration, i)));
    return array;
}

static json_t *value_json(const IniValue *value)
{
    switch (value->key->type) {
    case INI_LIST:
    case INI_CHOICES:
    case INI_DURATIONS:
        return list_json(value);
    case INI_CHOICE:
        return json_string(value->key->choices[value->integer]);
    case INI_BOOL:
        return json_boolean(value->integer);
    case INI_COUNT:
        return json_integer(value->integer);
    case INI_NUMBER:
    case INI_PERCENT:
        return number_json(value->number);
    case INI_DURATION:
    case INI_LIMIT:
        return duration_json(value->integer);
    default:
        return *value->text ? json_string(value->text) : json_null();
    }
}

static void complete_route(json_t *route, const IniSection *section)
{
    if (!ini_has(section, "match"))
        json_object_set_new(route, "match", json_pack("[s]", section->label));
    if (ini_text(section, "target"))
        json_object_set_new(route, "target_hook", json_null());
    if (ini_text(section, "target_hook"))
        json_object_set_new(route, "target", json_null());
}

static json_t *section_json(const IniSection *section)
{
    const bool is_route = rules_section_kind(section) == SECTION_ROUTE;
    json_t *object = json_object();
    if (section->label)
        json_object_set_new(object, "name", json_string(section->label));
    for (const IniKey *key = section->schema->keys; key && key->name; key++) {
        const IniValue *value = ini_value(section, key->name);
        if (value || !is_route)
            json_object_set_new(object, key->name, value ? value_json(value) : json_null());
    }
    if (is_route)
        complete_route(object, section);
    return object;
}

char *rules_to_json(const Rules *rules)
{
    json_auto_t *root = json_object();
    for (size_t kind = 0; kind < SECTION_COUNT; kind++) {
        const char *plain = rules_schemas[kind].kind;
        if (array_names[kind])
            json_object_set_new(root, array_names[kind], json_array());
        else
            json_object_set_new(root, plain, section_json(ini_section(rules->file, plain, NULL)));
    }
    for (guint i = 0; i < rules->file->sections->len; i++) {
        const IniSection *section = g_ptr_array_index(rules->file->sections, i);
        const char *array = array_names[rules_section_kind(section)];
        if (array)
            json_array_append_new(json_object_get(root, array), section_json(section));
    }
    const size_t flags = JSON_COMPACT | JSON_REAL_PRECISION(15);
    const size_t size = json_dumpb(root, NULL, 0, flags);
    char *text = g_malloc0(size + 1);
    json_dumpb(root, text, size, flags);
    return text;
}
