#include "ward/io/files.h"

#include "ward/core/error.h"
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <gio/gio.h>
#include <glib.h>
#include <stdio.h>
#include <unistd.h>

enum { OPEN_DIRECTORIES = 16 };

static int remove_one(const char *path, G_GNUC_UNUSED const struct stat *status,
                      G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *place)
{
    (void)remove(path);
    return 0;
}

void files_remove_tree(const char *path)
{
    nftw(path, remove_one, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static GBytes *gzip(GBytes *content, GError **error)
{
    g_autoptr(GZlibCompressor) compressor =
        g_zlib_compressor_new(G_ZLIB_COMPRESSOR_FORMAT_GZIP, -1);
    g_autoptr(GOutputStream) memory = g_memory_output_stream_new_resizable();
    g_autoptr(GOutputStream) stream =
        g_converter_output_stream_new(memory, G_CONVERTER(compressor));
    if (!g_output_stream_write_all(stream, g_bytes_get_data(content, NULL),
                                   g_bytes_get_size(content), NULL, NULL, error) ||
        !g_output_stream_close(stream, NULL, error))
        return NULL;
    return g_memory_output_stream_steal_as_bytes(G_MEMORY_OUTPUT_STREAM(memory));
}

char *archive_write(const char *folder, const char *prefix, GBytes *content, GError **error)
{
    if (g_mkdir_with_parents(folder, 0700) != 0) {
        error_set(error, ERROR_FAILED, "cannot make the archive folder %s: %s", folder,
                  g_strerror(errno));
        return NULL;
    }
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *name = g_strdup_printf("%s-%.8s.jsonl.gz", prefix, unique);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(GBytes) zipped = gzip(content, error);
    /* DURABLE syncs the file before the rename, and the folder after it. */
    if (!zipped || !g_file_set_contents_full(
                       path, g_bytes_get_data(zipped, NULL), (gssize)g_bytes_get_size(zipped),
                       G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0600, error))
        return NULL;
    return g_steal_pointer(&name);
}

static bool fail_scratch(GError **error)
{
    return error_set(error, ERROR_FAILED,
                     "cannot write a temporary file in %s: %s\n"
                     "hint: make room there, or set TMPDIR",
                     g_get_tmp_dir(), g_strerror(errno));
}

FILE *scratch_open(GError **error)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "ward-XXXXXX", NULL);
    const int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0) {
        fail_scratch(error);
        return NULL;
    }
    unlink(path);
    return fdopen(fd, "w+");
}

bool scratch_write(FILE *file, Span bytes, GError **error)
{
    return bytes.size == 0 || fwrite(bytes.data, bytes.size, 1, file) == 1 || fail_scratch(error);
}

/* fseek() alone may move only within its buffer, and a child reads the descriptor. */
bool scratch_rewind(FILE *file, GError **error)
{
    return (fflush(file) == 0 && fseek(file, 0, SEEK_SET) == 0 && fflush(file) == 0) ||
           fail_scratch(error);
}
