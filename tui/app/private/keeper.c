#include "ward/app/private/keeper.h"

#include "ward/app/signals.h"
#include "ward/io/files.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* PostgreSQL inherits its home as this descriptor. Under root it reaches its data through it, since
 * its account may not enter the directories above. */
#define HOME_FD 3
#define HOME_BY_FD "/proc/self/fd/" G_STRINGIFY(HOME_FD)

/* Relative to the data, so that no length of path is too much for a socket's name. */
#define SOCKET_DIRECTORY "."

enum { FAILED_STARTS = 3 };
#define PAUSE (100 * G_TIME_SPAN_MILLISECOND)
#define HEALTHY_RUN (5 * G_TIME_SPAN_SECOND)

typedef struct {
    const char *directory;
    const char *login;
    ServerKind kind;
    const char *programs;
    bool is_root;
    uid_t uid; /* of the account to run as under root, which PostgreSQL refuses to be */
    gid_t gid;
    GCancellable *stopping;
} Keeper;

static struct flock range_of(LockByte byte, short type)
{
    return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

bool keeper_lock(int fd, LockByte byte, short type)
{
    struct flock range = range_of(byte, type);
    return fcntl(fd, F_OFD_SETLK, &range) == 0;
}

short keeper_lock_holder(int fd, LockByte byte)
{
    struct flock range = range_of(byte, F_WRLCK);
    if (fcntl(fd, F_OFD_GETLK, &range) != 0)
        return F_UNLCK;
    return range.l_type;
}

static bool fail_system(const char *action, const char *path, GError **error)
{
    return error_set(error, ERROR_FAILED, "cannot %s %s: %s", action, path, g_strerror(errno));
}

/* Between fork and exec. A change of user clears the death signal, so that comes last. */
static void become_server(gpointer data)
{
    const Keeper *keeper = data;
    if (keeper->is_root &&
        (setgroups(0, NULL) != 0 || setgid(keeper->gid) != 0 || setuid(keeper->uid) != 0))
        _exit(1);
    prctl(PR_SET_PDEATHSIG, SIGINT);
}

static GSubprocess *spawn(Keeper *keeper, int home, const char *const *argv, GError **error)
{
    g_autoptr(GSubprocessLauncher) launcher = g_subprocess_launcher_new(G_SUBPROCESS_FLAGS_NONE);
    g_subprocess_launcher_set_environ(launcher, (GStrv)(const char *[]){"LC_ALL=C", NULL});
    g_subprocess_launcher_set_cwd(launcher, "/");
    g_subprocess_launcher_take_fd(launcher, home, HOME_FD);
    g_subprocess_launcher_set_child_setup(launcher, become_server, keeper, NULL);
    return g_subprocess_launcher_spawnv(launcher, argv, error);
}

/* Every process of a server inherits this lock, so having it proves that the last has gone. */
static int lock_home(const Keeper *keeper, GError **error)
{
    int home = open(KEEPER_HOME, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (home < 0) {
        fail_system("open", KEEPER_HOME, error);
        return -1;
    }
    while (flock(home, LOCK_EX | LOCK_NB) != 0) {
        if (g_cancellable_set_error_if_cancelled(keeper->stopping, error)) {
            close(home);
            return -1;
        }
        g_usleep(PAUSE);
    }
    return home;
}

static char *path_for_server(const Keeper *keeper, const char *name)
{
    return keeper->is_root ? g_build_filename(HOME_BY_FD, name, NULL)
                           : g_build_filename(keeper->directory, KEEPER_HOME, name, NULL);
}

/* Under another name until it is whole, so that an interrupted one is never started. */
static bool create_data(Keeper *keeper, GError **error)
{
    int home = lock_home(keeper, error);
    if (home < 0)
        return false;
    files_remove_tree(KEEPER_HOME "/new");
    g_autofree char *initdb = g_build_filename(keeper->programs, "initdb", NULL);
    g_autofree char *data = path_for_server(keeper, "new");
    const char *sync = keeper->kind == SERVER_THROWAWAY ? "--no-sync" : NULL;
    const char *argv[] = {initdb,
                          "--pgdata",
                          data,
                          "--username",
                          keeper->login,
                          "--encoding=UTF8",
                          "--locale=C.UTF-8",
                          "--auth=trust",
                          sync,
                          NULL};
    g_autoptr(GSubprocess) process = spawn(keeper, home, argv, error);
    if (!process || !g_subprocess_wait_check(process, NULL, error))
        return false;
    return rename(KEEPER_HOME "/new", KEEPER_DATA) == 0 || fail_system("make", KEEPER_DATA, error);
}

/* PostgreSQL takes any process that has its old id, as after a reboot, for a living server. The
 * fifth line tells our files from those of a server that someone started by hand. */
static void remove_stale_locks(void)
{
    g_autofree char *text = NULL;
    if (g_file_get_contents(KEEPER_DATA "/postmaster.pid", &text, NULL, NULL) && *text &&
        !g_strrstr(text, "\n" SOCKET_DIRECTORY "\n"))
        return;
    unlink(KEEPER_DATA "/postmaster.pid");
    unlink(KEEPER_DATA "/.s.PGSQL.5432.lock");
}

static GSubprocess *start_server(Keeper *keeper, GError **error)
{
    int home = lock_home(keeper, error);
    if (home < 0)
        return NULL;
    remove_stale_locks();
    g_autofree char *postgres = g_build_filename(keeper->programs, "postgres", NULL);
    g_autofree char *data = path_for_server(keeper, "data");
    const char *sync = keeper->kind == SERVER_THROWAWAY ? "--fsync=off" : NULL;
    const char *argv[] = {postgres, "-D", data, "-k", SOCKET_DIRECTORY, "--port=5432",
                          "--listen_addresses=",
                          /* Files in the data, so that a crash leaves nothing in /dev/shm. */
                          "--dynamic_shared_memory_type=mmap", "--log_checkpoints=off",
                          "--log_min_error_statement=panic", sync, NULL};
    return spawn(keeper, home, argv, error);
}

static bool keep_running(Keeper *keeper, GError **error)
{
    for (int failures = 0; failures < FAILED_STARTS; g_usleep(PAUSE)) {
        int64_t started = g_get_monotonic_time();
        g_autoptr(GSubprocess) server = start_server(keeper, error);
        if (!server)
            return false;
        g_subprocess_wait(server, keeper->stopping, NULL);
        if (g_cancellable_is_cancelled(keeper->stopping)) {
            /* PostgreSQL's immediate and fast shutdowns. */
            g_subprocess_send_signal(server, keeper->kind == SERVER_THROWAWAY ? SIGQUIT : SIGINT);
            return g_subprocess_wait(server, NULL, error);
        }
        bool had_run =
            g_subprocess_get_if_signaled(server) || g_get_monotonic_time() - started > HEALTHY_RUN;
        failures = had_run ? 0 : failures + 1;
    }
    return error_set(error, ERROR_FAILED, "PostgreSQL does not start");
}

static bool make_home(Keeper *keeper, GError **error)
{
    if (g_mkdir_with_parents(KEEPER_HOME, 0700) != 0)
        return fail_system("make", KEEPER_HOME, error);
    if (!keeper->is_root)
        return true;
    struct stat home;
    if (stat(KEEPER_HOME, &home) != 0)
        return fail_system("read", KEEPER_HOME, error);
    const struct passwd *account = home.st_uid ? getpwuid(home.st_uid) : getpwnam("postgres");
    account = account ? account : getpwnam("nobody");
    if (!account)
        return error_set(error, ERROR_FAILED, "there is no account postgres or nobody to run as");
    keeper->uid = account->pw_uid;
    keeper->gid = account->pw_gid;
    return chown(KEEPER_HOME, keeper->uid, keeper->gid) == 0 ||
           fail_system("hand over", KEEPER_HOME, error);
}

/* Both last as long as the process. */
typedef struct {
    int lock;
    GCancellable *stopping;
} Vigil;

static gpointer await_last_user(gpointer data)
{
    const Vigil *vigil = data;
    struct flock range = range_of(LOCK_USERS, F_WRLCK);
    while (fcntl(vigil->lock, F_OFD_SETLKW, &range) != 0 && errno == EINTR)
        continue;
    g_cancellable_cancel(vigil->stopping);
    return NULL;
}

static bool serve(Keeper *keeper, GError **error)
{
    g_autofree char *programs = keeper_find_programs(keeper->directory, error);
    keeper->programs = programs;
    return programs && make_home(keeper, error) &&
           (g_file_test(KEEPER_DATA, G_FILE_TEST_EXISTS) || create_data(keeper, error)) &&
           (g_cancellable_is_cancelled(keeper->stopping) || keep_running(keeper, error));
}

bool keeper_run(const char *const *words, GError **error)
{
    if (!words[0] || !words[1])
        return error_set(error, ERROR_USAGE, KEEPER_ARGUMENT " is for ward's own use");
    static Vigil vigil;
    vigil.lock = chdir(words[0]) == 0 ? open(KEEPER_LOCK_FILE, O_RDWR | O_CLOEXEC) : -1;
    if (vigil.lock < 0)
        return fail_system("open the lock in", words[0], error);
    if (!keeper_lock(vigil.lock, LOCK_KEEPER, F_WRLCK))
        return true;
    vigil.stopping = signals_watch();
    g_thread_unref(g_thread_new("users", await_last_user, &vigil));
    Keeper keeper = {.directory = words[0],
                     .login = words[1],
                     .kind = words[2] ? SERVER_THROWAWAY : SERVER_DURABLE,
                     .is_root = geteuid() == 0,
                     .stopping = vigil.stopping};
    bool served = serve(&keeper, error);
    /* After a failure the user still wants the log, and removes the directory itself. */
    if (keeper.kind == SERVER_THROWAWAY && g_cancellable_is_cancelled(keeper.stopping))
        files_remove_tree(keeper.directory);
    return served;
}
