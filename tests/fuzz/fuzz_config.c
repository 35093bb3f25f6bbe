/* Any text gives either an error, or a config whose clusters each have a name and an address. */
#include "outside.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Such a value would have any file of this machine read. */
    g_autofree char *lower = g_ascii_strdown(size ? (const char *)data : "", (gssize)size);
    if (strstr(lower, "file:"))
        return -1;
    GError *error = NULL;
    g_autoptr(Config) config = config_with((Span){(const char *)data, size}, &error);
    check_either(config, &error);
    for (guint i = 0; config && i < config->clusters->len; i++) {
        const ClusterConfig *cluster = &g_array_index(config->clusters, ClusterConfig, i);
        g_assert(cluster->name && cluster->brokers);
        check_text(cluster->brokers);
    }
    return 0;
}
