/* Picks the steps of a dlopen out of an image's system calls. */
#pragma once

#include "collector/record/load_stages.h"

enum {
	SEARCH_TRAILS = 8
};

/* A file that was opened, and the search for its base name that ended there. */
struct opened_file {
	uint64_t path_hash;
	uint64_t sought_ns, opened_ns, closed_ns;
	uint32_t tries, library_path_tries;
};

/* The loader speaks up only once it has the first library, so each thread's search is kept. */
struct search_trail {
	uint32_t thread;
	bool binds_now; /* as its latest dlopen asked */
	uint64_t name_hash;
	struct opened_file search, latest;
};

struct dlopen_watch {
	struct search_trail trails[SEARCH_TRAILS];
	struct load load;	    /* its thread is 0 unless one is under way */
	struct opened_file *opened; /* arrays, of that load */
	struct mapping_change *protections;
};

struct seen_call {
	enum {
		SEEN_FAILED_OPEN,
		SEEN_OPEN,
		SEEN_CLOSE,
		SEEN_PROTECTION,
	} kind;
	uint32_t thread;
	uint64_t start_ns, end_ns;
	const char *path;	/* of an open */
	uint32_t address, size; /* of a protection */
};

/* `library_path` is the program's LD_LIBRARY_PATH, or NULL. */
void dlopen_watch_see(struct dlopen_watch *watch, const struct seen_call *call,
		      const char *library_path);
/* The thread is about to call dlopen, which may load nothing. */
void dlopen_watch_expect(struct dlopen_watch *watch, uint32_t thread, bool binds_now);
/* The loader is adding modules for the thread. With 0, it has given up. */
void dlopen_watch_begin(struct dlopen_watch *watch, uint32_t thread, uint64_t time_ns);
/* The first constructor is about to run. */
void dlopen_watch_end(struct dlopen_watch *watch, uint64_t time_ns, struct stream_writer *stream);
void dlopen_watch_free(struct dlopen_watch *watch);
