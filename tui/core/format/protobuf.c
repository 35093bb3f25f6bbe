/* A message's fields may come in any order, and more than once. So each message is first listed on
 * a stack and sorted by number, and then printed from there. */
#include "protobuf_type.h"
#include "scalars.h"

#include "ward/core/error.h"
#include "ward/core/payload/json_scan.h"
#include "ward/core/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LISTED = 1000 * 1000, MAX_STEPS = 64 * 1000 * 1000, NULL_VALUE = 1 };

typedef struct {
    GString *out;
    GArray *stack; /* of WireField */
    int depth;
    gsize steps;               /* bounds the work that prints nothing */
    const char *fault;         /* static */
    const ProtoField *field;   /* the innermost one being read at the fault */
    const ProtoField *missing; /* the one whose type no file defines */
} Printer;

/* Of the stack, which moves as it grows. */
typedef struct {
    guint start;
    guint end;
} Run;

static bool print_message(Printer *printer, const ProtoType *type, Run parts);

static bool fail(Printer *printer, const char *fault)
{
    printer->fault = fault;
    return false;
}

static bool has_room(Printer *printer)
{
    return (printer->out->len <= PROTOBUF_MAX_OUTPUT && printer->steps <= MAX_STEPS) ||
           fail(printer, "too large to print");
}

static WireField *listed(const Printer *printer, guint index)
{
    return &g_array_index(printer->stack, WireField, index);
}

static const ProtoField *declared(const ProtoType *type, guint index)
{
    return &g_array_index(type->fields, ProtoField, index);
}

static WireKind wire_kind(ProtoKind kind)
{
    if (kind == PROTO_DOUBLE || kind == PROTO_FIXED64 || kind == PROTO_SFIXED64)
        return WIRE_FIXED64;
    if (kind == PROTO_FLOAT || kind == PROTO_FIXED32 || kind == PROTO_SFIXED32)
        return WIRE_FIXED32;
    return kind == PROTO_STRING || kind == PROTO_BYTES || kind == PROTO_MESSAGE ? WIRE_SIZED
                                                                                : WIRE_VARINT;
}

/* What does not fit its declaration counts as an unknown field. */
static bool fits(const ProtoField *field, const WireField *value)
{
    return field->kind == PROTO_NAMED || value->kind == wire_kind(field->kind) ||
           (value->kind == WIRE_SIZED && field->repeated) ||
           (value->kind == WIRE_GROUP && field->kind == PROTO_MESSAGE);
}

static void separate(GString *out)
{
    const char last = out->str[out->len - 1];
    if (last != '{' && last != '[')
        g_string_append_c(out, ',');
}

static void print_number(GString *out, const ProtoField *field, guint64 bits)
{
    const ProtoKind kind = field->kind;
    const char *symbol =
        kind == PROTO_ENUM && field->type
            ? g_hash_table_lookup(field->type->symbols, GINT_TO_POINTER((gint32)bits))
            : NULL;
    if (symbol)
        json_scan_append_string(out, symbol, strlen(symbol));
    else if (kind == PROTO_DOUBLE || kind == PROTO_FLOAT)
        scalar_append_real(out, bits, kind == PROTO_FLOAT);
    else if (kind == PROTO_BOOL)
        g_string_append(out, bits ? "true" : "false");
    else if (kind == PROTO_UINT64 || kind == PROTO_FIXED64)
        g_string_append_printf(out, "%" PRIu64, bits);
    else if (kind == PROTO_UINT32 || kind == PROTO_FIXED32)
        g_string_append_printf(out, "%" PRIu32, (guint32)bits);
    else if (kind == PROTO_SINT64 || kind == PROTO_SINT32)
        g_string_append_printf(out, "%" PRId64,
                               wire_unzigzag(kind == PROTO_SINT32 ? (guint32)bits : bits));
    else if (kind == PROTO_INT64 || kind == PROTO_SFIXED64)
        g_string_append_printf(out, "%" PRId64, (int64_t)bits);
    else
        g_string_append_printf(out, "%" PRId32, (gint32)bits);
}

/* One value. Of several the last counts, but messages merge. None gives the type's zero. */
static bool print_value(Printer *printer, const ProtoField *field, Run run)
{
    const WireField last = run.start < run.end ? *listed(printer, run.end - 1) : (WireField){0};
    const Wire content = wire_enter(&last);
    const gsize size = (gsize)(content.end - content.at);
    if (field->kind == PROTO_MESSAGE && field->type)
        return print_message(printer, field->type, run);
    if (field->kind == PROTO_MESSAGE || (field->kind == PROTO_NAMED && last.kind != WIRE_VARINT)) {
        /* By number, its fields would slip past the masks. */
        printer->missing = field;
        return false;
    }
    if (field->kind == PROTO_STRING)
        json_scan_append_string(printer->out, (const char *)content.at, size);
    else if (field->kind == PROTO_BYTES)
        scalar_append_hex(printer->out, content.at, size);
    else
        print_number(printer->out, field, last.value);
    return has_room(printer);
}

static bool print_packed(Printer *printer, const ProtoField *field, Wire wire)
{
    while (wire.at < wire.end) {
        guint64 bits = 0;
        if (!wire_number(&wire, wire_kind(field->kind), &bits))
            return fail(printer, wire.fault);
        separate(printer->out);
        print_number(printer->out, field, bits);
        if (!has_room(printer))
            return false;
    }
    return true;
}

static int by_number(const void *left, const void *right)
{
    const WireField *a = left;
    const WireField *b = right;
    if (a->number != b->number)
        return a->number < b->number ? -1 : 1;
    return (a->data > b->data) - (a->data < b->data);
}

/* Pushes the fields of all the parts of one message. The caller pops them. */
static bool list_fields(Printer *printer, Run parts, Run *fields)
{
    fields->start = printer->stack->len;
    for (guint i = parts.start; i < parts.end; i++) {
        Wire wire = wire_enter(listed(printer, i));
        for (WireField field; wire_next(&wire, &field);) {
            if (printer->stack->len == MAX_LISTED)
                return fail(printer, "over a million fields");
            g_array_append_val(printer->stack, field);
        }
        if (wire.fault)
            return fail(printer, wire.fault);
    }
    fields->end = printer->stack->len;
    qsort(listed(printer, fields->start), fields->end - fields->start, sizeof(WireField),
          by_number);
    return true;
}

/* The fields of that number at the start of the sorted run, which then starts after them. */
static Run take(const Printer *printer, Run *run, guint32 number)
{
    const guint start = run->start;
    while (run->start < run->end && listed(printer, run->start)->number == number)
        run->start++;
    return (Run){start, run->start};
}

static bool all_fit(const Printer *printer, const ProtoField *field, Run run)
{
    while (run.start < run.end && fits(field, listed(printer, run.start)))
        run.start++;
    return run.start == run.end;
}

static bool print_map_entry(Printer *printer, const ProtoType *type, Run entry)
{
    Run fields;
    if (!list_fields(printer, entry, &fields))
        return false;
    const guint top = fields.start;
    const ProtoField *key = declared(type, 0);
    const ProtoField *value = declared(type, 1);
    const Run keys = take(printer, &fields, key->number);
    const Run values = take(printer, &fields, value->number);
    if (key->repeated || value->repeated || !all_fit(printer, key, keys) ||
        !all_fit(printer, value, values) || fields.start < fields.end || key->kind == PROTO_MESSAGE)
        return fail(printer, "this is not the map that is declared");
    GString *out = printer->out;
    const gsize start = out->len;
    if (!print_value(printer, key, keys))
        return false;
    if (out->str[start] != '"')
        g_string_append_c(g_string_insert_c(out, (gssize)start, '"'), '"');
    g_string_append_c(out, ':');
    const bool ok = print_value(printer, value, values);
    g_array_set_size(printer->stack, top);
    return ok;
}

static bool print_list(Printer *printer, const ProtoField *field, Run run)
{
    const bool map = field->type && field->type->shape == SHAPE_MAP_ENTRY;
    const bool packs = field->kind != PROTO_NAMED && wire_kind(field->kind) != WIRE_SIZED;
    bool ok = true;
    g_string_append_c(printer->out, map ? '{' : '[');
    for (guint i = run.start; ok && i < run.end; i++) {
        if (packs && listed(printer, i)->kind == WIRE_SIZED) {
            ok = print_packed(printer, field, wire_enter(listed(printer, i)));
            continue;
        }
        separate(printer->out);
        ok = map ? print_map_entry(printer, field->type, (Run){i, i + 1})
                 : print_value(printer, field, (Run){i, i + 1});
    }
    g_string_append_c(printer->out, map ? '}' : ']');
    return ok;
}

static bool print_field(Printer *printer, const ProtoField *field, Run run)
{
    if ((field->repeated ? print_list : print_value)(printer, field, run))
        return true;
    printer->field = printer->field ? printer->field : field;
    return false;
}

/* Under its number, as far as the wire alone tells. */
static bool print_unknown(Printer *printer, Run run)
{
    GString *out = printer->out;
    const bool several = run.end - run.start > 1;
    separate(out);
    g_string_append_printf(out, "\"%" PRIu32 "\":%s", listed(printer, run.start)->number,
                           several ? "[" : "");
    for (guint i = run.start; i < run.end; i++) {
        const WireField *field = listed(printer, i);
        if (i > run.start)
            g_string_append_c(out, ',');
        if (field->kind != WIRE_SIZED && field->kind != WIRE_GROUP)
            g_string_append_printf(out, "%" PRIu64, field->value);
        else if (text_is_binary((const char *)field->data, field->value))
            scalar_append_hex(out, field->data, field->value);
        else
            json_scan_append_string(out, (const char *)field->data, field->value);
    }
    g_string_append(out, several ? "]" : "");
    return has_room(printer);
}

/* Whether another member of its oneof came later, and so is the one that the consumer saw. */
static bool is_displaced(Printer *printer, const ProtoType *type, const ProtoField *field, Run run,
                         Run all)
{
    const guint8 *position = listed(printer, run.end - 1)->data;
    printer->steps += type->fields->len + all.end - all.start;
    for (guint i = all.start, next = 0; i < all.end; i++) {
        const WireField *other = listed(printer, i);
        while (next + 1 < type->fields->len && declared(type, next)->number < other->number)
            next++;
        const ProtoField *rival = declared(type, next);
        if (rival->number == other->number && rival->oneof == field->oneof &&
            other->data > position && fits(rival, other))
            return true;
    }
    return false;
}

static bool is_shown(Printer *printer, const ProtoType *type, const ProtoField *field, Run run,
                     Run all)
{
    if (run.start < run.end)
        return !field->oneof || !is_displaced(printer, type, field, run, all);
    return field->repeated ||
           (field->implicit && field->kind != PROTO_MESSAGE && field->kind != PROTO_NAMED);
}

static bool print_object(Printer *printer, const ProtoType *type, Run all)
{
    bool ok = true;
    guint next = 0;
    printer->steps += type->fields->len;
    g_string_append_c(printer->out, '{');
    for (Run left = all; ok && (left.start < left.end || next < type->fields->len);) {
        const guint32 number =
            left.start < left.end ? listed(printer, left.start)->number : G_MAXUINT32;
        if (next == type->fields->len || number < declared(type, next)->number) {
            ok = print_unknown(printer, take(printer, &left, number));
            continue;
        }
        const ProtoField *field = declared(type, next++);
        const Run run = take(printer, &left, field->number);
        if (!all_fit(printer, field, run)) {
            ok = print_unknown(printer, run);
        } else if (is_shown(printer, type, field, run, all)) {
            separate(printer->out);
            json_scan_append_string(printer->out, field->name, strlen(field->name));
            g_string_append_c(printer->out, ':');
            ok = print_field(printer, field, run);
        }
        ok = ok && has_room(printer);
    }
    g_string_append_c(printer->out, '}');
    return ok;
}

/* The message that an Any holds, if it has a type's name and then a value, and the type is known.
 */
static const ProtoType *type_inside(const Printer *printer, const ProtoType *any, Run fields)
{
    const Run url = take(printer, &fields, 1);
    const Run value = take(printer, &fields, 2);
    if (url.end - url.start != 1 || fields.start < fields.end ||
        !all_fit(printer, declared(any, 0), url) || !all_fit(printer, declared(any, 1), value))
        return NULL;
    const WireField *text = listed(printer, url.start);
    g_autofree char *name = g_strndup((const char *)text->data, text->value);
    const char *slash = strrchr(name, '/');
    return protobuf_find(any->schema, slash ? slash + 1 : name);
}

static bool print_shaped(Printer *printer, const ProtoType *type, Run fields)
{
    const ProtoShape shape = type->shape;
    const guint count = fields.end - fields.start;
    const ProtoType *inside = shape == SHAPE_ANY ? type_inside(printer, type, fields) : NULL;
    if (inside) {
        g_string_append_printf(printer->out, "{\"@type\":\"%s\",\"value\":", inside->name);
        const bool ok = print_message(printer, inside, (Run){fields.start + 1, fields.end});
        g_string_append_c(printer->out, '}');
        return ok;
    }
    if (shape == SHAPE_WRAPPER || shape == SHAPE_VALUE) {
        const guint32 number = count > 0 ? listed(printer, fields.start)->number : 1;
        const ProtoField *only = number <= type->fields->len ? declared(type, number - 1) : NULL;
        Run rest = fields;
        if (only && all_fit(printer, only, take(printer, &rest, number)) &&
            rest.start == rest.end) {
            if (shape == SHAPE_WRAPPER || number != NULL_VALUE)
                return print_field(printer, only, fields);
            g_string_append(printer->out, "null");
            return true;
        }
    }
    if (shape >= SHAPE_TIMESTAMP &&
        protobuf_append_known(printer->out, shape, listed(printer, fields.start), count))
        return true;
    return print_object(printer, type, fields);
}

static bool print_message(Printer *printer, const ProtoType *type, Run parts)
{
    if (printer->depth == PROTOBUF_MAX_DEPTH)
        return fail(printer, "nested too deeply");
    Run fields;
    printer->depth++;
    const bool ok = list_fields(printer, parts, &fields) && print_shaped(printer, type, fields);
    printer->depth--;
    g_array_set_size(printer->stack, fields.start);
    return ok && has_room(printer);
}

GBytes *protobuf_to_json(const ProtoType *message, GBytes *data, GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GArray) stack = g_array_sized_new(false, false, sizeof(WireField), 32);
    const WireField whole = {
        .kind = WIRE_SIZED, .data = g_bytes_get_data(data, NULL), .value = g_bytes_get_size(data)};
    g_array_append_val(stack, whole);
    Printer printer = {.out = out, .stack = stack};
    if (print_message(&printer, message, (Run){0, 1}))
        return g_string_free_to_bytes(g_steal_pointer(&out));
    if (printer.missing)
        error_set(error, ERROR_NOT_FOUND,
                  "the schema lacks %s, the type of field %s\n"
                  "hint: a descriptor file made with protoc --include_imports has every type",
                  printer.missing->type_name + (*printer.missing->type_name == '.'),
                  printer.missing->name);
    else
        error_set(error, ERROR_INVALID, "invalid Protobuf for %s%s%s: %s", message->name,
                  printer.field ? ", field " : "", printer.field ? printer.field->name : "",
                  printer.fault);
    return NULL;
}
