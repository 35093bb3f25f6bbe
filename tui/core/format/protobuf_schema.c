/* Reads the few parts of descriptor.proto that printing needs. */
#include "protobuf_type.h"

#include "ward/core/error.h"

#include <string.h>

enum { SET_FILE = 1 };
enum { FILE_PACKAGE = 2, FILE_MESSAGE = 4, FILE_ENUM = 5, FILE_SYNTAX = 12 };
enum { ANY_NAME = 1, MESSAGE_FIELD = 2, MESSAGE_NESTED = 3, MESSAGE_ENUM = 4, MESSAGE_OPTIONS = 7 };
enum { FIELD_NUMBER = 3, FIELD_LABEL = 4, FIELD_KIND = 5, FIELD_TYPE = 6, FIELD_ONEOF = 9 };
enum { ENUM_SYMBOL = 2, SYMBOL_NUMBER = 2, OPTION_MAP_ENTRY = 7, LABEL_REPEATED = 3 };
enum { MAX_NAME = 1024 };

typedef struct {
    ProtoSchema *schema;
    const char *prefix; /* the package or the enclosing message; may be "" */
    bool proto3;
    int depth;
} Scope;

/* The last of that number; all zero if there is none. */
static WireField member(const WireField *parent, guint32 number)
{
    WireField found = {0};
    WireField each;
    for (Wire wire = wire_enter(parent); wire_next(&wire, &each);) {
        if (each.number == number)
            found = each;
    }
    return found;
}

/* "" if it is absent, or could be no name. */
static const char *member_text(ProtoSchema *schema, const WireField *parent, guint32 number)
{
    const WireField text = member(parent, number);
    if (text.kind != WIRE_SIZED || text.value > MAX_NAME)
        return "";
    for (gsize i = 0; i < text.value; i++) {
        if (!g_ascii_isalnum(text.data[i]) && text.data[i] != '_' && text.data[i] != '.')
            return "";
    }
    return g_string_chunk_insert_len(schema->strings, (const char *)text.data, (gssize)text.value);
}

static void type_free(gpointer data)
{
    ProtoType *type = data;
    g_array_unref(type->fields);
    g_ptr_array_unref(type->nested);
    g_clear_pointer(&type->symbols, g_hash_table_unref);
    g_free(type);
}

ProtoType *protobuf_add_type(ProtoSchema *schema, const char *name)
{
    ProtoType *type = g_new0(ProtoType, 1);
    char *kept = g_string_chunk_insert(schema->strings, name);
    type->name = kept;
    type->fields = g_array_new(false, false, sizeof(ProtoField));
    type->nested = g_ptr_array_new();
    type->schema = schema;
    g_ptr_array_add(schema->types, type);
    if (!g_hash_table_contains(schema->named, name))
        g_hash_table_insert(schema->named, kept, type);
    return type;
}

static ProtoType *add_named(Scope scope, const WireField *descriptor)
{
    const char *name = member_text(scope.schema, descriptor, ANY_NAME);
    g_autofree char *full = g_strconcat(scope.prefix, *scope.prefix ? "." : "", name, NULL);
    return *name && strlen(full) <= MAX_NAME ? protobuf_add_type(scope.schema, full) : NULL;
}

static bool parse_enum(Scope scope, const WireField *descriptor)
{
    ProtoType *type = add_named(scope, descriptor);
    if (!type)
        return false;
    type->symbols = g_hash_table_new(NULL, NULL);
    Wire wire = wire_enter(descriptor);
    for (WireField each; wire_next(&wire, &each);) {
        gpointer number = GINT_TO_POINTER((gint32)member(&each, SYMBOL_NUMBER).value);
        if (each.number == ENUM_SYMBOL && !g_hash_table_contains(type->symbols, number))
            g_hash_table_insert(type->symbols, number,
                                (gpointer)member_text(scope.schema, &each, ANY_NAME));
    }
    return !wire.fault;
}

static bool parse_field(Scope scope, ProtoType *type, const WireField *descriptor)
{
    const guint64 kind = member(descriptor, FIELD_KIND).value;
    if (kind > PROTO_SINT64)
        return false;
    const WireField oneof = member(descriptor, FIELD_ONEOF);
    const ProtoField field = {
        .name = member_text(scope.schema, descriptor, ANY_NAME),
        .number = (guint32)member(descriptor, FIELD_NUMBER).value,
        .kind = kind == PROTO_GROUP ? PROTO_MESSAGE : (ProtoKind)kind,
        .type_name = member_text(scope.schema, descriptor, FIELD_TYPE),
        .repeated = member(descriptor, FIELD_LABEL).value == LABEL_REPEATED,
        .implicit = scope.proto3 && !oneof.number, /* `optional` is a oneof of one */
        .oneof = oneof.number ? (guint32)oneof.value + 1 : 0,
    };
    g_array_append_val(type->fields, field);
    return *field.name && field.number > 0;
}

static int by_number(gconstpointer left, gconstpointer right)
{
    const ProtoField *a = left;
    const ProtoField *b = right;
    return (a->number > b->number) - (a->number < b->number);
}

static bool parse_message(Scope scope, const WireField *descriptor, GPtrArray *siblings)
{
    ProtoType *type = ++scope.depth <= PROTOBUF_MAX_DEPTH ? add_named(scope, descriptor) : NULL;
    if (!type)
        return false;
    g_ptr_array_add(siblings, type);
    scope.prefix = type->name;
    bool ok = true;
    Wire wire = wire_enter(descriptor);
    for (WireField each; ok && wire_next(&wire, &each);) {
        if (each.number == MESSAGE_FIELD)
            ok = parse_field(scope, type, &each);
        else if (each.number == MESSAGE_NESTED)
            ok = parse_message(scope, &each, type->nested);
        else if (each.number == MESSAGE_ENUM)
            ok = parse_enum(scope, &each);
    }
    g_array_sort(type->fields, by_number);
    const WireField options = member(descriptor, MESSAGE_OPTIONS);
    if (member(&options, OPTION_MAP_ENTRY).value && type->fields->len == 2)
        type->shape = SHAPE_MAP_ENTRY;
    return ok && !wire.fault;
}

static bool parse_file(ProtoSchema *schema, const WireField *file)
{
    const Scope scope = {schema, member_text(schema, file, FILE_PACKAGE),
                         strcmp(member_text(schema, file, FILE_SYNTAX), "proto3") == 0, 0};
    g_ptr_array_set_size(schema->top, 0);
    bool ok = file->kind == WIRE_SIZED;
    Wire wire = wire_enter(file);
    for (WireField each; ok && wire_next(&wire, &each);) {
        if (each.number == FILE_MESSAGE)
            ok = parse_message(scope, &each, schema->top);
        else if (each.number == FILE_ENUM)
            ok = parse_enum(scope, &each);
    }
    return ok && !wire.fault;
}

bool protobuf_schema_add_file(ProtoSchema *schema, GBytes *file, GError **error)
{
    const WireField whole = {
        .kind = WIRE_SIZED, .data = g_bytes_get_data(file, NULL), .value = g_bytes_get_size(file)};
    return parse_file(schema, &whole) ||
           error_set(error, ERROR_INVALID, "this is not a Protobuf descriptor");
}

bool protobuf_schema_add_set(ProtoSchema *schema, GBytes *set, GError **error)
{
    guint files = 0;
    bool ok = true;
    Wire wire = wire_of_bytes(set);
    for (WireField each; ok && wire_next(&wire, &each);) {
        files += each.number == SET_FILE;
        ok = each.number != SET_FILE || parse_file(schema, &each);
    }
    return (ok && !wire.fault && files > 0) ||
           error_set(error, ERROR_INVALID,
                     "this is not a descriptor file\n"
                     "hint: make one with protoc --include_imports -o FILE.pb FILE.proto");
}

/* protoc writes whole names. A registry leaves them as typed, to be sought from the inside out. */
static const ProtoType *resolve(const ProtoSchema *schema, const char *scope, const char *name)
{
    if (*name == '.')
        return g_hash_table_lookup(schema->named, name + 1);
    g_autofree char *outer = g_strconcat(scope, ".", NULL);
    for (char *dot; (dot = strrchr(outer, '.'));) {
        *dot = '\0';
        g_autofree char *full = g_strconcat(outer, ".", name, NULL);
        const ProtoType *type = g_hash_table_lookup(schema->named, full);
        if (type)
            return type;
    }
    return g_hash_table_lookup(schema->named, name);
}

void protobuf_schema_link(ProtoSchema *schema)
{
    for (guint i = 0; i < schema->types->len; i++) {
        const ProtoType *type = schema->types->pdata[i];
        for (guint j = 0; j < type->fields->len; j++) {
            ProtoField *field = &g_array_index(type->fields, ProtoField, j);
            if (field->kind != PROTO_NAMED && field->kind != PROTO_MESSAGE &&
                field->kind != PROTO_ENUM)
                continue;
            field->type = resolve(schema, type->name, field->type_name);
            if (field->type)
                field->kind = field->type->symbols ? PROTO_ENUM : PROTO_MESSAGE;
        }
    }
}

ProtoSchema *protobuf_schema_new(void)
{
    ProtoSchema *schema = g_new0(ProtoSchema, 1);
    schema->types = g_ptr_array_new_with_free_func(type_free);
    schema->named = g_hash_table_new(g_str_hash, g_str_equal);
    schema->top = g_ptr_array_new();
    schema->strings = g_string_chunk_new(1024);
    protobuf_add_known(schema);
    return schema;
}

void protobuf_schema_free(ProtoSchema *schema)
{
    if (!schema)
        return;
    g_ptr_array_unref(schema->top);
    g_hash_table_unref(schema->named);
    g_ptr_array_unref(schema->types);
    g_string_chunk_free(schema->strings);
    g_free(schema);
}

const ProtoType *protobuf_find(const ProtoSchema *schema, const char *name)
{
    const ProtoType *type = g_hash_table_lookup(schema->named, name + (*name == '.'));
    return type && !type->symbols ? type : NULL;
}

const char *protobuf_name(const ProtoType *message)
{
    return message->name;
}

char **protobuf_names(const ProtoSchema *schema)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (guint i = 0; i < schema->types->len; i++) {
        const ProtoType *type = schema->types->pdata[i];
        if (!type->symbols && type->shape == SHAPE_OBJECT)
            g_strv_builder_add(names, type->name);
    }
    return g_strv_builder_end(names);
}

bool protobuf_read_path(GBytes *bytes, gsize *offset, ProtoPath *path)
{
    Wire wire = wire_of_bytes(bytes);
    const guint8 *start = wire.at;
    wire.at += *offset;
    guint64 bits = 0;
    if (!wire_number(&wire, WIRE_VARINT, &bits) || bits & 1 || bits / 2 > PROTOBUF_MAX_DEPTH)
        return false;
    /* An empty list is short for the first message. */
    path->length = MAX(bits / 2, 1);
    path->steps[0] = 0;
    for (guint64 i = 0, count = bits / 2; i < count; i++) {
        if (!wire_number(&wire, WIRE_VARINT, &bits) || bits & 1 || bits > G_MAXUINT)
            return false;
        path->steps[i] = (guint)(bits / 2);
    }
    *offset = (gsize)(wire.at - start);
    return true;
}

const ProtoType *protobuf_follow(const ProtoSchema *schema, const ProtoPath *path)
{
    const ProtoType *type = NULL;
    for (gsize i = 0; i < path->length; i++) {
        const GPtrArray *choices = type ? type->nested : schema->top;
        if (path->steps[i] >= choices->len)
            return NULL;
        type = choices->pdata[path->steps[i]];
    }
    return type;
}
