/* An entry's stored record, laid out for reading. Loading may call a registry or a decoder hook, so
 * the console does it off its main thread. */
#pragma once

#include "ward/core/payload/payload.h"
#include "ward/io/config/config.h"
#include "ward/report/sink.h"
#include "ward/store/entries/detail.h"

typedef struct {
    /* Why there is nothing to show (the login's role, retention); the rest is then NULL. */
    char *absent;

    PayloadView *key; /* these two as a replay would send them */
    PayloadView *value;
    Rows *headers; /* of Line: those of the latest dead letter */
    Rows *dialect; /* of Line: how to have a letter read that no dialect knew; often empty */
    Rows *trace;   /* of Line; frames are TONE_QUIET */
    Rows *diff;    /* of Line: the latest edit against the original; NULL if there is none */
} EntryContent;

typedef struct {
    const Config *config;
    PayloadFormat format;
    GCancellable *cancellable;
    bool revealed; /* only for a detail from detail_reveal() */
} ContentOptions;

EntryContent *entry_content_load(Hospital *hospital, const EntryDetail *detail,
                                 const ContentOptions *options, GError **error);
void entry_content_free(EntryContent *content);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EntryContent, entry_content_free)
