#include "wire.h"

#include "scalars.h"

enum { MAX_NUMBER = (1 << 29) - 1 };

Wire wire_start(const guint8 *data, gsize size)
{
    data = data ? data : (const guint8 *)"";
    return (Wire){data, data + size, NULL};
}

Wire wire_of_bytes(GBytes *bytes)
{
    return wire_start(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

Wire wire_enter(const WireField *field)
{
    const bool holds = field->kind == WIRE_SIZED || field->kind == WIRE_GROUP;
    return wire_start(field->data, holds ? field->value : 0);
}

static bool fail(Wire *wire, const char *fault)
{
    wire->fault = fault;
    return false;
}

static bool skip(Wire *wire, guint64 size)
{
    if (size > (guint64)(wire->end - wire->at))
        return fail(wire, "the data ends too soon");
    wire->at += size;
    return true;
}

bool wire_number(Wire *wire, WireKind kind, guint64 *value)
{
    const guint8 *start = wire->at;
    *value = 0;
    if (kind != WIRE_VARINT) {
        const gsize size = kind == WIRE_FIXED32 ? 4 : 8;
        if (!skip(wire, size))
            return false;
        *value = scalar_little_endian(start, size);
        return true;
    }
    for (int i = 0; i * 7 < 64; i++) {
        if (!skip(wire, 1))
            return false;
        *value |= (guint64)(start[i] & 0x7F) << (i * 7);
        if (start[i] < 0x80)
            return true;
    }
    return fail(wire, "a number is too long");
}

static bool read_field(Wire *wire, WireField *field, int depth);

static bool read_group(Wire *wire, WireField *group, int depth)
{
    if (depth == PROTOBUF_MAX_DEPTH)
        return fail(wire, "nested too deeply");
    WireField member = {0};
    while (member.kind != WIRE_GROUP_END) {
        group->value = (guint64)(wire->at - group->data);
        if (!read_field(wire, &member, depth + 1))
            return false;
    }
    return member.number == group->number || fail(wire, "a group ends as another");
}

static bool read_field(Wire *wire, WireField *field, int depth)
{
    guint64 tag = 0;
    if (!wire_number(wire, WIRE_VARINT, &tag))
        return false;
    if (tag >> 3 == 0 || tag >> 3 > MAX_NUMBER || (tag & 7) > WIRE_FIXED32)
        return fail(wire, "this is no field's tag");
    *field = (WireField){(guint32)(tag >> 3), (WireKind)(tag & 7), wire->at, 0};
    if (field->kind == WIRE_GROUP)
        return read_group(wire, field, depth);
    if (field->kind == WIRE_GROUP_END)
        return depth > 0 || fail(wire, "a group ends that never began");
    if (field->kind != WIRE_SIZED)
        return wire_number(wire, field->kind, &field->value);
    if (!wire_number(wire, WIRE_VARINT, &field->value))
        return false;
    field->data = wire->at;
    return skip(wire, field->value);
}

bool wire_next(Wire *wire, WireField *field)
{
    return !wire->fault && wire->at < wire->end && read_field(wire, field, 0);
}
