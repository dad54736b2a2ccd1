/*
 * The answers to a raiser's requests (view_events.h). A lookup of the event's names finds what was
 * there before the event, and the call itself succeeds and changes nothing. The kernel may cache
 * none of this, so nobody else sees it.
 *
 * Each function returns true if it has answered, and false for a request that is to be served as
 * usual. No request of a raiser to change something is ever served as usual.
 */
#pragma once

#include "daemon/daemon.h"

bool raiser_reply_lookup(fuse_req_t req, struct view_name at);
/* For getattr and setattr. */
bool raiser_reply_attr(fuse_req_t req, struct node *node);
bool raiser_reply_creation(fuse_req_t req, struct view_name at);
/* For a removal, `to` has no directory. */
bool raiser_reply_departure(fuse_req_t req, struct view_name from, struct view_name to);
