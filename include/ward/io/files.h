#pragma once

/* Removes a directory and all in it, as far as it can. Follows no link. */
void files_remove_tree(const char *path);
