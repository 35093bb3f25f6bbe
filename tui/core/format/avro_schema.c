#include "avro_type.h"

#include "ward/core/error.h"

#include <jansson.h>
#include <string.h>

/* In the order of AvroKind. */
static const char *const KIND_NAMES[] = {"null",   "boolean", "int",    "long",  "float",
                                         "double", "bytes",   "string", "array", "map",
                                         "record", "enum",    "fixed"};

typedef struct {
    AvroSchema *schema;
    const char *space; /* the enclosing namespace, or "" */
    int depth;
} Scope;

static const AvroType *parse_type(Scope scope, const json_t *json, GError **error);

static void type_free(gpointer data)
{
    AvroType *type = data;
    g_ptr_array_unref(type->names);
    g_ptr_array_unref(type->children);
    g_free(type->logical);
    g_free(type);
}

static const char *member(const json_t *json, const char *key)
{
    return json_string_value(json_object_get(json, key));
}

static AvroType *type_new(Scope scope, AvroKind kind, const json_t *json)
{
    const char *logical = member(json, "logicalType");
    AvroType *type = g_new0(AvroType, 1);
    type->kind = kind;
    type->names = g_ptr_array_new_with_free_func(g_free);
    type->children = g_ptr_array_new();
    type->logical = g_strdup(logical ? logical : "");
    type->scale = json_integer_value(json_object_get(json, "scale"));
    g_ptr_array_add(scope.schema->types, type);
    return type;
}

static bool lacks(GError **error, const AvroType *type, const char *what)
{
    return error_set(error, ERROR_INVALID, "Avro schema: \"%s\" type without %s",
                     KIND_NAMES[type->kind], what);
}

static bool add_child(Scope scope, AvroType *type, const json_t *json, GError **error)
{
    const AvroType *child = parse_type(scope, json, error);
    g_ptr_array_add(type->children, (gpointer)child);
    return child != NULL;
}

static char *full_name(const char *space, const char *name)
{
    return strchr(name, '.') || !*space ? g_strdup(name) : g_strconcat(space, ".", name, NULL);
}

static bool parse_members(Scope scope, AvroType *type, const json_t *json, GError **error)
{
    bool record = type->kind == AVRO_RECORD;
    const json_t *list = json_object_get(json, record ? "fields" : "symbols");
    if (!json_is_array(list))
        return lacks(error, type, record ? "fields" : "symbols");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        const char *name = record ? member(item, "name") : json_string_value(item);
        if (!name)
            return lacks(error, type, "a name for each member");
        g_ptr_array_add(type->names, g_strdup(name));
        if (record && !add_child(scope, type, json_object_get(item, "type"), error))
            return false;
    }
    return true;
}

static bool parse_named(Scope scope, AvroType *type, const json_t *json, GError **error)
{
    const char *name = member(json, "name");
    const char *declared = member(json, "namespace");
    if (!name)
        return lacks(error, type, "a name");
    char *full = full_name(declared ? declared : scope.space, name);
    const char *dot = strrchr(full, '.');
    g_autofree char *space = g_strndup(full, dot ? (gsize)(dot - full) : 0);
    scope.space = space;
    /* Before the fields, which may refer to it. */
    g_hash_table_replace(scope.schema->named, full, type);

    if (type->kind != AVRO_FIXED)
        return parse_members(scope, type, json, error);
    const json_t *size = json_object_get(json, "size");
    type->size = json_integer_value(size);
    return (json_is_integer(size) && type->size >= 0) || lacks(error, type, "a size");
}

static const AvroType *find_named(Scope scope, const char *name, GError **error)
{
    g_autofree char *full = full_name(scope.space, name);
    const AvroType *type = g_hash_table_lookup(scope.schema->named, full);
    if (!type)
        type = g_hash_table_lookup(scope.schema->named, name);
    if (!type)
        error_set(error, ERROR_INVALID, "Avro schema: unknown type \"%s\"", full);
    return type;
}

static const AvroType *parse_kind(Scope scope, AvroKind kind, const json_t *json, GError **error)
{
    AvroType *type = type_new(scope, kind, json);
    bool ok = true;
    if (kind == AVRO_UNION) {
        for (size_t i = 0; ok && i < json_array_size(json); i++)
            ok = add_child(scope, type, json_array_get(json, i), error);
    } else if (kind == AVRO_ARRAY || kind == AVRO_MAP) {
        ok = add_child(scope, type, json_object_get(json, kind == AVRO_MAP ? "values" : "items"),
                       error);
    } else if (kind >= AVRO_RECORD) {
        ok = parse_named(scope, type, json, error);
    }
    return ok ? type : NULL;
}

static const AvroType *parse_type(Scope scope, const json_t *json, GError **error)
{
    if (++scope.depth > AVRO_MAX_DEPTH) {
        error_set(error, ERROR_INVALID, "Avro schema: nested deeper than %d", AVRO_MAX_DEPTH);
        return NULL;
    }
    if (json_is_array(json))
        return parse_kind(scope, AVRO_UNION, json, error);
    const char *name = json_is_string(json) ? json_string_value(json) : member(json, "type");
    if (!name) {
        error_set(error, ERROR_INVALID, "Avro schema: a type is missing");
        return NULL;
    }
    AvroKind last = json_is_string(json) ? AVRO_STRING : AVRO_FIXED;
    for (AvroKind kind = AVRO_NULL; kind <= last; kind++) {
        if (strcmp(name, KIND_NAMES[kind]) == 0)
            return parse_kind(scope, kind, json, error);
    }
    return find_named(scope, name, error);
}

static bool parse_text(AvroSchema *schema, const char *text, GError **error)
{
    json_error_t fault;
    json_t *json = json_loads(text, JSON_DECODE_ANY | JSON_ALLOW_NUL, &fault);
    if (!json)
        return error_set(error, ERROR_INVALID, "Avro schema: %s at line %d", fault.text,
                         fault.line);
    schema->root = parse_type((Scope){schema, "", 0}, json, error);
    json_decref(json);
    return schema->root != NULL;
}

AvroSchema *avro_schema_parse(const char *text, const char *const *references, GError **error)
{
    g_autoptr(AvroSchema) schema = g_new0(AvroSchema, 1);
    schema->types = g_ptr_array_new_with_free_func(type_free);
    schema->named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (; references && *references; references++) {
        if (!parse_text(schema, *references, error))
            return NULL;
    }
    return parse_text(schema, text, error) ? g_steal_pointer(&schema) : NULL;
}

void avro_schema_free(AvroSchema *schema)
{
    if (!schema)
        return;
    g_hash_table_unref(schema->named);
    g_ptr_array_unref(schema->types);
    g_free(schema);
}
