#include "overlay/overlay.h"

#include "git/index_table.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/id_map.h"
#include "lib/log.h"
#include "overlay/backups.h"
#include "overlay/git_dir.h"
#include "overlay/journal/load.h"
#include "overlay/merge_base.h"
#include "overlay/read_log.h"
#include "overlay/secrets/secrets.h"

#include <fcntl.h>

enum {
    CACHED_SOURCE_FDS = 128,
    CACHED_NODE_FDS = 256,
};

static struct layer *new_layer(struct session *session)
{
    struct layer *layer = xzalloc(sizeof *layer);

    *layer = (struct layer){
        .session = session,
        .uid = geteuid(),
        .gid = getegid(),
        .project_fd = -1,
        .upper_fd = -1,
        .work_fd = -1,
        .bases_fd = -1,
        .journal.fd = -1,
        .project = source_new_root(),
        .root = node_new(S_IFDIR),
        .secrets = secrets_new(session),
    };
    fd_cache_init(&layer->source_fds, CACHED_SOURCE_FDS);
    fd_cache_init(&layer->node_fds, CACHED_NODE_FDS);
    source_register(layer, layer->project, ROOT_ID);
    node_register(layer, layer->root, ROOT_ID);
    node_set_origin(layer, layer->root, layer->project);
    node_set_in_upper(layer, layer->root, true);
    patterns_add_all(&layer->large, &session->patterns[PATTERNS_LARGE]);
    return layer;
}

static int open_project(struct layer *layer)
{
    const struct session *session = layer->session;
    struct stat st;

    layer->project_fd = open(session->project, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (layer->project_fd >= 0 && fstat(layer->project_fd, &st) == 0) {
        layer->project_dev = st.st_dev;
        layer->is_git_dir = project_is_git_dir(layer->project_fd);
        return 0;
    }
    return fail_errno(negative_errno(),
                      "session %s needs its project back at %s (the files that it wrote are in "
                      "%s/upper)",
                      session->name, session->project, session->dir);
}

static int open_part(const struct session *session, const char *name, int *fd)
{
    *fd = open_beneath(session->dir_fd, name, O_RDONLY | O_DIRECTORY, 0);
    if (*fd == -ENOENT) {
        AUTO_FREE char *cause = xasprintf("its directory %s/ is missing", name);
        return session_damaged(session, cause);
    }
    return *fd < 0 ? fail_errno(*fd, "cannot open %s/%s", session->dir, name) : 0;
}

static int load(struct layer *layer)
{
    const struct session *session = layer->session;
    int r = open_project(layer);

    if (r == 0)
        r = open_part(session, "upper", &layer->upper_fd);
    if (r == 0)
        r = open_part(session, "work", &layer->work_fd);
    if (r == 0)
        r = open_part(session, "bases", &layer->bases_fd);
    if (r == 0)
        r = layer_replay(layer);
    if (r < 0)
        return r;
    r = layer_scan(layer);
    return r < 0 ? fail_errno(r, "cannot read %s/upper", session->dir) : 0;
}

static int begin_writing(struct layer *layer)
{
    int r = journal_begin_writing(layer->session, &layer->journal);

    if (r == 0)
        r = empty_dir(layer->work_fd);
    if (r == 0)
        r = reads_begin(layer);
    if (r < 0)
        return fail_errno(r, "cannot write to the session in %s", layer->session->dir);
    VEC_EACH (const char *, repair, &layer->repairs)
        log_warning("session %s: %s", layer->session->name, repair);
    merge_bases_tidy(layer);
    backups_tidy(layer);
    layer_compact_at_rest(layer);
    return 0;
}

int layer_open(struct session *session, enum layer_access access, struct layer **layer)
{
    AUTO_LAYER struct layer *opened = new_layer(session);

    opened->writable = access == LAYER_WRITE;
    int r = load(opened);
    if (r == 0 && opened->writable)
        r = begin_writing(opened);
    if (r == 0)
        *layer = TAKE_PTR(opened);
    return r;
}

const struct index_table *layer_index(struct layer *layer)
{
    if (!layer->index)
        layer->index = index_table_load(layer->session->project);
    return layer->index;
}

static void free_nodes(struct layer *layer)
{
    AUTO_VEC struct vec nodes = {0};

    registry_list(&layer->nodes, &nodes);
    registry_list(&layer->orphans, &nodes);
    VEC_EACH (struct node *, node, &nodes) {
        while (node->names)
            entry_remove(layer, node->names);
    }
    VEC_EACH (struct node *, node, &nodes)
        node_free(layer, node);
}

static void free_sources(struct layer *layer)
{
    AUTO_VEC struct vec sources = {0};

    source_collect(layer->project, &sources);
    for (struct source *source; (source = vec_pop(&sources));) {
        if (source->node) {
            source->node->origin = NULL;
            node_free(layer, source->node);
        }
        registry_remove(&layer->sources, source->id, source);
        source_free(layer, source);
    }
}

void layer_close(struct layer **layer)
{
    struct layer *closed = TAKE_PTR(*layer);

    if (!closed)
        return;
    closed->observer = NULL;
    backups_finish(closed);
    if (closed->compact_at > 0) /* it was opened for writing, and with success */
        layer_compact_at_rest(closed);
    journal_close(&closed->journal);
    reads_close(closed);
    index_table_free(closed->index);
    free_nodes(closed);
    free_sources(closed);
    close_fd(&closed->project_fd);
    close_fd(&closed->upper_fd);
    close_fd(&closed->work_fd);
    close_fd(&closed->bases_fd);
    patterns_clear(&closed->large);
    secrets_free(closed->secrets);
    vec_free_items(&closed->repairs);
    free(closed);
}
