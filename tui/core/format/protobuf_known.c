/* The well-known types. Serializers do not register them, so a registry cannot serve them. */
#include "protobuf_type.h"
#include "scalars.h"

#include <inttypes.h>

enum { MOST_FIELDS = 11, NANOS = 1000000000 };

typedef struct {
    const char *name;
    ProtoKind kind;
    const char *type;
    bool repeated;
} KnownField;

typedef struct {
    const char *name;
    ProtoShape shape;
    KnownField fields[MOST_FIELDS]; /* numbered from 1 */
} Known;

#define PB "google.protobuf."
#define ONE(name, kind)               \
    {                                 \
        name, PROTO_##kind, "", false \
    }
#define MANY(name, kind)             \
    {                                \
        name, PROTO_##kind, "", true \
    }
#define OF(name, type, repeated)            \
    {                                       \
        name, PROTO_MESSAGE, type, repeated \
    }

static const Known KNOWN[] = {
    {PB "Timestamp", SHAPE_TIMESTAMP, {ONE("seconds", INT64), ONE("nanos", INT32)}},
    {PB "Duration", SHAPE_DURATION, {ONE("seconds", INT64), ONE("nanos", INT32)}},
    {PB "Any", SHAPE_ANY, {ONE("type_url", STRING), ONE("value", BYTES)}},
    {PB "Empty", SHAPE_OBJECT, {{0}}},
    {PB "FieldMask", SHAPE_WRAPPER, {MANY("paths", STRING)}},
    {PB "DoubleValue", SHAPE_WRAPPER, {ONE("value", DOUBLE)}},
    {PB "FloatValue", SHAPE_WRAPPER, {ONE("value", FLOAT)}},
    {PB "Int64Value", SHAPE_WRAPPER, {ONE("value", INT64)}},
    {PB "UInt64Value", SHAPE_WRAPPER, {ONE("value", UINT64)}},
    {PB "Int32Value", SHAPE_WRAPPER, {ONE("value", INT32)}},
    {PB "UInt32Value", SHAPE_WRAPPER, {ONE("value", UINT32)}},
    {PB "BoolValue", SHAPE_WRAPPER, {ONE("value", BOOL)}},
    {PB "StringValue", SHAPE_WRAPPER, {ONE("value", STRING)}},
    {PB "BytesValue", SHAPE_WRAPPER, {ONE("value", BYTES)}},
    {PB "Struct", SHAPE_WRAPPER, {OF("fields", "FieldsEntry", true)}},
    {PB "Struct.FieldsEntry", SHAPE_MAP_ENTRY, {ONE("key", STRING), OF("value", "Value", false)}},
    {PB "ListValue", SHAPE_WRAPPER, {OF("values", "Value", true)}},
    {PB "Value",
     SHAPE_VALUE,
     {ONE("null_value", INT32), ONE("number_value", DOUBLE), ONE("string_value", STRING),
      ONE("bool_value", BOOL), OF("struct_value", "Struct", false),
      OF("list_value", "ListValue", false)}},
    {"google.type.Money",
     SHAPE_OBJECT,
     {ONE("currency_code", STRING), ONE("units", INT64), ONE("nanos", INT32)}},
    {"google.type.Date",
     SHAPE_OBJECT,
     {ONE("year", INT32), ONE("month", INT32), ONE("day", INT32)}},
    {"google.type.TimeOfDay",
     SHAPE_OBJECT,
     {ONE("hours", INT32), ONE("minutes", INT32), ONE("seconds", INT32), ONE("nanos", INT32)}},
    {"google.type.Decimal", SHAPE_WRAPPER, {ONE("value", STRING)}},
    {"google.type.LatLng", SHAPE_OBJECT, {ONE("latitude", DOUBLE), ONE("longitude", DOUBLE)}},
    {"google.type.PostalAddress",
     SHAPE_OBJECT,
     {ONE("revision", INT32), ONE("region_code", STRING), ONE("language_code", STRING),
      ONE("postal_code", STRING), ONE("sorting_code", STRING), ONE("administrative_area", STRING),
      ONE("locality", STRING), ONE("sublocality", STRING), MANY("address_lines", STRING),
      MANY("recipients", STRING), ONE("organization", STRING)}},
    {"confluent.type.Decimal",
     SHAPE_DECIMAL,
     {ONE("value", BYTES), ONE("precision", UINT32), ONE("scale", INT32)}},
};

void protobuf_add_known(ProtoSchema *schema)
{
    for (const Known *known = KNOWN; known < KNOWN + G_N_ELEMENTS(KNOWN); known++) {
        ProtoType *type = protobuf_add_type(schema, known->name);
        type->shape = known->shape;
        for (guint32 i = 0; i < MOST_FIELDS && known->fields[i].name; i++) {
            const KnownField *from = &known->fields[i];
            const ProtoField field = {.name = from->name,
                                      .number = i + 1,
                                      .kind = from->kind,
                                      .type_name = from->type,
                                      .repeated = from->repeated,
                                      .implicit = known->shape != SHAPE_VALUE,
                                      .oneof = known->shape == SHAPE_VALUE};
            g_array_append_val(type->fields, field);
        }
    }
}

/* None, three, six or nine digits. */
static void append_fraction(GString *out, int32_t nanos)
{
    int digits = 9;
    for (; digits > 0 && nanos % 1000 == 0; digits -= 3)
        nanos /= 1000;
    if (digits > 0)
        g_string_append_printf(out, ".%0*d", digits, nanos);
}

static bool append_timestamp(GString *out, int64_t seconds, int32_t nanos)
{
    if (seconds < SCALAR_FIRST_SECOND || seconds > SCALAR_LAST_SECOND || nanos < 0 ||
        nanos >= NANOS)
        return false;
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(seconds);
    g_autofree char *rest = g_date_time_format(time, "-%m-%dT%T");
    g_string_append_printf(out, "\"%04d%s", g_date_time_get_year(time), rest);
    append_fraction(out, nanos);
    g_string_append(out, "Z\"");
    return true;
}

static bool append_duration(GString *out, int64_t seconds, int32_t nanos)
{
    const bool negative = seconds < 0 || nanos < 0;
    if (seconds == INT64_MIN || nanos <= -NANOS || nanos >= NANOS ||
        (negative && (seconds > 0 || nanos > 0)))
        return false;
    g_string_append_printf(out, "\"%s%" PRId64, negative ? "-" : "", ABS(seconds));
    append_fraction(out, ABS(nanos));
    g_string_append(out, "s\"");
    return true;
}

bool protobuf_append_known(GString *out, ProtoShape shape, const WireField *fields, guint count)
{
    const bool decimal = shape == SHAPE_DECIMAL;
    WireField last[3] = {{0}};
    for (const WireField *field = fields; field < fields + count; field++) {
        if (field->number > (decimal ? 3 : 2) ||
            field->kind != (decimal && field->number == 1 ? WIRE_SIZED : WIRE_VARINT))
            return false;
        last[field->number - 1] = *field;
    }
    if (decimal)
        return scalar_append_decimal(out, last[0].data, last[0].value, (int32_t)last[2].value);
    return (shape == SHAPE_TIMESTAMP ? append_timestamp : append_duration)(
        out, (int64_t)last[0].value, (int32_t)last[1].value);
}
