/* The PEM files of a TLS client. */
#pragma once

/* Interned paths, so a copy needs no owner. Each may be NULL. */
typedef struct {
    const char *ca_file;   /* trusted in place of the system's authorities */
    const char *cert_file; /* the client's certificate */
    const char *key_file;  /* its key, unless cert_file holds that too */
} TlsFiles;
