/* A field of a record: the path that names it, and the datum that is found there. */
#pragma once

#include "ward/core/payload/decimal.h"

enum { FIELD_PATH_MOST_BYTES = 255 };

typedef enum { PATH_VALUE, PATH_KEY, PATH_HEADER } PathRoot;

/* Written "customer.vat", "items.0.sku", "key" or "header:NAME". "json:key" is a field that is
 * called key; "key:json:PATH" and "header:NAME:json:PATH" look inside those. */
typedef struct {
    PathRoot root;
    char *header; /* its name, for PATH_HEADER */
    char *json;   /* for json_scan_find(); NULL for a whole key or header */
    char *text;   /* canonical: equal for equal paths, and parses to the same path */
} FieldPath;

/* Also takes "$.a", ".a", "items[0]" and "items[]", unless they follow "json:". Fails with
 * ERROR_USAGE. */
FieldPath *field_path_parse(const char *text, GError **error);
FieldPath *field_path_new(PathRoot root, const char *header, const char *json);
/* Whether a step is "*", which stands for every item. Its datum is the list of what it finds. */
bool field_path_is_plural(const FieldPath *path);
FieldPath *field_path_copy(const FieldPath *path);
void field_path_free(FieldPath *path);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FieldPath, field_path_free)

/* A list that owns its FieldPaths. */
typedef GPtrArray FieldPaths;
FieldPaths *field_paths_new(void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FieldPaths, g_ptr_array_unref)
const FieldPath *field_paths_at(const FieldPaths *paths, guint index);

/* -1 if the list lacks it. */
int field_paths_find(const FieldPaths *paths, const FieldPath *path);

/* Adds a copy unless the list has the path already. Returns its index. */
guint field_paths_add(FieldPaths *paths, const FieldPath *path);

/* texts ends in NULL, or is NULL. Repeats are dropped. */
FieldPaths *field_paths_parse(const char *const *texts, GError **error);

typedef enum {
    DATUM_ABSENT,
    DATUM_UNREADABLE, /* there is no payload, or it is not JSON and cannot be decoded */
    DATUM_MASKED,     /* in whole or in part; the text is MASK_TEXT */
    DATUM_NULL,       /* the kinds from here on are values that may be shown and compared */
    DATUM_BOOL,
    DATUM_NUMBER,
    DATUM_STRING,
    DATUM_OBJECT,
    DATUM_ARRAY,
} DatumKind;

/* Indexed by DatumKind and ended by NULL. */
extern const char *const datum_kind_names[];

typedef struct {
    DatumKind kind;
    /* Owned; NULL for the first two kinds. A string's content, or else the JSON as it was written,
     * without white space. UTF-8, but not yet safe to show. */
    char *text;
} Datum;

void datum_clear(Datum *datum);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Datum, datum_clear)

static inline bool datum_is_value(const Datum *datum)
{
    return datum->kind >= DATUM_NULL;
}

/* True of a number, and of a string that holds only a number, as money often travels. */
bool datum_number(const Datum *datum, Decimal *number);
