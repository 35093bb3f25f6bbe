#include "gist_document.h"

#include "template_word.h"

typedef enum { PART_STATUS, PART_FIELD, PART_FAULT, PART_SUMMARY, PART_CODE, PART_COUNT } Part;

static const char *const *const part_keys[PART_COUNT] = {
    [PART_STATUS] = WORDS("status", "statuscode", "status_code"),
    [PART_FIELD] = WORDS("path", "loc", "field", "param", "property", "pointer", "instancepath"),
    [PART_FAULT] = WORDS("message", "msg", "detail", "reason", "error_description", "errormessage",
                         "error_message", "errors"),
    [PART_SUMMARY] = WORDS("error", "title"),
    [PART_CODE] = WORDS("code", "errorcode", "error_code", "__type"),
};

static Span skip_any(Span text, const char *bytes)
{
    while (text.size && strchr(bytes, *text.data))
        text = span_skip(text, 1);
    return text;
}

static bool starts_string(Span text)
{
    return span_starts(text, "\"") || span_starts(text, "'");
}

/* Removes the string that *rest starts with, and returns what is between its quotes. */
static Span take_string(Span *rest)
{
    size_t end = 1;
    while (end < rest->size && rest->data[end] != *rest->data)
        end += rest->data[end] == '\\' ? 2 : 1;
    const Span inside = span_skip(span_head(*rest, end), 1);
    *rest = span_skip(*rest, end + 1);
    return inside;
}

/* A string, a number, or the inside of a list of those. Empty for anything else. */
static Span value_at(Span text)
{
    if (starts_string(text))
        return take_string(&text);
    if (span_starts(text, "[") && starts_string(skip_any(text, "[ \t\r\n")))
        return span_head(text, span_index(text, ']'));
    return span_head(text, text.size - skip_any(text, "0123456789").size);
}

static size_t document_start(Span message)
{
    const size_t line = span_index(message, '\n');
    const size_t brace = span_index(message, '{');
    if (brace == message.size || !starts_string(skip_any(span_skip(message, brace + 1), " \t\r\n")))
        return message.size;
    size_t start = brace;
    while (start > 0 && strchr("[\"' \t\r\n", message.data[start - 1]))
        start--;
    return start <= line ? start : message.size;
}

/* A list is a path, whose indexes say nothing of the bug, or else several faults. */
static void append_value(GString *gist, Span value, bool is_path)
{
    if (!span_starts(value, "[")) {
        for (size_t i = 0; i < value.size; i++) {
            if (value.data[i] != '\\' || i + 1 == value.size || value.data[i + 1] != '"')
                g_string_append_c(gist, value.data[i]);
        }
        return;
    }
    const char *separator = "";
    for (value = skip_any(value, "[ \t\r\n"); starts_string(value);
         value = skip_any(value, ", \t\r\n0123456789")) {
        const Span item = take_string(&value);
        g_string_append(gist, separator);
        g_string_append_len(gist, item.data, (gssize)item.size);
        if (!is_path)
            return;
        separator = ".";
    }
}

/* The first value of each part. Failing those, {"lines": {"qty": ["fault"]}} names field and fault
 * by its form: `keys` gets the keys that lead to the first list of texts. */
static void find_parts(Span rest, Span parts[PART_COUNT], GString *keys, Span *listed)
{
    while (rest.size) {
        if (!starts_string(rest)) {
            if (!listed->size && *rest.data == ',')
                g_string_truncate(keys, 0);
            rest = span_skip(rest, 1);
            continue;
        }
        const Span key = take_string(&rest);
        if (!span_starts(skip_any(rest, " "), ":"))
            continue;
        rest = skip_any(rest, ": \t\r\n");
        const Span value = value_at(rest);
        bool known = false;
        for (Part part = 0; part < PART_COUNT && !known; part++) {
            known = word_is_one_of(key, part_keys[part]);
            if (known && !parts[part].size)
                parts[part] = value;
        }
        if (listed->size || known)
            continue;
        g_string_append(keys, keys->len ? "." : "");
        g_string_append_len(keys, key.data, (gssize)key.size);
        if (span_starts(value, "[") && span_has(span_trim(span_skip(value, 1)), " "))
            *listed = value;
    }
}

bool gist_read_document(GString *gist, Span message)
{
    const size_t start = document_start(message);
    if (start == message.size)
        return false;
    Span parts[PART_COUNT] = {0};
    Span listed = {0};
    g_autoptr(GString) keys = g_string_new(NULL);
    find_parts(span_skip(message, span_index(message, '{')), parts, keys, &listed);
    if (listed.size && !parts[PART_FAULT].size && (start == 0 || span_has(message, "rror"))) {
        parts[PART_FIELD] = (Span){keys->str, keys->len};
        parts[PART_FAULT] = listed;
    }
    if (!parts[PART_FAULT].size)
        parts[PART_FAULT] = parts[PART_SUMMARY];
    /* Without a fault it is more likely the record than an error. */
    if (!parts[PART_FAULT].size)
        return false;

    Span before = span_head(message, start);
    while (before.size && strchr(":-= ", before.data[before.size - 1]))
        before.size--;
    g_string_append_len(gist, before.data, (gssize)before.size);
    g_string_append(gist, before.size ? ": " : "");
    const Span status = parts[PART_STATUS];
    if (status.size == 3 && word_has_digit(status)) {
        g_autofree char *code = g_strndup(status.data, status.size);
        if (!span_has(before, code))
            g_string_append_printf(gist, "status %s: ", code);
    }
    /* Beside a status, a path is the request's. Otherwise it may be a JSON pointer. */
    if (parts[PART_FIELD].size && !(status.size && span_starts(parts[PART_FIELD], "/"))) {
        append_value(gist, skip_any(parts[PART_FIELD], "#/"), true);
        g_string_append(gist, ": ");
    }
    append_value(gist, parts[PART_FAULT], false);
    if (parts[PART_CODE].size) {
        g_string_append(gist, " (code=");
        append_value(gist, parts[PART_CODE], false);
        g_string_append_c(gist, ')');
    }
    return true;
}
