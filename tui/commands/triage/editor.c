#include "ward/commands/triage/editor.h"

#include "ward/io/files.h"

static const char *editor_name(void)
{
    const char *const names[] = {g_getenv("VISUAL"), g_getenv("EDITOR")};
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        if (names[i] && *names[i])
            return names[i];
    }
    return "vi";
}

static bool run_on(const char *path, GError **error)
{
    /* The setting is shell words, such as "code --wait"; the path is not. */
    g_autofree char *script = g_strconcat(editor_name(), " \"$1\"", NULL);
    const char *argv[] = {"/bin/sh", "-c", script, "sh", path, NULL};
    int status = 0;
    if (!g_spawn_sync(NULL, (GStrv)argv, NULL, G_SPAWN_CHILD_INHERITS_STDIN, NULL, NULL, NULL, NULL,
                      &status, error))
        return false;
    return g_spawn_check_wait_status(status, NULL) ||
           error_set(error, ERROR_CANCELLED,
                     "the editor '%s' failed, so nothing was changed\n"
                     "hint: set VISUAL or EDITOR, or give --file",
                     editor_name());
}

static GBytes *edit_in(const char *directory, GBytes *original, GError **error)
{
    gsize size = 0;
    const char *before = g_bytes_get_data(original, &size);
    bool is_json = size > 0 && (before[0] == '{' || before[0] == '[');
    g_autofree char *path = g_build_filename(directory, is_json ? "draft.json" : "draft", NULL);
    char *after = NULL;
    gsize length = 0;
    if (!g_file_set_contents(path, size ? before : "", (gssize)size, error) ||
        !run_on(path, error) || !g_file_get_contents(path, &after, &length, error))
        return NULL;
    if (length > 0 && after[length - 1] == '\n' && (size == 0 || before[size - 1] != '\n'))
        length--;
    return g_bytes_new_take(after, length);
}

GBytes *editor_run(GBytes *original, GError **error)
{
    g_autofree char *directory = g_dir_make_tmp("ward-edit-XXXXXX", error);
    if (!directory)
        return NULL;
    GBytes *edited = edit_in(directory, original, error);
    files_remove_tree(directory);
    return edited;
}
