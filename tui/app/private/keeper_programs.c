/* Finding PostgreSQL's server programs, which are seldom on the PATH. */
#include "ward/app/private/keeper.h"

#include <stdlib.h>

#define DEBIAN_VERSIONS "/usr/lib/postgresql"

static char *if_complete(char *programs)
{
    g_autofree char *owned = programs;
    g_autofree char *server = programs ? g_build_filename(programs, "postgres", NULL) : NULL;
    return server && g_file_test(server, G_FILE_TEST_IS_EXECUTABLE) ? g_steal_pointer(&owned)
                                                                    : NULL;
}

static char *debian_version(const char *version)
{
    return if_complete(g_build_filename(DEBIAN_VERSIONS, version, "bin", NULL));
}

static char *debian_newest(void)
{
    g_autoptr(GDir) versions = g_dir_open(DEBIAN_VERSIONS, 0, NULL);
    g_autofree char *newest = NULL;
    for (const char *name; versions && (name = g_dir_read_name(versions));) {
        g_autofree char *programs = debian_version(name);
        if (programs && (!newest || g_ascii_strtod(name, NULL) > g_ascii_strtod(newest, NULL))) {
            g_free(newest);
            newest = g_strdup(name);
        }
    }
    return newest ? debian_version(newest) : NULL;
}

static char *on_path(void)
{
    g_autofree char *initdb = g_find_program_in_path("initdb");
    g_autofree char *real = initdb ? realpath(initdb, NULL) : NULL;
    return real ? if_complete(g_path_get_dirname(real)) : NULL;
}

static char *by_pg_config(void)
{
    char *output = NULL;
    g_autofree char *complaints = NULL;
    if (!g_spawn_command_line_sync("pg_config --bindir", &output, &complaints, NULL, NULL))
        return NULL;
    return if_complete(g_strchomp(output));
}

char *keeper_find_programs(const char *directory, GError **error)
{
    g_autofree char *stamp = g_build_filename(directory, KEEPER_DATA, "PG_VERSION", NULL);
    g_autofree char *version = NULL;
    char *programs = NULL;
    if (g_file_get_contents(stamp, &version, NULL, NULL))
        programs = debian_version(g_strchomp(version));
    char *(*const searches[])(void) = {on_path, debian_newest, by_pg_config};
    for (gsize i = 0; !programs && i < G_N_ELEMENTS(searches); i++)
        programs = searches[i]();
    if (!programs)
        error_set(
            error, ERROR_NOT_FOUND,
            "PostgreSQL's server is not installed, and ward needs it to run its own database\n"
            "hint: `apt install postgresql`, put initdb on the PATH, or give --database");
    return programs;
}
