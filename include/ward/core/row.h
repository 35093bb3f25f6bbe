/* A typed record with a table of its fields, so that one description serves reading it from the
 * database, freeing it, and showing it as text, JSON or CSV.
 *
 *     typedef struct { Row row; Id id; char *title; } CauseRow;
 *     SHAPE_DEFINE(cause_shape, CauseRow, FIELD(CauseRow, id, INT), FIELD(CauseRow, title,
 * MASKED));
 */
#pragma once

#include "ward/core/types.h"

#include <jansson.h>
#include <stddef.h>

/* Each comment gives the member's type and, last, how it holds null. */
typedef enum {
    FIELD_INT,      /* int64_t, never negative; NONE */
    FIELD_SIGNED,   /* int64_t; never null */
    FIELD_REAL,     /* double; NAN */
    FIELD_BOOL,     /* bool; never null */
    FIELD_INSTANT,  /* Instant, ISO 8601 in JSON; NONE */
    FIELD_DURATION, /* Duration, whole seconds in JSON; NONE */
    FIELD_ENUM,     /* an enum, by its name in SQL and JSON; never null */
    FIELD_TEXT,     /* char *, UTF-8 but not yet safe to show; NULL */
    FIELD_MASKED,   /* as FIELD_TEXT, and the store applies the masking rules as it reads it */
    FIELD_TEXTS,    /* GStrv; NULL */
    FIELD_INTS,     /* GArray * of int64_t; NULL */
    FIELD_BYTES,    /* GBytes *; NULL */
    FIELD_JSON,     /* json_t *, never a payload; NULL */
} FieldType;

typedef struct {
    const char *name; /* of the SQL column and the JSON field */
    FieldType type;
    size_t offset;
    const char *const *names; /* for FIELD_ENUM */
} Field;

typedef struct {
    size_t size;
    const Field *fields; /* ends with a NULL name; CSV has this order, so a further one goes last */
} Shape;

/* The first member, named `row`, of every such record. The record owns its fields. */
typedef struct {
    const Shape *shape;
} Row;

#define FIELD(Type, member, kind) FIELD_NAMED(Type, member, kind, #member)
#define FIELD_NAMED(Type, member, kind, name)            \
    {                                                    \
        name, FIELD_##kind, offsetof(Type, member), NULL \
    }
#define FIELD_OF(Type, member, names)                      \
    {                                                      \
#member, FIELD_ENUM, offsetof(Type, member), names \
    }
#define SHAPE_DEFINE(name, Type, ...) \
    const Shape name = {sizeof(Type), (const Field[]){__VA_ARGS__, {0}}}

/* NULL when there is none of that name. */
const Field *shape_field(const Shape *shape, const char *name);

/* Every field starts null. */
Row *row_new(const Shape *shape);
Row *row_copy(const Row *row);
void row_free(Row *row);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Row, row_free)

/* A field's value, borrowed from or given to its row; the field's type says which member. */
typedef union {
    int64_t number; /* also an instant, a duration and an enum */
    double real;
    bool flag;
    char *text;
    GStrv texts;
    GArray *numbers;
    GBytes *bytes;
    json_t *json;
} FieldValue;

FieldValue row_get(const Row *row, const Field *field);
void row_take(Row *row, const Field *field, FieldValue value);
bool row_is_null(const Row *row, const Field *field);

/* Orders two rows of one shape by a field, nulls last. */
int row_compare(const Row *a, const Row *b, const Field *field);

/* A list that owns its rows. */
typedef GPtrArray Rows;
Rows *rows_new(void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rows, g_ptr_array_unref)
Row *rows_at(const Rows *rows, guint index);

/* Declares, for a record type: its shape `name_shape`, name_new(), name_free(), g_autoptr(Type),
 * name_of(row) and name_at(rows, index). The last two borrow, and abort on another shape. */
#define ROW_DECLARE(Type, name)                                                \
    extern const Shape name##_shape;                                           \
    G_GNUC_UNUSED static inline Type *name##_of(const Row *row)                \
    {                                                                          \
        g_assert(!row || row->shape == &name##_shape);                         \
        return (Type *)row;                                                    \
    }                                                                          \
    G_GNUC_UNUSED static inline Type *name##_at(const Rows *rows, guint index) \
    {                                                                          \
        return name##_of(rows_at(rows, index));                                \
    }                                                                          \
    G_GNUC_UNUSED static inline Type *name##_new(void)                         \
    {                                                                          \
        return name##_of(row_new(&name##_shape));                              \
    }                                                                          \
    G_GNUC_UNUSED static inline void name##_free(Type *record)                 \
    {                                                                          \
        row_free((Row *)record);                                               \
    }                                                                          \
    G_DEFINE_AUTOPTR_CLEANUP_FUNC(Type, name##_free)
