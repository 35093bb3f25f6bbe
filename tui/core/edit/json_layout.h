/* Writing an object or array again, with other members, in the spacing that it had. */
#pragma once

#include "ward/core/payload/json_scan.h"
#include "ward/core/span.h"

static inline Span json_span(JsonToken token)
{
    return (Span){token.start, token.length};
}

static inline bool json_has_members(JsonToken token)
{
    return token.kind == TOKEN_OBJECT || token.kind == TOKEN_ARRAY;
}

static inline void json_append(GString *out, Span text)
{
    g_string_append_len(out, text.data, (gssize)text.size);
}

/* Of JsonMember. Owned by the caller. */
GArray *json_members(JsonToken container);

static inline const JsonMember *json_member_at(const GArray *members, guint index)
{
    return &g_array_index(members, JsonMember, index);
}

/* All borrowed. */
typedef struct {
    GString *out;
    JsonToken container;
    const GArray *members; /* the container's */
    guint written;
} JsonLayout;

/* Each writes up to where the value goes: of one of the container's members, or of a new one, whose
 * key is a string token, or absent in an array. */
void json_layout_keep(JsonLayout *layout, guint index);
void json_layout_add(JsonLayout *layout, Span key);

void json_layout_end(JsonLayout *layout);
