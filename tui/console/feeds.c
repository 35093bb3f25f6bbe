/* Loads the view on top. A load works on its own snapshot, so the threads share nothing. */
#include "ward/console/frame.h"
#include "ward/store/scope/scope.h"

/* Cancelling costs the server a connection, so a load that is out of date gets this long to end. */
#define GRACE (150 * G_TIME_SPAN_MILLISECOND)
#define GATHER (50 * G_TIME_SPAN_MILLISECOND)

/* A feed rests for this many times what it took, so that an open console cannot hog the server. */
enum { REST = 3 };

typedef struct {
    Task task;
    View *view; /* the runner's thread must not use it */
    FeedKind kind;
    const Feed *feed;
    Snapshot *snapshot;
    bool is_awaited;
    Filter *scope;
} LoadTask;

void feeds_free_snapshot(const Feed *feed, Snapshot *snapshot)
{
    if (!snapshot)
        return;
    if (feed->clear)
        feed->clear(snapshot);
    g_clear_pointer(&snapshot->rows, g_ptr_array_unref);
    filter_unref(snapshot->filter);
    g_free(snapshot->emptied);
    g_time_zone_unref(snapshot->zone);
    g_free(snapshot);
}

static bool load(Task *task, Hospital *hospital, GError **error)
{
    const LoadTask *self = (LoadTask *)task;
    if (!hospital_refresh(hospital, error) || !scope_enter(hospital, self->scope, error))
        return false;
    self->snapshot->now = hospital_now(hospital);
    self->snapshot->cancellable = task->cancellable;
    hospital_surroundings(hospital)->undecided = 0;
    const bool loaded = self->feed->load(self->snapshot, hospital, error);
    self->snapshot->undecided = hospital_surroundings(hospital)->undecided;
    self->snapshot->cancellable = NULL;
    return loaded;
}

static void install(LoadTask *self)
{
    View *view = self->view;
    feeds_free_snapshot(self->feed, view->snapshots[self->kind]);
    const Snapshot *snapshot = view->snapshots[self->kind] = g_steal_pointer(&self->snapshot);
    if (self->kind == FEED_MAIN) {
        view->outdated = false;
        if (view->table && snapshot->rows)
            table_set_rows(view->table, snapshot->rows);
    }
    if (self->feed->loaded)
        self->feed->loaded(view);
}

static void take_load(Task *task)
{
    LoadTask *self = (LoadTask *)task;
    View *view = self->view;
    FeedState *state = &view->console->feeds[self->kind];
    state->task = NULL;
    console_touch(view->console, self->is_awaited ? 0 : GATHER);
    if (state->wanted)
        return;
    const bool unreachable = error_is(task->error, ERROR_UNAVAILABLE);
    if (self->feed->every == NONE && !unreachable)
        state->due = NEVER;
    else
        state->due =
            unreachable ? 0 : state->started + MAX(self->feed->every, task->took * (REST + 1));
    g_clear_error(&view->errors[self->kind]);
    if (task->error)
        view->errors[self->kind] = g_steal_pointer(&task->error);
    else
        install(self);
}

static void free_load(Task *task)
{
    LoadTask *self = (LoadTask *)task;
    feeds_free_snapshot(self->feed, self->snapshot);
    filter_unref(self->scope);
    g_free(self);
}

static void start(Console *console, View *view, FeedKind kind)
{
    const Feed *feed = &view->ops->feeds[kind];
    FeedState *state = &console->feeds[kind];
    Snapshot *snapshot = g_malloc0(MAX(feed->size, sizeof(Snapshot)));
    *snapshot = (Snapshot){.config = console->options->config,
                           .filter = filter_ref(view->scoped),
                           .id = view->id,
                           .now = console_now(console),
                           .zone = g_time_zone_ref(console->config.zone)};
    LoadTask *self = g_new(LoadTask, 1);
    *self = (LoadTask){{.work = load, .done = take_load, .free = free_load},
                       view,
                       kind,
                       feed,
                       snapshot,
                       state->wanted,
                       filter_ref(console->scope)};
    state->wanted = false;
    if (feed->ask && !feed->ask(view, snapshot)) {
        state->due = feed->every == NONE ? NEVER : 0;
        free_load(&self->task);
        return;
    }
    state->task = &self->task;
    state->started = g_get_monotonic_time();
    runner_start(state->runner, state->task);
}

int64_t feeds_poll(Console *console, bool is_beat)
{
    View *view = stack_top(console);
    const int64_t now = g_get_monotonic_time();
    int64_t next = NEVER;
    for (FeedKind kind = 0; console->scope && kind < FEED_COUNT; kind++) {
        FeedState *state = &console->feeds[kind];
        if (state->task && state->wanted && now >= state->started + GRACE)
            g_clear_pointer(&state->task, runner_abandon);
        if (state->task && state->wanted)
            next = MIN(next, state->started + GRACE);
        const bool is_due = is_beat && !console->frozen && now >= state->due;
        if (view->ops->feeds[kind].load && !state->task && (state->wanted || is_due))
            start(console, view, kind);
    }
    return next;
}

int feeds_progress(const Console *console)
{
    const LoadTask *self = (LoadTask *)console->feeds[FEED_MAIN].task;
    return self ? g_atomic_int_get(&self->snapshot->progress) : 0;
}

void feeds_abandon(Console *console)
{
    for (FeedKind kind = 0; kind < FEED_COUNT; kind++)
        g_clear_pointer(&console->feeds[kind].task, runner_abandon);
}

void feeds_want_all(Console *console)
{
    for (FeedKind kind = 0; kind < FEED_COUNT; kind++)
        console->feeds[kind].wanted = true;
    console_touch(console, 0);
}

void view_reload(View *view, FeedKind feed)
{
    /* Any other view reloads when it comes to the top. */
    if (view != stack_top(view->console))
        return;
    view->console->feeds[feed].wanted = true;
    console_touch(view->console, GATHER);
}
