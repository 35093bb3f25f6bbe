#include "sqs_profile.h"

#include "ward/core/span.h"

#include <gio/gio.h>

const char *sqs_variable(const char *name)
{
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

static char *read_aws_file(const char *variable, const char *usual)
{
    const char *given = sqs_variable(variable);
    g_autofree char *path = !given ? g_build_filename(g_get_home_dir(), ".aws", usual, NULL)
                            : g_str_has_prefix(given, "~/")
                                ? g_build_filename(g_get_home_dir(), given + 2, NULL)
                                : g_strdup(given);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

static bool opens_profile(Span line, const char *prefix, const char *name)
{
    const Span title = span_trim(span_skip(span_head(line, span_index(line, ']')), 1));
    if (span_starts(title, prefix) && span_is(span_trim(span_skip(title, strlen(prefix))), name))
        return true;
    return g_str_equal(name, "default") && span_is(title, name);
}

/* Not ward's own INI reader, since any word may name a section and a key may have keys under it. */
static void read_keys(GHashTable *keys, const char *text, const char *prefix, const char *name)
{
    Span rest = span_of(text);
    if (span_starts(rest, "\xEF\xBB\xBF"))
        rest = span_skip(rest, 3);
    bool inside = false;
    size_t key_indent = SIZE_MAX;
    while (rest.size) {
        const Span whole = span_take_line(&rest);
        const Span line = span_trim(whole);
        if (!line.size || span_starts(line, "#") || span_starts(line, ";"))
            continue;
        const size_t indent = (size_t)(line.data - whole.data);
        const size_t equals = span_index(line, '=');
        if (span_starts(line, "[")) {
            inside = opens_profile(line, prefix, name);
            key_indent = SIZE_MAX;
        } else if (inside && equals < line.size && indent <= key_indent) {
            key_indent = indent;
            const Span key = span_trim(span_head(line, equals));
            char *value = span_to_text(span_skip(line, equals + 1), line.size);
            if (value)
                g_hash_table_insert(keys, g_ascii_strdown(key.data, (gssize)key.size), value);
        }
    }
}

GHashTable *sqs_profile_read(const char *name)
{
    name = name ? name : sqs_variable("AWS_PROFILE");
    name = name ? name : "default";
    GHashTable *keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autofree char *config = read_aws_file("AWS_CONFIG_FILE", "config");
    g_autofree char *credentials = read_aws_file("AWS_SHARED_CREDENTIALS_FILE", "credentials");
    read_keys(keys, config, "profile ", name);
    read_keys(keys, credentials, "", name);
    return keys;
}

char *sqs_profile_endpoint(const char *name, const char *service, const char *region)
{
    g_autofree char *variable = g_strconcat("AWS_ENDPOINT_URL_", service, NULL);
    g_autoptr(GHashTable) profile = sqs_profile_read(name);
    const char *const given[] = {sqs_variable(variable), sqs_variable("AWS_ENDPOINT_URL"),
                                 g_hash_table_lookup(profile, "endpoint_url")};
    for (size_t i = 0; i < G_N_ELEMENTS(given); i++) {
        if (given[i])
            return g_strdup(given[i]);
    }
    g_autofree char *host = g_ascii_strdown(service, -1);
    return g_strdup_printf("https://%s.%s.amazonaws.com%s", host, region,
                           g_str_has_prefix(region, "cn-") ? ".cn" : "");
}

bool sqs_is_loopback(const char *url)
{
    g_autofree char *host = NULL;
    if (!g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, NULL, NULL))
        return false;
    g_autoptr(GInetAddress) address = g_inet_address_new_from_string(host);
    return address ? g_inet_address_get_is_loopback(address) : g_str_equal(host, "localhost");
}
