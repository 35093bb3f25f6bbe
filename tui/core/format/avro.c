#include "avro_type.h"
#include "scalars.h"

#include "ward/core/error.h"
#include "ward/core/payload/json_scan.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    const guint8 *data;
    gsize length;
    gsize at;
    GString *out;
    int depth;
    const char *fault; /* static */
    const char *field; /* the innermost one being read at the fault */
} Reader;

static bool print_value(Reader *reader, const AvroType *type);

static bool fail(Reader *reader, const char *fault)
{
    reader->fault = fault;
    return false;
}

static bool read_bytes(Reader *reader, int64_t size, const guint8 **bytes)
{
    if (size < 0)
        return fail(reader, "a negative length");
    if ((guint64)size > reader->length - reader->at)
        return fail(reader, "the data ends too soon");
    *bytes = reader->data + reader->at;
    reader->at += (gsize)size;
    return true;
}

/* A zigzag varint. */
static bool read_long(Reader *reader, int64_t *value)
{
    guint64 bits = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        const guint8 *byte = NULL;
        if (!read_bytes(reader, 1, &byte))
            return false;
        bits |= (guint64)(*byte & 0x7F) << shift;
        if (*byte < 0x80) {
            *value = (int64_t)(bits >> 1) ^ -(int64_t)(bits & 1);
            return true;
        }
    }
    return fail(reader, "a number is too long");
}

static bool read_index(Reader *reader, const GPtrArray *choices, int64_t *index)
{
    return read_long(reader, index) && ((*index >= 0 && *index < choices->len) ||
                                        fail(reader, "no such union branch or enum symbol"));
}

static bool print_boolean(Reader *reader)
{
    const guint8 *byte = NULL;
    if (!read_bytes(reader, 1, &byte))
        return false;
    g_string_append(reader->out, *byte ? "true" : "false");
    return *byte <= 1 || fail(reader, "a boolean is neither 0 nor 1");
}

static bool print_integer(Reader *reader, const AvroType *type)
{
    int64_t value = 0;
    if (!read_long(reader, &value))
        return false;
    if (type->kind == AVRO_INT && (value < INT32_MIN || value > INT32_MAX))
        return fail(reader, "an int is out of range");
    if (!avro_logical_append_number(reader->out, type, value))
        g_string_append_printf(reader->out, "%" PRId64, value);
    return true;
}

static bool print_real(Reader *reader, bool single)
{
    const guint8 *bytes = NULL;
    int size = single ? 4 : 8;
    if (!read_bytes(reader, size, &bytes))
        return false;
    scalar_append_real(reader->out, scalar_little_endian(bytes, (gsize)size), single);
    return true;
}

static bool print_string(Reader *reader)
{
    int64_t size = 0;
    const guint8 *bytes = NULL;
    if (!read_long(reader, &size) || !read_bytes(reader, size, &bytes))
        return false;
    json_scan_append_string(reader->out, (const char *)bytes, (gsize)size);
    return true;
}

static bool print_bytes(Reader *reader, const AvroType *type)
{
    int64_t size = type->size;
    const guint8 *bytes = NULL;
    if ((type->kind == AVRO_BYTES && !read_long(reader, &size)) ||
        !read_bytes(reader, size, &bytes))
        return false;
    if (!avro_logical_append_bytes(reader->out, type, bytes, (gsize)size))
        scalar_append_hex(reader->out, bytes, (gsize)size);
    return true;
}

/* A negative count is followed by the block's size in bytes. */
static bool read_block_count(Reader *reader, guint64 *count)
{
    int64_t value = 0;
    int64_t size = 0;
    if (!read_long(reader, &value))
        return false;
    *count = value < 0 ? -(guint64)value : (guint64)value;
    return value >= 0 || read_long(reader, &size);
}

static bool print_items(Reader *reader, const AvroType *type)
{
    bool map = type->kind == AVRO_MAP;
    g_string_append_c(reader->out, map ? '{' : '[');
    guint64 left = 0;
    for (bool first = true;; first = false, left--) {
        if (left == 0 && !read_block_count(reader, &left))
            return false;
        if (left == 0)
            break;
        if (!first)
            g_string_append_c(reader->out, ',');
        if (map && !print_string(reader))
            return false;
        if (map)
            g_string_append_c(reader->out, ':');
        if (!print_value(reader, type->children->pdata[0]))
            return false;
    }
    g_string_append_c(reader->out, map ? '}' : ']');
    return true;
}

static bool print_record(Reader *reader, const AvroType *type)
{
    g_string_append_c(reader->out, '{');
    for (guint i = 0; i < type->names->len; i++) {
        const char *name = type->names->pdata[i];
        if (i > 0)
            g_string_append_c(reader->out, ',');
        json_scan_append_string(reader->out, name, strlen(name));
        g_string_append_c(reader->out, ':');
        if (!print_value(reader, type->children->pdata[i])) {
            reader->field = reader->field ? reader->field : name;
            return false;
        }
    }
    g_string_append_c(reader->out, '}');
    return true;
}

static bool print_kind(Reader *reader, const AvroType *type)
{
    int64_t index = 0;
    switch (type->kind) {
    case AVRO_NULL:
        g_string_append(reader->out, "null");
        return true;
    case AVRO_BOOLEAN:
        return print_boolean(reader);
    case AVRO_INT:
    case AVRO_LONG:
        return print_integer(reader, type);
    case AVRO_FLOAT:
    case AVRO_DOUBLE:
        return print_real(reader, type->kind == AVRO_FLOAT);
    case AVRO_BYTES:
    case AVRO_FIXED:
        return print_bytes(reader, type);
    case AVRO_STRING:
        return print_string(reader);
    case AVRO_ARRAY:
    case AVRO_MAP:
        return print_items(reader, type);
    case AVRO_RECORD:
        return print_record(reader, type);
    case AVRO_UNION:
        return read_index(reader, type->children, &index) &&
               print_value(reader, type->children->pdata[index]);
    case AVRO_ENUM:
        if (!read_index(reader, type->names, &index))
            return false;
        json_scan_append_string(reader->out, type->names->pdata[index],
                                strlen(type->names->pdata[index]));
        return true;
    }
    return false;
}

/* Every value prints something, so the output limit also ends an endless array of nulls. */
static bool print_value(Reader *reader, const AvroType *type)
{
    if (reader->depth == AVRO_MAX_DEPTH)
        return fail(reader, "nested too deeply");
    reader->depth++;
    bool ok = print_kind(reader, type);
    reader->depth--;
    return ok && (reader->out->len <= AVRO_MAX_OUTPUT || fail(reader, "too large to print"));
}

GBytes *avro_to_json(const AvroSchema *schema, const guint8 *data, gsize length, GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    Reader reader = {.data = data ? data : (const guint8 *)"", .length = length, .out = out};
    if (print_value(&reader, schema->root) &&
        (reader.at == length || fail(&reader, "bytes are left over")))
        return g_string_free_to_bytes(g_steal_pointer(&out));
    error_set(error, ERROR_INVALID, "invalid Avro at byte %zu%s%s: %s", reader.at,
              reader.field ? ", field " : "", reader.field ? reader.field : "", reader.fault);
    return NULL;
}

GBytes *avro_decode(const AvroSchema *schema, GBytes *body, GError **error)
{
    gsize size = 0;
    const guint8 *data = g_bytes_get_data(body, &size);
    if (schema->root->kind != AVRO_BYTES)
        return avro_to_json(schema, data, size, error);
    g_autoptr(GString) out = g_string_new(NULL);
    return avro_logical_append_bytes(out, schema->root, data, size)
               ? g_string_free_to_bytes(g_steal_pointer(&out))
               : g_bytes_ref(body);
}
