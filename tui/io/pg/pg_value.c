/* Values on their way to the server, as parameters or as COPY rows. */
#include "pg_wire.h"

#include <string.h>

PgValue pg_int(int64_t number)
{
    return (PgValue){.kind = PG_INT, .number = number};
}

PgValue pg_bool(bool flag)
{
    return (PgValue){.kind = PG_BOOL, .number = flag};
}

PgValue pg_instant(Instant instant)
{
    return (PgValue){.kind = PG_INSTANT, .number = instant};
}

PgValue pg_duration(Duration duration)
{
    return (PgValue){.kind = PG_DURATION, .number = duration};
}

PgValue pg_text(const char *text)
{
    return (PgValue){.kind = PG_TEXT, .text = text};
}

PgValue pg_texts(const char *const *texts)
{
    return (PgValue){.kind = PG_TEXTS, .texts = texts};
}

PgValue pg_ints(const GArray *numbers)
{
    return (PgValue){.kind = PG_INTS, .numbers = numbers};
}

PgValue pg_bytes(GBytes *bytes)
{
    return (PgValue){.kind = PG_BYTES, .bytes = bytes};
}

PgValue pg_blobs(const GPtrArray *blobs)
{
    return (PgValue){.kind = PG_BLOBS, .blobs = blobs};
}

static bool is_null(PgValue value)
{
    switch (value.kind) {
    case PG_INT:
    case PG_BOOL:
    case PG_INSTANT:
    case PG_DURATION:
        return value.number == NONE;
    case PG_TEXT:
        return !value.text;
    case PG_TEXTS:
        return !value.texts;
    case PG_INTS:
        return !value.numbers;
    case PG_BYTES:
        return !value.bytes;
    case PG_BLOBS:
        return !value.blobs;
    default:
        return true;
    }
}

static void put_integer(GString *out, int64_t number, int size)
{
    guint64 big = GUINT64_TO_BE((guint64)number);
    g_string_append_len(out, (const char *)&big + sizeof big - size, size);
}

static void put_cell(GString *out, PgValue value);

static void put_array_header(GString *out, Oid element, guint count)
{
    enum { DIMENSIONS = 1, FLAGS = 0, LOWER_BOUND = 1 };
    const int64_t header[] = {DIMENSIONS, FLAGS, element, count, LOWER_BOUND};
    for (gsize i = 0; i < G_N_ELEMENTS(header); i++)
        put_integer(out, header[i], 4);
}

static void put_binary(GString *out, PgValue value)
{
    switch (value.kind) {
    case PG_BOOL:
        put_integer(out, value.number, 1);
        break;
    case PG_INSTANT:
        put_integer(out, MAX(value.number, INT64_MIN + PG_EPOCH) - PG_EPOCH, 8);
        break;
    case PG_DURATION:
        put_integer(out, value.number, 8);
        put_integer(out, 0, 8); /* days and months */
        break;
    case PG_TEXT:
        g_string_append(out, value.text);
        break;
    case PG_BYTES:
        g_string_append_len(out, g_bytes_get_data(value.bytes, NULL),
                            (gssize)g_bytes_get_size(value.bytes));
        break;
    case PG_TEXTS:
        put_array_header(out, OID_TEXT, g_strv_length((GStrv)value.texts));
        for (const char *const *text = value.texts; *text; text++)
            put_cell(out, pg_text(*text));
        break;
    case PG_INTS:
        put_array_header(out, OID_INT8, value.numbers->len);
        for (guint i = 0; i < value.numbers->len; i++)
            put_cell(out, pg_int(g_array_index(value.numbers, int64_t, i)));
        break;
    case PG_BLOBS:
        put_array_header(out, OID_BYTEA, value.blobs->len);
        for (guint i = 0; i < value.blobs->len; i++)
            put_cell(out, pg_bytes(g_ptr_array_index(value.blobs, i)));
        break;
    default:
        put_integer(out, value.number, 8);
    }
}

/* The length, then the value. */
static void put_cell(GString *out, PgValue value)
{
    gsize start = out->len;
    put_integer(out, -1, 4);
    if (is_null(value))
        return;
    put_binary(out, value);
    guint32 length = GUINT32_TO_BE((guint32)(out->len - start - 4));
    memcpy(out->str + start, &length, sizeof length);
}

static const Oid parameter_types[] = {
    [PG_BOOL] = OID_BOOL,         [PG_INSTANT] = OID_TIMESTAMPTZ, [PG_DURATION] = OID_INTERVAL,
    [PG_TEXTS] = OID_TEXT_ARRAY,  [PG_INTS] = OID_INT8_ARRAY,     [PG_BYTES] = OID_BYTEA,
    [PG_BLOBS] = OID_BYTEA_ARRAY,
};

/* What the server is to infer a type for goes as text. So does a long list of numbers, which takes
 * twelve bytes each in binary, here and again in libpq. */
static WireFormat format_of(PgValue value)
{
    enum { LONG_LIST = 200000 };
    const bool is_long = value.kind == PG_INTS && value.numbers && value.numbers->len > LONG_LIST;
    return is_long || parameter_types[value.kind] == OID_INFERRED ? WIRE_TEXT : WIRE_BINARY;
}

static void put_numbers_as_text(GString *out, const GArray *numbers)
{
    for (guint i = 0; i < numbers->len; i++) {
        const int64_t number = g_array_index(numbers, int64_t, i);
        char digits[sizeof "-9223372036854775808"] = "NULL";
        if (number != NONE)
            g_snprintf(digits, sizeof digits, "%" G_GINT64_FORMAT, number);
        g_string_append(g_string_append_c(out, i ? ',' : '{'), digits);
    }
    g_string_append_c(out, '}');
}

static char *encode_parameter(PgValue value, int *length)
{
    if (is_null(value))
        return NULL;
    if (value.kind == PG_INT)
        return g_strdup_printf("%" G_GINT64_FORMAT, value.number);
    GString *out = g_string_new(NULL);
    if (value.kind == PG_INTS && format_of(value) == WIRE_TEXT)
        put_numbers_as_text(out, value.numbers);
    else
        put_binary(out, value);
    *length = (int)out->len;
    return g_string_free(out, false);
}

static int count_values(const PgValue *values)
{
    int count = 0;
    while (values && values[count].kind != PG_END)
        count++;
    return count;
}

bool pg_wire_send(PGconn *conn, const char *sql, const PgValue *args, WireFormat results)
{
    int count = count_values(args);
    g_autofree Oid *types = g_new0(Oid, count);
    g_autofree int *lengths = g_new0(int, count);
    g_autofree int *formats = g_new0(int, count);
    g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);
    for (int i = 0; i < count; i++) {
        types[i] = parameter_types[args[i].kind];
        formats[i] = (int)format_of(args[i]);
        g_ptr_array_add(values, encode_parameter(args[i], &lengths[i]));
    }
    return PQsendQueryParams(conn, sql, count, types, (const char *const *)values->pdata, lengths,
                             formats, (int)results);
}

struct PgCopy {
    GString *rows;
};

PgCopy *pg_copy_new(void)
{
    static const char signature[] = "PGCOPY\n\377\r\n";
    PgCopy *copy = g_new(PgCopy, 1);
    copy->rows = g_string_new_len(signature, sizeof signature);
    put_integer(copy->rows, 0, 8); /* no flags and no extension */
    return copy;
}

void pg_copy_free(PgCopy *copy)
{
    if (!copy)
        return;
    g_string_free(copy->rows, true);
    g_free(copy);
}

void pg_copy_add(PgCopy *copy, const PgValue *values)
{
    put_integer(copy->rows, count_values(values), 2);
    for (; values->kind != PG_END; values++)
        put_cell(copy->rows, *values);
}

gsize pg_copy_size(const PgCopy *copy)
{
    return copy->rows->len;
}

const GString *pg_wire_copy_rows(const PgCopy *copy)
{
    return copy->rows;
}
