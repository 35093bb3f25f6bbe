#include "json_layout.h"

GArray *json_members(JsonToken container)
{
    GArray *members = g_array_new(false, false, sizeof(JsonMember));
    JsonScanner scanner = json_scan_enter(container);
    for (JsonMember member; json_scan_member(&scanner, &member.key, &member.value);)
        g_array_append_val(members, member);
    return members;
}

static const char *start_of(const JsonLayout *layout, guint index)
{
    const JsonMember *member = json_member_at(layout->members, index);
    return member->key.kind == TOKEN_STRING ? member->key.start : member->value.start;
}

static const char *after(JsonToken token)
{
    return token.start + token.length;
}

static Span between(const char *start, const char *end)
{
    return (Span){start, (size_t)(end - start)};
}

static Span colon_of(const JsonLayout *layout)
{
    const guint count = layout->members->len;
    const JsonMember *last = count ? json_member_at(layout->members, count - 1) : NULL;
    return last && last->key.kind == TOKEN_STRING ? between(after(last->key), last->value.start)
                                                  : span_of(":");
}

/* The bracket, or else the comma that stood before that member or nearest to it. */
static void separate(JsonLayout *layout, guint index)
{
    const guint count = layout->members->len;
    const char *inside = layout->container.start + 1;
    const Span indent = between(inside, count ? start_of(layout, 0) : inside);
    if (layout->written++ == 0) {
        json_append(g_string_append_c(layout->out, *layout->container.start), indent);
    } else if (count < 2) {
        const bool spaced = indent.size == 0 && span_ends(colon_of(layout), " ");
        json_append(g_string_append(layout->out, spaced ? ", " : ","), indent);
    } else {
        index = CLAMP(index, 1, count - 1);
        json_append(layout->out, between(after(json_member_at(layout->members, index - 1)->value),
                                         start_of(layout, index)));
    }
}

void json_layout_keep(JsonLayout *layout, guint index)
{
    separate(layout, index);
    json_append(layout->out, between(start_of(layout, index),
                                     json_member_at(layout->members, index)->value.start));
}

void json_layout_add(JsonLayout *layout, Span key)
{
    separate(layout, layout->members->len);
    if (!key.data)
        return;
    json_append(layout->out, key);
    json_append(layout->out, colon_of(layout));
}

void json_layout_end(JsonLayout *layout)
{
    const guint count = layout->members->len;
    const char *end = after(layout->container);
    const char *rest = layout->container.start + 1;
    if (count > 0)
        rest = layout->written ? after(json_member_at(layout->members, count - 1)->value) : end - 1;
    if (layout->written == 0)
        g_string_append_c(layout->out, *layout->container.start);
    json_append(layout->out, between(rest, end));
}
