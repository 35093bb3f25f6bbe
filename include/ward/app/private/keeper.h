/* The process that runs a Server's PostgreSQL. It stands apart from those who use the server, so
 * that it can stop it however the last of them ends. They meet only in a lock file, whose locks the
 * kernel releases when a process dies. */
#pragma once

#include "ward/app/private/server.h"

/* Started as: ward KEEPER_ARGUMENT DIRECTORY LOGIN [throwaway] */
#define KEEPER_ARGUMENT "--keep-database"

/* In the directory. */
#define KEEPER_LOCK_FILE "lock"
#define KEEPER_LOG_FILE "postgres.log"
#define KEEPER_HOME "postgres" /* belongs to the account that the server runs as */
#define KEEPER_DATA KEEPER_HOME "/data"

/* Bytes of the lock file. */
typedef enum {
    LOCK_USERS,  /* shared by the users; the keeper has it alone while it stops the server */
    LOCK_KEEPER, /* the keeper's, for all its life */
} LockByte;

/* type is F_RDLCK, F_WRLCK or F_UNLCK. Does not wait. */
bool keeper_lock(int fd, LockByte byte, short type);

/* The type of lock that another holds there; F_UNLCK for none. */
short keeper_lock_holder(int fd, LockByte byte);

/* The directory of initdb and postgres, for the data's version if there is data. Owned. */
char *keeper_find_programs(const char *directory, GError **error);

/* words are the arguments after KEEPER_ARGUMENT. */
bool keeper_run(const char *const *words, GError **error);
