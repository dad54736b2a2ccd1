/*
 * Reading the view. -ESTALE means that the host has removed or replaced a node's file since it was
 * looked up.
 */
#pragma once

#include "overlay/node.h"

/* The caller gets a reference to the node. */
int view_lookup(struct overlay *overlay, struct node *dir, const char *name, struct node **node,
                struct stat *st);
int view_walk(struct overlay *overlay, const char *path, struct node **node, struct stat *st);
/* Appends the names in no order. One may turn out not to exist when it is looked up. */
int view_list(struct overlay *overlay, struct node *dir, struct strvec *names);
/* 0 if it is, else -ENOTEMPTY or another error. */
int view_require_empty(struct overlay *overlay, struct node *dir);
/* A regular file's contents, wherever they are. The descriptor stays the overlay's. */
int view_file_fd(struct overlay *overlay, struct node *node);
/* The status of a node's file in the project. One that is not open yet is opened, which tells it
 * too. */
int view_stat_for_reading(struct overlay *overlay, struct node *node, struct stat *st);
int view_read_link(struct overlay *overlay, struct node *node, char **target);
/* Whether the path is free of the limit on a file's size. */
bool view_is_size_exempt(const struct overlay *overlay, const struct node *dir, const char *name);
