/* The console, as the app starts it. */
#pragma once

#include "ward/io/config/config.h"
#include "ward/store/hospital/hospital.h"

/* The app defines this; the console only hands it back. */
typedef struct ConsoleApp ConsoleApp;

/* Each callback may be NULL. */
typedef struct {
    const Config *config;
    const char *conninfo;
    ConsoleApp *app;

    /* A line of advice to show under the tabs, or NULL; the console frees it. Called about once a
     * second on another thread, with a refreshed hospital. */
    char *(*hint)(ConsoleApp *app, Hospital *hospital);

    /* Called about once a second while no worker is alive, if the login has the worker role and
     * the console is not read-only. On the main thread, so it must not wait. */
    void (*need_worker)(ConsoleApp *app);

    /* Whether a worker that ends with this console is running. On the main thread. */
    bool (*has_worker)(ConsoleApp *app);
} ConsoleOptions;

/* Runs the default main context until the person quits or SIGINT, SIGTERM or SIGHUP arrives.
 * Meanwhile standard error, if it is the terminal, goes to console.log in the state directory.
 * Fails without a terminal, on a bad theme or key binding, and when the hospital refuses the first
 * connection for a reason that waiting will not cure. */
bool console_run(const ConsoleOptions *options, GError **error);

/* Whether the config's theme, colour and keys would let a console start. Needs no terminal. */
bool console_check_config(const Config *config, GError **error);
