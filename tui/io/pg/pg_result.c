/* Reading results, which arrive in the server's binary format. */
#include "pg_wire.h"

#include "ward/core/names.h"

#include <math.h>
#include <string.h>

struct PgResult {
    PGresult *raw;
    GStringChunk *texts; /* the text forms that pg_get_text() has lent out */
};

/* One value of a row or an array; data is NULL for null. */
typedef struct {
    Oid type;
    const char *data;
    gsize length;
} Cell;

PgResult *pg_wire_result(PGresult *raw)
{
    PgResult *result = g_new(PgResult, 1);
    *result = (PgResult){raw, g_string_chunk_new(64)};
    return result;
}

void pg_result_free(PgResult *result)
{
    if (!result)
        return;
    PQclear(result->raw);
    g_string_chunk_free(result->texts);
    g_free(result);
}

int pg_row_count(const PgResult *result)
{
    return PQntuples(result->raw);
}

int64_t pg_changed_count(const PgResult *result)
{
    return g_ascii_strtoll(PQcmdTuples(result->raw), NULL, 10);
}

int pg_column_count(const PgResult *result)
{
    return PQnfields(result->raw);
}

const char *pg_column_name(const PgResult *result, int column)
{
    return PQfname(result->raw, column);
}

int pg_column(const PgResult *result, const char *name)
{
    for (int column = 0; column < pg_column_count(result); column++) {
        if (g_str_equal(pg_column_name(result, column), name))
            return column;
    }
    return -1;
}

static bool pg_is_null(const PgResult *result, int row, int column)
{
    return PQgetisnull(result->raw, row, column);
}

static Cell cell_at(const PgResult *result, int row, int column)
{
    if (pg_is_null(result, row, column))
        return (Cell){0};
    bool binary = PQfformat(result->raw, column) == WIRE_BINARY;
    return (Cell){binary ? PQftype(result->raw, column) : OID_TEXT,
                  PQgetvalue(result->raw, row, column),
                  (gsize)PQgetlength(result->raw, row, column)};
}

/* A signed big-endian integer inside the cell; 0 if the cell ends first. */
static int64_t integer_at(Cell cell, gsize offset, gsize size)
{
    if (size == 0 || offset + size > cell.length)
        return 0;
    guint64 bits = cell.data[offset] & 0x80 ? G_MAXUINT64 : 0;
    for (gsize i = 0; i < size; i++)
        bits = bits << 8 | (guchar)cell.data[offset + i];
    return (int64_t)bits;
}

/* Digit count, weight, sign and scale, then digits in base 10,000. */
static long double numeric_of(Cell cell)
{
    enum { POSITIVE = 0, NEGATIVE = 0x4000 };
    int64_t sign = integer_at(cell, 4, 2);
    if (sign != POSITIVE && sign != NEGATIVE)
        return NAN;
    int64_t digits = integer_at(cell, 0, 2);
    long double value = 0;
    for (int64_t i = 0; i < digits; i++)
        value = value * 10000 + (long double)integer_at(cell, 8 + 2 * (gsize)i, 2);
    value *= powl(10000, (long double)(integer_at(cell, 2, 2) + 1 - digits));
    return sign == NEGATIVE ? -value : value;
}

static long double real_of(Cell cell)
{
    union {
        int32_t bits;
        float real;
    } narrow = {(int32_t)integer_at(cell, 0, 4)};
    union {
        int64_t bits;
        double real;
    } wide = {integer_at(cell, 0, cell.length)};
    switch (cell.type) {
    case OID_NUMERIC:
        return numeric_of(cell);
    case OID_FLOAT4:
        return narrow.real;
    case OID_FLOAT8:
        return wide.real;
    default:
        return (long double)wide.bits;
    }
}

static int64_t rounded(long double real)
{
    return fabsl(real) < (long double)INT64_MAX ? llroundl(real) : NONE;
}

static int64_t int_of(Cell cell)
{
    if (!cell.data)
        return NONE;
    int64_t first = integer_at(cell, 0, MIN(cell.length, 8));
    switch (cell.type) {
    case OID_NUMERIC:
    case OID_FLOAT4:
    case OID_FLOAT8:
        return rounded(real_of(cell));
    case OID_OID:
        return (guint32)first;
    case OID_TIMESTAMP:
    case OID_TIMESTAMPTZ: /* the two infinities are no instants */
        return first == INT64_MIN || first > INT64_MAX - PG_EPOCH ? NONE : first + PG_EPOCH;
    case OID_INTERVAL:
        return rounded((long double)first +
                       (long double)(integer_at(cell, 8, 4) + 30 * integer_at(cell, 12, 4)) *
                           G_TIME_SPAN_DAY);
    default:
        return first;
    }
}

static char *text_of(Cell cell)
{
    if (!cell.data)
        return NULL;
    switch (cell.type) {
    case OID_JSONB: /* after a version byte */
        return g_strndup(cell.data + 1, cell.length - 1);
    case OID_INT2:
    case OID_INT4:
    case OID_INT8:
        return g_strdup_printf("%" G_GINT64_FORMAT, int_of(cell));
    case OID_UUID: {
        GString *text = g_string_new(NULL);
        for (gsize i = 0; i < cell.length; i++)
            g_string_append_printf(text, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
                                   (guchar)cell.data[i]);
        return g_string_free(text, false);
    }
    default:
        return g_strndup(cell.data, cell.length);
    }
}

static GBytes *bytes_of(Cell cell)
{
    return cell.data ? g_bytes_new(cell.data, cell.length) : NULL;
}

/* *offset starts at 0. After the dimension count, flags and element type, each dimension has 8
 * bytes. */
static bool next_element(Cell array, gsize *offset, Cell *cell)
{
    if (*offset == 0)
        *offset = 12 + 8 * (gsize)(guint32)integer_at(array, 0, 4);
    if (*offset + 4 > array.length)
        return false;
    int64_t length = integer_at(array, *offset, 4);
    *offset += 4;
    *cell = (Cell){.type = (Oid)integer_at(array, 8, 4)};
    if (length >= 0) {
        cell->data = array.data + *offset;
        cell->length = MIN((gsize)length, array.length - *offset);
    }
    *offset += cell->length;
    return true;
}

int64_t pg_get_int(const PgResult *result, int row, int column)
{
    return int_of(cell_at(result, row, column));
}

bool pg_get_bool(const PgResult *result, int row, int column)
{
    return pg_get_int(result, row, column) > 0;
}

const char *pg_get_text(const PgResult *result, int row, int column)
{
    Cell cell = cell_at(result, row, column);
    if (!cell.data || cell.type == OID_TEXT)
        return cell.data;
    g_autofree char *text = text_of(cell);
    return g_string_chunk_insert(result->texts, text);
}

GBytes *pg_get_bytes(const PgResult *result, int row, int column)
{
    Cell cell = cell_at(result, row, column);
    if (!cell.data || cell.type == OID_BYTEA || PQftype(result->raw, column) != OID_BYTEA)
        return bytes_of(cell);
    gsize length = 0;
    guchar *bytes = PQunescapeBytea((const guchar *)cell.data, &length);
    return g_bytes_new_with_free_func(bytes, length, PQfreemem, bytes);
}

/* A null element would end the list, so it becomes empty. */
static GStrv texts_of(Cell array)
{
    GPtrArray *texts = g_ptr_array_new();
    Cell cell;
    for (gsize offset = 0; next_element(array, &offset, &cell);)
        g_ptr_array_add(texts, cell.data ? text_of(cell) : g_strdup(""));
    g_ptr_array_add(texts, NULL);
    return (GStrv)g_ptr_array_free(texts, false);
}

static GArray *numbers_of(Cell array)
{
    GArray *numbers = g_array_new(false, false, sizeof(int64_t));
    Cell cell;
    for (gsize offset = 0; next_element(array, &offset, &cell);) {
        int64_t number = int_of(cell);
        g_array_append_val(numbers, number);
    }
    return numbers;
}

static FieldValue named_value(const Field *field, Cell cell)
{
    g_autofree char *text = text_of(cell);
    if (field->type == FIELD_JSON)
        return (FieldValue){.json = json_loads(text, JSON_DECODE_ANY, NULL)};
    int index = names_find(field->names, text);
    if (index < 0)
        g_error("the database gave \"%s\" for %s, which is no name of its enum", text, field->name);
    return (FieldValue){.number = index};
}

static FieldValue value_of(const Field *field, Cell cell)
{
    switch (field->type) {
    case FIELD_REAL:
        return (FieldValue){.real = (double)real_of(cell)};
    case FIELD_BOOL:
        return (FieldValue){.flag = int_of(cell) > 0};
    case FIELD_ENUM:
    case FIELD_JSON:
        return named_value(field, cell);
    case FIELD_TEXT:
    case FIELD_MASKED:
        return (FieldValue){.text = text_of(cell)};
    case FIELD_TEXTS:
        return (FieldValue){.texts = texts_of(cell)};
    case FIELD_INTS:
        return (FieldValue){.numbers = numbers_of(cell)};
    case FIELD_BYTES:
        return (FieldValue){.bytes = bytes_of(cell)};
    default:
        return (FieldValue){.number = int_of(cell)};
    }
}

Rows *pg_get_rows(const PgResult *result, const Shape *shape)
{
    Rows *rows = rows_new();
    for (int row = 0; row < pg_row_count(result); row++)
        g_ptr_array_add(rows, row_new(shape));
    for (const Field *field = shape->fields; field->name; field++) {
        int column = pg_column(result, field->name);
        for (guint row = 0; column >= 0 && row < rows->len; row++) {
            Cell cell = cell_at(result, (int)row, column);
            if (cell.data)
                row_take(rows_at(rows, row), field, value_of(field, cell));
        }
    }
    return rows;
}
