/* Stack traces of Java, Python, Go, .NET, Node, Ruby and PHP. Any bytes are accepted, in linear
 * time. */
#pragma once

#include "ward/core/cause/trace_frame.h"

/* Spans into the trace; empty where it does not say. */
typedef struct {
    Span exception; /* the outermost */
    Span root_exception;
    Span root_message;
    Frame frame; /* the application frame nearest to where the root exception was thrown */
} TraceSummary;

TraceSummary trace_parse(Span trace);

/* Adds Ruby's and PHP's root and frame, passes over what Python code handled, and takes no frame or
 * border for a message. False if that changes nothing. */
bool trace_amend(Span trace, TraceSummary *summary);

/* The trace without its last line if its writer cut that short, and otherwise all of it. */
Span trace_whole_lines(Span trace);

/* A line without the "  | " that a Python exception group draws down its left side. */
Span trace_without_gutter(Span line);

/* Splits "a.b.SomeError: message". False, with both untouched, if text does not start so. */
bool trace_read_exception(Span text, Span *exception, Span *message);

/* Separates the frames, which failures of one bug share, from the message lines, which vary.
 * Neither is text, and either may be empty. Both are owned by the caller. */
void trace_split(GBytes *trace, GBytes **frames, GBytes **messages);

/* The bytes that were split; NULL if the two do not belong together. Owned by the caller. */
GBytes *trace_join(GBytes *frames, GBytes *messages);
