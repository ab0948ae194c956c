/*
 * Runs a user's link command so that its output is ordered.
 *
 *   0. If the words leave a doubt that it is a link, run it as given and look at what it wrote.
 *   1. Link with a link map. That shows which linker runs, and the program's input sections.
 *   2. Order that program from the traces.
 *   3. Link with the order, and verify the result.
 *   4. If the command strips or prints its map, which 1 and 3 leave out, link once more.
 *
 * If a step fails, the output becomes what the command alone would have left. The pipeline prints
 * nothing of its own. It holds back what the command prints, and passes that on for the run whose
 * output stays, and for one that fails because of the order.
 */
#pragma once

#include "collector/analysis/module_choice.h"
#include "collector/link/link_line.h"
#include "collector/link/verification.h"

struct link_request {
	char *const *words;	    /* the command; it ends with NULL */
	const char *module_pattern; /* NULL for the module that is most like the output */
	struct deployment deployment;
	/* Called at most once, and only for a command that could be ordered. */
	int (*read_traces)(void *context, struct trace_set *set, struct error *error);
	void *context;
};

enum link_ending {
	LINK_ORDERED,	 /* wholly or partly; see `verification` */
	LINK_NOT_A_LINK, /* a compile step, say, which has run once */

	/* There is no output to rely on. */
	LINK_NOT_LAUNCHED,   /* see `launch_result` and `error` */
	LINK_COMMAND_FAILED, /* or was stopped; see `status` */

	/* From here on, the command has succeeded without an order. */
	LINK_OWN_FAILURE, /* see `error` */

	/* By its words: */
	LINK_TAKEN_FOR_COMPILE, /* yet it wrote a program */
	LINK_NO_PROGRAM_SEEN,	/* an unknown command, which may have linked one elsewhere */
	LINK_GO,		/* or by the traces */
	LINK_PARTIAL,
	LINK_RUNS_ONLY_ONCE,
	LINK_HAS_OWN_ORDER,

	/* By the first link: */
	LINK_MAP_REJECTED,
	LINK_MAP_NOT_WRITTEN,
	LINK_MAP_WITHOUT_CODE,
	LINK_MOLD,
	LINK_BFD_WITH_SCRIPT,
	LINK_BFD_WITH_TEXT_ADDRESS,

	/* By its output: */
	LINK_OUTPUT_MISSING,
	LINK_OUTPUT_UNREADABLE, /* see `error` */
	LINK_OUTPUT_WITHOUT_SYMBOLS,
	LINK_OUTPUT_NOT_THE_LINKERS,
	LINK_OUTPUT_WITHOUT_CALLED_FUNCTIONS,

	/* By the link with the order: */
	LINK_ORDER_REJECTED, /* the linker's complaint has gone to standard error */
	LINK_NOT_VERIFIED,   /* see `verification` */
};

struct link_result {
	enum link_ending ending;
	int status;	   /* as from wait; 0 unless the command failed */
	int launch_result; /* as from launcher_start */
	struct error error;

	/* As far as the steps got. */
	struct link_line line;
	struct trace_set set;
	struct covered_module *poorly_covered; /* an array, of the modules whose traces are used */
	struct link_map map;
	struct matched_program plain; /* the output of the first link */
	struct order order;
	struct verification verification;
};

/*
 * From this call on, signals that would end onset are blocked. One that stops the pipeline shows in
 * `status`. Free the result whatever its ending.
 */
void link_pipeline_run(const struct link_request *request, struct link_result *result);
void link_result_free(struct link_result *result);
