#include "ward/app/private/server.h"

#include "ward/app/private/keeper.h"
#include "ward/app/self.h"
#include "ward/io/files.h"
#include "ward/io/pg/pg.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#define POLL_PAUSE (10 * G_TIME_SPAN_MILLISECOND)
/* Recovery after a crash can take long on a large hospital. */
#define PATIENCE (5 * G_TIME_SPAN_MINUTE)

struct Server {
    char *directory;
    char *login;
    ServerKind kind;
    int directory_fd;
    int lock;
    GSubprocess *keeper; /* if this process started one */
    char *address;
    char *conninfo;
};

static char *quoted(const char *value)
{
    g_autoptr(GString) text = g_string_new(value);
    g_string_replace(text, "\\", "\\\\", 0);
    g_string_replace(text, "'", "\\'", 0);
    return g_strconcat("'", text->str, "'", NULL);
}

/* A socket's name is short, and libpq splits a host at commas; the descriptor has neither limit. */
static void set_address(Server *server)
{
    g_autofree char *path = g_build_filename(server->directory, KEEPER_DATA, NULL);
    gsize room = sizeof((struct sockaddr_un){0}.sun_path) - sizeof "/.s.PGSQL.5432";
    g_autofree char *host =
        strlen(path) <= room && !strchr(path, ',')
            ? quoted(path)
            : g_strdup_printf("/proc/%d/fd/%d/" KEEPER_DATA, getpid(), server->directory_fd);
    g_autofree char *user = quoted(server->login);
    server->address = g_strdup_printf("host=%s port=5432 dbname=postgres", host);
    server->conninfo = g_strdup_printf("%s user=%s", server->address, user);
}

static bool pause_unless(GCancellable *cancellable, GError **error)
{
    g_usleep(POLL_PAUSE);
    return !g_cancellable_is_cancelled(cancellable) ||
           error_set(error, ERROR_CANCELLED, "cancelled");
}

static bool join_users(Server *server, GCancellable *cancellable, GError **error)
{
    if (g_mkdir_with_parents(server->directory, 0700) == 0)
        server->directory_fd = open(server->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (server->directory_fd >= 0)
        server->lock =
            openat(server->directory_fd, KEEPER_LOCK_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    while (server->lock < 0 || !keeper_lock(server->lock, LOCK_USERS, F_RDLCK)) {
        if (server->lock < 0 || (errno != EAGAIN && errno != EACCES))
            return error_set(error, ERROR_FAILED,
                             "cannot keep a database in %s: %s\n"
                             "hint: set %s to a directory that you can write",
                             server->directory, g_strerror(errno),
                             server->kind == SERVER_DURABLE ? "XDG_STATE_HOME" : "TMPDIR");
        if (!pause_unless(cancellable, error))
            return false;
    }
    return true;
}

/* The last complaint in the log, which is PostgreSQL's or initdb's if they made one. */
static bool fail_start(const Server *server, GError **error)
{
    g_autofree char *path = g_build_filename(server->directory, KEEPER_LOG_FILE, NULL);
    g_autofree char *log = NULL;
    g_file_get_contents(path, &log, NULL, NULL);
    const char *complaint = NULL;
    const char *const marks[] = {"FATAL:  ", "PANIC:  ", "initdb: error: ", "ward: "};
    for (gsize i = 0; log && !complaint && i < G_N_ELEMENTS(marks); i++) {
        const char *found = g_strrstr(log, marks[i]);
        complaint = found ? found + strlen(marks[i]) : NULL;
    }
    complaint = complaint ? complaint : "it gave no reason";
    bool has_log = server->kind == SERVER_DURABLE;
    return error_set(error, ERROR_FAILED, "ward's own PostgreSQL did not start: %.*s%s%s",
                     (int)strcspn(complaint, "\n"), complaint, has_log ? "\nhint: see " : "",
                     has_log ? path : "");
}

static bool has_keeper(const Server *server)
{
    return keeper_lock_holder(server->lock, LOCK_KEEPER) != F_UNLCK ||
           (server->keeper && g_subprocess_get_identifier(server->keeper));
}

/* If two are started at once, the second finds the lock taken and leaves. */
static bool ensure_keeper(Server *server, GError **error)
{
    if (has_keeper(server))
        return true;
    if (server->keeper && !g_subprocess_get_successful(server->keeper))
        return fail_start(server, error);
    g_clear_object(&server->keeper);
    g_autofree char *programs = keeper_find_programs(server->directory, error);
    g_autofree char *log = g_build_filename(server->directory, KEEPER_LOG_FILE, NULL);
    g_autoptr(GSubprocessLauncher) launcher =
        programs ? self_launcher(log, G_SUBPROCESS_FLAGS_NONE, error) : NULL;
    const char *words[] = {KEEPER_ARGUMENT, server->directory, server->login,
                           server->kind == SERVER_THROWAWAY ? "throwaway" : NULL, NULL};
    server->keeper = launcher ? self_spawn(launcher, words, error) : NULL;
    return server->keeper != NULL;
}

Server *server_open(const char *directory, const char *login, ServerKind kind,
                    GCancellable *cancellable, GError **error)
{
    g_autoptr(Server) server = g_new(Server, 1);
    *server = (Server){.directory = g_canonicalize_filename(directory, NULL),
                       .login = g_strdup(login),
                       .kind = kind,
                       .directory_fd = -1,
                       .lock = -1};
    if (!join_users(server, cancellable, error) || !ensure_keeper(server, error))
        return NULL;
    set_address(server);
    return g_steal_pointer(&server);
}

bool server_wait(Server *server, GCancellable *cancellable, GError **error)
{
    g_autoptr(Pg) pg = pg_new(server->conninfo);
    pg_set_cancellable(pg, cancellable);
    int64_t deadline = g_get_monotonic_time() + PATIENCE;
    for (;;) {
        g_autoptr(GError) refusal = NULL;
        if (pg_connect(pg, &refusal))
            return true;
        /* A missing role or database is the one refusal that time does not cure. */
        if (g_get_monotonic_time() > deadline || g_str_has_suffix(refusal->message, "not exist"))
            return error_set(error, ERROR_UNAVAILABLE, "%s", refusal->message);
        if (!pause_unless(cancellable, error) || !ensure_keeper(server, error))
            return false;
    }
}

const char *server_address(const Server *server)
{
    return server->address;
}

const char *server_conninfo(const Server *server)
{
    return server->conninfo;
}

static void leave_users(const Server *server)
{
    keeper_lock(server->lock, LOCK_USERS, F_UNLCK);
    int64_t deadline = g_get_monotonic_time() + PATIENCE;
    while (has_keeper(server) && keeper_lock_holder(server->lock, LOCK_USERS) != F_RDLCK &&
           g_get_monotonic_time() < deadline)
        g_usleep(POLL_PAUSE);
    close(server->lock);
}

void server_close(Server *server)
{
    if (!server)
        return;
    if (server->lock >= 0)
        leave_users(server);
    if (server->directory_fd >= 0)
        close(server->directory_fd);
    if (server->kind == SERVER_THROWAWAY)
        files_remove_tree(server->directory);
    g_clear_object(&server->keeper);
    g_free(server->directory);
    g_free(server->login);
    g_free(server->address);
    g_free(server->conninfo);
    g_free(server);
}
