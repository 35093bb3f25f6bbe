/* Telling an application's stack frames from its libraries', and naming them stably. */
#pragma once

#include "ward/core/span.h"

typedef struct {
    Span function;
    Span file; /* the base name, only in languages whose functions are not qualified */
} Frame;

/* True for a line, with its indent, such as "\tat a.B.c(B.java:1)" in Java, .NET or Node. */
bool frame_is_at_line(Span line);

/* Each sets *frame and returns true if the line is a frame of the application's own code. */
bool frame_read_at(Span line, Frame *frame);
bool frame_read_python(Span line, Frame *frame);
bool frame_read_go(Span call, Span location, Frame *frame);

/* The frame without what compilers and proxies generate, as valid UTF-8 of at most limit bytes;
 * NULL for an empty frame. Owned by the caller. */
char *frame_name(const Frame *frame, size_t limit);
