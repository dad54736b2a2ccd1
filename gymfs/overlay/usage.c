#include "overlay/usage.h"

#include "git/ignore.h"
#include "git/index.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "overlay/overlay_internal.h"
#include "overlay/pin/pin.h"

#include <string.h>

struct ignore_rules {
    struct repository repository;
    struct ignore ignore;
};

struct named_file {
    struct node *node;
    char *path;
};

DEFINE_VEC(named_file_vec, struct named_file);

static struct ignore *project_rules(struct overlay *overlay)
{
    struct ignore_rules *rules = overlay->ignore_rules;

    if (rules)
        return &rules->ignore;
    rules = overlay->ignore_rules = xzalloc(sizeof *rules);
    repository_discover(overlay->session->project, &rules->repository);
    ignore_start(&rules->ignore, pin_read_first, overlay, &rules->repository);
    return &rules->ignore;
}

bool usage_path_is_ignored(struct overlay *overlay, const char *path, bool is_dir)
{
    AUTO_FREE char *names = xasprintf("/%s%s", path, is_dir ? "/" : "");

    if (overlay->is_git_dir || strstr(names, "/.git/"))
        return true;
    return *path && ignore_match(project_rules(overlay), path, is_dir) > 0 &&
           !index_table_has(overlay_index(overlay), path);
}

static void set_class(struct overlay *overlay, struct node *node, enum usage_class class)
{
    overlay->class_bytes[node->usage_class] -= node->charged_bytes;
    node->usage_class = class;
    overlay->class_bytes[class] += node->charged_bytes;
}

void usage_charge(struct overlay *overlay, struct node *node, int64_t bytes)
{
    node->charged_bytes += (uint64_t)bytes;
    overlay->class_bytes[node->usage_class] += (uint64_t)bytes;
    overlay->usage.bytes += (uint64_t)bytes;
}

static bool is_ignored(struct overlay *overlay, const struct node *node)
{
    if (!node->names) {
        AUTO_FREE char *path = node_path(node, "");
        return usage_path_is_ignored(overlay, node->last_path ?: path, S_ISDIR(node->type));
    }
    for (const struct dentry *name = node->names; name; name = name->next_name) {
        AUTO_FREE char *path = node_path(name->dir, name->name);
        if (!usage_path_is_ignored(overlay, path, S_ISDIR(node->type)))
            return false;
    }
    return true;
}

/* Only a written file's judgement is kept up to date. */
enum usage_class usage_class_of(struct overlay *overlay, struct node *node)
{
    if (node->usage_class == USAGE_UNJUDGED || !node_is_written(node))
        set_class(overlay, node, is_ignored(overlay, node) ? USAGE_IGNORED : USAGE_REVIEWED);
    return node->usage_class;
}

static void list_nodes(const struct overlay *overlay, struct node_vec *nodes)
{
    id_map_list(&overlay->nodes, &nodes->raw);
    id_map_list(&overlay->open_unlinked, &nodes->raw);
}

uint64_t usage_bytes_of(struct overlay *overlay, enum usage_class class)
{
    AUTO_VEC struct node_vec nodes = {0};
    AUTO_OWNED struct named_file_vec files = {0};

    if (overlay->class_bytes[USAGE_UNJUDGED] > 0)
        list_nodes(overlay, &nodes);
    VEC_EACH (struct node *, node, &nodes) {
        if (node->usage_class == USAGE_UNJUDGED && node->charged_bytes > 0)
            vec_push(&files, NEW(struct named_file, node, node_path(node, "")));
    }
    /* In this order, each .gitignore is read once. */
    vec_sort_by(&files, path);
    VEC_EACH (struct named_file *, file, &files) {
        usage_class_of(overlay, file->node);
        free(file->path);
    }
    return overlay->class_bytes[class];
}

static void add_if_written(struct named_file_vec *files, const struct dentry *dentry,
                           const char *old_top, const char *new_top)
{
    if (!node_is_written(dentry->node))
        return;
    AUTO_FREE char *path = node_path(dentry->dir, dentry->name);
    vec_push(files, NEW(struct named_file, dentry->node,
                        xasprintf("%s%s", new_top, path + strlen(old_top))));
}

uint64_t usage_bytes_exposed(struct overlay *overlay, struct node *node, const char *new_path,
                             void (*visit)(void *context, struct node *file, const char *path),
                             void *context)
{
    AUTO_FREE char *old_path = node_path(node, "");
    AUTO_VEC struct dentry_vec beneath = {0};
    AUTO_OWNED struct named_file_vec files = {0};
    uint64_t bytes = 0;

    if (S_ISDIR(node->type) && usage_path_is_ignored(overlay, new_path, true))
        return 0;
    if (node_is_written(node))
        vec_push(&files, NEW(struct named_file, node, xstrdup(new_path)));
    dentry_collect(node, &beneath);
    VEC_EACH (const struct dentry *, dentry, &beneath)
        add_if_written(&files, dentry, old_path, new_path);
    usage_bytes_of(overlay, USAGE_IGNORED);
    vec_sort_by(&files, path);
    VEC_EACH (struct named_file *, file, &files) {
        if (file->node->usage_class == USAGE_IGNORED &&
            !usage_path_is_ignored(overlay, file->path, false)) {
            bytes += file->node->charged_bytes;
            visit(context, file->node, file->path);
        }
        free(file->path);
    }
    return bytes;
}

void usage_note_names(struct overlay *overlay, struct node *node)
{
    AUTO_VEC struct dentry_vec beneath = {0};

    set_class(overlay, node, USAGE_UNJUDGED);
    if (overlay->ignore_rules || overlay->class_bytes[USAGE_IGNORED] > 0)
        dentry_collect(node, &beneath);
    VEC_EACH (const struct dentry *, dentry, &beneath)
        set_class(overlay, dentry->node, USAGE_UNJUDGED);
}

void usage_forget_rules(struct overlay *overlay)
{
    AUTO_FREE struct ignore_rules *rules = TAKE_PTR(overlay->ignore_rules);
    AUTO_VEC struct node_vec nodes = {0};

    if (!rules)
        return;
    ignore_clear(&rules->ignore);
    repository_clear(&rules->repository);
    list_nodes(overlay, &nodes);
    VEC_EACH (struct node *, node, &nodes)
        set_class(overlay, node, USAGE_UNJUDGED);
}
