#include "ward/app/self.h"

#include "ward/core/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LOG_MOST_BYTES = 8 * 1024 * 1024 };

static void leave_session(G_GNUC_UNUSED gpointer data)
{
    setsid();
}

static int open_log(const char *path)
{
    g_autofree char *directory = g_path_get_dirname(path);
    g_mkdir_with_parents(directory, 0700);
    struct stat status;
    g_autofree char *older = g_strconcat(path, ".1", NULL);
    if (stat(path, &status) == 0 && status.st_size > LOG_MOST_BYTES)
        (void)rename(path, older);
    return open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
}

GSubprocessLauncher *self_launcher(const char *log, GSubprocessFlags flags, GError **error)
{
    int fd = open_log(log);
    if (fd < 0) {
        error_set(error, ERROR_FAILED, "cannot write %s: %s", log, g_strerror(errno));
        return NULL;
    }
    GSubprocessLauncher *launcher =
        g_subprocess_launcher_new(flags | G_SUBPROCESS_FLAGS_STDERR_MERGE);
    g_subprocess_launcher_take_stdout_fd(launcher, fd);
    g_subprocess_launcher_set_child_setup(launcher, leave_session, NULL, NULL);
    return launcher;
}

GSubprocess *self_spawn(GSubprocessLauncher *launcher, const char *const *words, GError **error)
{
    /* The link still leads to this binary after an upgrade has removed its name. */
    const char *link = "/proc/self/exe";
    g_autofree char *path = g_file_read_link(link, NULL);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, path && access(path, X_OK) == 0 ? path : link);
    g_strv_builder_addv(builder, (const char **)words);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    return g_subprocess_launcher_spawnv(launcher, (const char *const *)argv, error);
}

char *self_state_path(const char *name)
{
    g_autofree char *path = g_build_filename(g_get_user_state_dir(), "ward", name, NULL);
    return g_canonicalize_filename(path, NULL);
}
