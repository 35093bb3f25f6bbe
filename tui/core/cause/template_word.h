/* Judging one word of a message: is it the message's own, or data? */
#pragma once

#include "ward/core/span.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A word and its surroundings. */
typedef struct {
    Span word;
    Span previous; /* the word before, whatever punctuation lies between; empty at the start */
    Span after;    /* the rest of the line */
} WordInContext;

/* The placeholder that stands for the word, or NULL if it is kept. Static. */
const char *word_placeholder(Span word);

/* True for an HTTP status, an SQLSTATE or another code that tells one failure from another. */
bool word_is_code(const WordInContext *context, const char *exception);

/* True if the word, ignoring ASCII case, is in the NULL-terminated list of lower-case words. */
bool word_is_one_of(Span word, const char *const *words);

bool word_has_digit(Span word);
