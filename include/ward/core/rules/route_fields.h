/* The fields that a route declares, and the form in which the hospital keeps them. */
#pragma once

#include "ward/core/payload/document.h"
#include "ward/core/rules/rules.h"

enum { ROUTE_MOST_FIELDS = 16 };

typedef struct {
    FieldPaths *paths; /* those of `fields`, and then the next two unless they are among them */
    guint columns;     /* how many are of `fields` */
    const FieldPath *amount; /* these two are in paths, or NULL */
    const FieldPath *amount_per;
    bool decodes_key; /* the rules say how its keys are decoded */
} RouteFields;

/* NULL for a route that declares none. */
RouteFields *route_fields_new(const Rules *rules, const char *route);
void route_fields_free(RouteFields *fields);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RouteFields, route_fields_free)

/* Remembers each route's, and keeps a reference to the rules. What it gives is borrowed. */
typedef struct RouteFieldsCache RouteFieldsCache;
RouteFieldsCache *route_fields_cache_new(Rules *rules);
void route_fields_cache_free(RouteFieldsCache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RouteFieldsCache, route_fields_cache_free)
const RouteFields *route_fields_of(RouteFieldsCache *cache, const char *route);

/* Whether any [route] declares the path or, for NULL, any path. */
bool route_fields_declared(const Rules *rules, const FieldPath *path);

/* For rules_parse(): the three keys of one [route]. */
bool route_fields_check(const IniSection *section, GError **error);

/* One entry's. A datum is kept as a letter for its kind, and then its text. SQL knows that `n` and
 * `d` (a string of digits) can be summed, and that `?` and `*` cannot be compared. */
typedef struct {
    char *json;   /* an object, from each path to its datum; a long one is left out */
    char *amount; /* NULL unless it is a number and, where amount_per is declared, has its `per` */
    char *per;
} KeptFields;

KeptFields kept_fields_of(const RouteFields *fields, Document *document);

/* The same for a record that surely needs no decoding; else all NULL. */
KeptFields kept_fields_if_plain(const RouteFields *fields, const Record *record, const Mask *mask);
void kept_fields_clear(KeptFields *kept);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KeptFields, kept_fields_clear)

Datum kept_datum(const char *kept);

/* Whether a datum can name a currency. */
bool kept_is_unit(const Datum *datum);
