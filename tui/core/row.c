#include "ward/core/row.h"

#include <math.h>
#include <string.h>

const Field *shape_field(const Shape *shape, const char *name)
{
    for (const Field *field = shape->fields; field->name; field++) {
        if (g_str_equal(field->name, name))
            return field;
    }
    return NULL;
}

#define MEMBER(Type, row, field) G_STRUCT_MEMBER(Type, row, (field)->offset)

FieldValue row_get(const Row *row, const Field *field)
{
    switch (field->type) {
    case FIELD_REAL:
        return (FieldValue){.real = MEMBER(double, row, field)};
    case FIELD_BOOL:
        return (FieldValue){.flag = MEMBER(bool, row, field)};
    case FIELD_ENUM:
        return (FieldValue){.number = MEMBER(int, row, field)};
    case FIELD_TEXT:
    case FIELD_MASKED:
        return (FieldValue){.text = MEMBER(char *, row, field)};
    case FIELD_TEXTS:
        return (FieldValue){.texts = MEMBER(GStrv, row, field)};
    case FIELD_INTS:
        return (FieldValue){.numbers = MEMBER(GArray *, row, field)};
    case FIELD_BYTES:
        return (FieldValue){.bytes = MEMBER(GBytes *, row, field)};
    case FIELD_JSON:
        return (FieldValue){.json = MEMBER(json_t *, row, field)};
    default:
        return (FieldValue){.number = MEMBER(int64_t, row, field)};
    }
}

void row_take(Row *row, const Field *field, FieldValue value)
{
    FieldValue old = row_get(row, field);
    switch (field->type) {
    case FIELD_REAL:
        MEMBER(double, row, field) = value.real;
        break;
    case FIELD_BOOL:
        MEMBER(bool, row, field) = value.flag;
        break;
    case FIELD_ENUM:
        MEMBER(int, row, field) = (int)value.number;
        break;
    case FIELD_TEXT:
    case FIELD_MASKED:
        g_free(old.text);
        MEMBER(char *, row, field) = value.text;
        break;
    case FIELD_TEXTS:
        g_strfreev(old.texts);
        MEMBER(GStrv, row, field) = value.texts;
        break;
    case FIELD_INTS:
        g_clear_pointer(&old.numbers, g_array_unref);
        MEMBER(GArray *, row, field) = value.numbers;
        break;
    case FIELD_BYTES:
        g_bytes_unref(old.bytes);
        MEMBER(GBytes *, row, field) = value.bytes;
        break;
    case FIELD_JSON:
        json_decref(old.json);
        MEMBER(json_t *, row, field) = value.json;
        break;
    default:
        MEMBER(int64_t, row, field) = value.number;
    }
}

bool row_is_null(const Row *row, const Field *field)
{
    FieldValue value = row_get(row, field);
    switch (field->type) {
    case FIELD_INT:
    case FIELD_INSTANT:
    case FIELD_DURATION:
        return value.number == NONE;
    case FIELD_REAL:
        return isnan(value.real);
    case FIELD_TEXT:
    case FIELD_MASKED:
        return !value.text;
    case FIELD_TEXTS:
        return !value.texts;
    case FIELD_INTS:
        return !value.numbers;
    case FIELD_BYTES:
        return !value.bytes;
    case FIELD_JSON:
        return !value.json;
    default:
        return false;
    }
}

Row *row_new(const Shape *shape)
{
    Row *row = g_malloc0(shape->size);
    row->shape = shape;
    for (const Field *field = shape->fields; field->name; field++) {
        if (field->type == FIELD_INT || field->type == FIELD_INSTANT ||
            field->type == FIELD_DURATION)
            row_take(row, field, (FieldValue){.number = NONE});
        else if (field->type == FIELD_REAL)
            row_take(row, field, (FieldValue){.real = NAN});
    }
    return row;
}

static FieldValue copy_value(FieldType type, FieldValue value)
{
    switch (type) {
    case FIELD_TEXT:
    case FIELD_MASKED:
        return (FieldValue){.text = g_strdup(value.text)};
    case FIELD_TEXTS:
        return (FieldValue){.texts = g_strdupv(value.texts)};
    case FIELD_INTS:
        return (FieldValue){.numbers = g_array_copy(value.numbers)};
    case FIELD_BYTES:
        return (FieldValue){.bytes = g_bytes_ref(value.bytes)};
    case FIELD_JSON:
        return (FieldValue){.json = json_deep_copy(value.json)};
    default:
        return value;
    }
}

Row *row_copy(const Row *row)
{
    Row *copy = row_new(row->shape);
    for (const Field *field = row->shape->fields; field->name; field++) {
        if (!row_is_null(row, field))
            row_take(copy, field, copy_value(field->type, row_get(row, field)));
    }
    return copy;
}

void row_free(Row *row)
{
    if (!row)
        return;
    for (const Field *field = row->shape->fields; field->name; field++)
        row_take(row, field, (FieldValue){0});
    g_free(row);
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_texts(GStrv a, GStrv b)
{
    for (; *a && *b && g_str_equal(*a, *b); a++)
        b++;
    return g_strcmp0(*a, *b);
}

static int64_t sum_of(const GArray *numbers)
{
    int64_t sum = 0;
    for (guint i = 0; i < numbers->len; i++)
        sum += g_array_index(numbers, int64_t, i);
    return sum;
}

int row_compare(const Row *a, const Row *b, const Field *field)
{
    if (row_is_null(a, field) || row_is_null(b, field))
        return ORDER(row_is_null(a, field), row_is_null(b, field));
    FieldValue left = row_get(a, field);
    FieldValue right = row_get(b, field);
    switch (field->type) {
    case FIELD_REAL:
        return ORDER(left.real, right.real);
    case FIELD_BOOL:
        return ORDER(left.flag, right.flag);
    case FIELD_TEXT:
    case FIELD_MASKED:
        return g_utf8_collate(left.text, right.text);
    case FIELD_TEXTS:
        return compare_texts(left.texts, right.texts);
    case FIELD_INTS:
        return ORDER(sum_of(left.numbers), sum_of(right.numbers));
    case FIELD_BYTES:
        return g_bytes_compare(left.bytes, right.bytes);
    case FIELD_JSON:
        return 0;
    default:
        return ORDER(left.number, right.number);
    }
}

Rows *rows_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)row_free);
}

Row *rows_at(const Rows *rows, guint index)
{
    g_assert(index < rows->len);
    return g_ptr_array_index(rows, index);
}
