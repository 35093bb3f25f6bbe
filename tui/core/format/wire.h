/* Protobuf's wire format, in which both data and descriptors are written. */
#pragma once

#include "ward/core/format/protobuf.h"

typedef enum {
    WIRE_VARINT,
    WIRE_FIXED64,
    WIRE_SIZED,
    WIRE_GROUP,
    WIRE_GROUP_END,
    WIRE_FIXED32,
} WireKind;

typedef struct {
    const guint8 *at;
    const guint8 *end;
    const char *fault; /* static; NULL unless a read has failed */
} Wire;

typedef struct {
    guint32 number;
    WireKind kind;
    const guint8 *data; /* borrowed: where its value starts */
    guint64 value;      /* a number's bits, or the size of what is sized or in a group */
} WireField;

Wire wire_start(const guint8 *data, gsize size);
Wire wire_of_bytes(GBytes *bytes);

/* The content of a field that is sized or a group; nothing for any other. */
Wire wire_enter(const WireField *field);

/* False at the end, and at a fault. */
bool wire_next(Wire *wire, WireField *field);

/* A value without its tag, as in a packed list. */
bool wire_number(Wire *wire, WireKind kind, guint64 *value);

static inline int64_t wire_unzigzag(guint64 bits)
{
    return (int64_t)(bits >> 1) ^ -(int64_t)(bits & 1);
}
