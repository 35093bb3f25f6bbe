#include "ward/io/registry/descriptors.h"

#include "ward/core/error.h"
#include "ward/core/names.h"

#include <errno.h>
#include <sys/stat.h>

enum { MAX_SIZE = 64 * 1024 * 1024 };

/* Text that changes when one of the files does. */
static char *describe(const char *const *paths, GError **error)
{
    g_autoptr(GString) stamp = g_string_new(NULL);
    for (; *paths; paths++) {
        struct stat file;
        const char *fault = stat(*paths, &file) != 0  ? g_strerror(errno)
                            : !S_ISREG(file.st_mode)  ? "it is not a file"
                            : file.st_size > MAX_SIZE ? "it is over 64 MiB"
                                                      : NULL;
        if (fault) {
            error_set(error, ERROR_NOT_FOUND, "cannot read the descriptors in %s: %s", *paths,
                      fault);
            return NULL;
        }
        g_string_append_printf(stamp, "%s %jd %jd.%ld\n", *paths, (intmax_t)file.st_size,
                               (intmax_t)file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
    }
    return g_string_free(g_steal_pointer(&stamp), false);
}

static ProtoSchema *read_all(const char *const *paths, GError **error)
{
    g_autoptr(ProtoSchema) schema = protobuf_schema_new();
    for (; *paths; paths++) {
        g_autoptr(GFile) file = g_file_new_for_path(*paths);
        g_autoptr(GError) problem = NULL;
        g_autoptr(GBytes) set = g_file_load_bytes(file, NULL, NULL, &problem);
        if (!set || !protobuf_schema_add_set(schema, set, &problem)) {
            error_set(error, ERROR_FAILED, "%s: %s", *paths, problem->message);
            return NULL;
        }
    }
    protobuf_schema_link(schema);
    return g_steal_pointer(&schema);
}

const ProtoSchema *descriptors_load(const Config *config, GError **error)
{
    static GMutex lock;
    static GHashTable *loaded; /* another thread may still use an outdated one */
    if (!config->descriptors) {
        error_set(error, ERROR_NOT_FOUND,
                  "the config names no descriptor file\nhint: add descriptors = FILE.pb to [ward]");
        return NULL;
    }
    g_autofree char *stamp = describe(config->descriptors, error);
    if (!stamp)
        return NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!loaded)
        loaded = g_hash_table_new(g_str_hash, g_str_equal);
    ProtoSchema *schema = g_hash_table_lookup(loaded, stamp);
    if (!schema && (schema = read_all(config->descriptors, error)))
        g_hash_table_insert(loaded, g_steal_pointer(&stamp), schema);
    return schema;
}

const ProtoType *descriptors_message(const Config *config, const char *name, GError **error)
{
    const ProtoSchema *schema = descriptors_load(config, error);
    const ProtoType *message = schema ? protobuf_find(schema, name) : NULL;
    if (message || !schema)
        return message;
    g_auto(GStrv) names = protobuf_names(schema);
    g_autofree char *ending = g_strconcat(".", name, NULL);
    const char *nearest = names_nearest((const char *const *)names, name);
    for (GStrv each = names; *each; each++)
        nearest = g_str_has_suffix(*each, ending) ? *each : nearest;
    error_set(error, ERROR_NOT_FOUND, "no descriptor file has the message %s%s%s%s", name,
              nearest ? "\nhint: did you mean " : "", nearest ? nearest : "", nearest ? "?" : "");
    return NULL;
}
