/* What a lineup has counted, which lineup.c writes and ranking.c reads. */
#pragma once

#include "ward/core/suspects/lineup.h"

/* How many records of each side have something. */
typedef struct {
    int64_t records[SIDE_COUNT];
    Id example;      /* the first failed entry that has it */
    int64_t seen_in; /* of a value: the latest record that had it */
} Tally;

typedef struct {
    double number;
    Side side;
    guint record; /* within its side */
} Point;

typedef struct Tallied Tallied;

/* One field. */
struct Tallied {
    FieldPath *path;
    const Tallied *parent; /* the object or list that holds it, or NULL */
    const Tallied *plural; /* items.*.sku for items.0.sku, of which only values are counted */
    bool masked;
    bool unreal;     /* only the start of a name that has a dot in it */
    int64_t seen_in; /* the latest record that had it, so that none counts twice */
    Tally present;
    Tally kinds[DATUM_ARRAY + 1];
    GHashTable *values; /* from a text that a failed record has to its Tally */
    GHashTable *shapes; /* the same for the shapes of its strings */
    GArray *points;     /* of Point, in the order of the records */
    guint unbroken;     /* how many failed records had it, from the first on */
};

/* Something that is no field, and that every record has one of. */
typedef struct {
    Tally known;
    GHashTable *values; /* as above */
} Facet;

struct Lineup {
    const Mask *mask;
    GHashTable *fields; /* from a path's text to Tallied */
    GArray *entries;    /* of Id: those of the failed side, in order */
    Side side;
    int64_t serial; /* of the present record */
    guint values;   /* how many are kept, in all fields */

    Tally records;
    Tally with_headers; /* those whose key and headers are known */
    Tally with_fields;  /* and whose value's fields are */
    Tally cut;          /* those with more fields than are read */
    int64_t unread;
    Facet partitions;
    Facet schemas;
    Facet formats;
};
