#pragma once

#include <glib.h>

void reference_add_man(GString *out);
void reference_add_markdown(GString *out);
void reference_add_bash(GString *out);
void reference_add_zsh(GString *out);
