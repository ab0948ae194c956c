#include "collector/record/load_stages.h"

#include <sys/param.h>

enum {
	/* So few take some microseconds, which may as well count for the next module. */
	FEW_RELOCATIONS = 200
};

/* Its dynamic section is mapped with the whole file, again as data, and is at last protected. */
void load_time_by_mappings(struct load *load, const struct mapping_change *changes)
{
	array_each(module, load->modules) {
		array_each(change, changes) {
			if (module->facts.dynamic - change->start >= change->size ||
			    change->time_ns > load->end_ns)
				continue;
			module->found_ns = module->found_ns ?: change->time_ns;
			if (change->is_writable && !module->mapped_ns)
				module->mapped_ns = change->time_ns;
			else if (!change->is_writable && module->mapped_ns)
				module->relocated_ns = change->time_ns;
		}
	}
}

void load_time_by_protection(struct load *load, const struct mapping_change *call)
{
	array_each(module, load->modules)
		if ((uint32_t)(module->facts.dynamic - call->start) < call->size &&
		    module->mapped_ns && call->time_ns > module->mapped_ns)
			module->relocated_ns = call->time_ns;
}

static void put(struct stream_writer *stream, struct loading_stage stage, enum stage_work work,
		const struct loaded_module *module)
{
	if (module->facts.role == LIBRARY_IS_PROBE)
		return;
	stage.work = work;
	stage.library = module->library;
	stage.count = work == STAGE_SEARCH	 ? module->sought.tries
		      : work == STAGE_RELOCATION ? module->facts.relocations
						 : 0;
	stage.subcount = MIN(stage.count, work == STAGE_SEARCH ? module->sought.library_path_tries
							       : module->facts.lookups);
	loading_put(stream, &stage);
}

/* The kernel maps the other two. */
static bool is_sought(const struct loaded_module *module)
{
	return module->facts.role != LIBRARY_IS_PROGRAM && module->facts.role != LIBRARY_IS_LOADER;
}

static bool knows_mappings(const struct load *load)
{
	array_each(module, load->modules)
		if (is_sought(module) && !module->mapped_ns)
			return false;
	return true;
}

static bool knows_relocations(const struct load *load)
{
	array_each(module, load->modules)
		if (!module->relocated_ns && module->facts.relocations > FEW_RELOCATIONS &&
		    module->facts.role != LIBRARY_IS_PROBE)
			return false;
	return true;
}

/* Makes it the stage that comes next, and lasts until then. */
static struct loading_stage advance(struct loading_stage *stage, uint64_t end_ns)
{
	if (!stage->is_shared) {
		stage->start_ns = stage->end_ns;
		stage->end_ns = MAX(end_ns, stage->start_ns);
	}
	return *stage;
}

static void share_the_rest(struct loading_stage *stage, const struct load *load)
{
	advance(stage, load->end_ns);
	stage->is_shared = true;
}

static int first_relocated_first(const void *left, const void *right)
{
	return COMPARE(((const struct loaded_module *)left)->relocated_ns,
		       ((const struct loaded_module *)right)->relocated_ns);
}

void load_put_stages(struct load *load, struct stream_writer *stream)
{
	struct loading_stage stage = { .thread = load->thread, .end_ns = load->start_ns };

	array_each(module, load->modules)
		if (!is_sought(module))
			stage.end_ns = MAX(stage.end_ns, module->mapped_ns);
	if (!knows_mappings(load))
		share_the_rest(&stage, load);
	array_each(module, load->modules) {
		if (!is_sought(module))
			continue;
		put(stream, advance(&stage, module->found_ns), STAGE_SEARCH, module);
		put(stream, advance(&stage, module->mapped_ns), STAGE_MAPPING, module);
	}
	if (!knows_relocations(load))
		share_the_rest(&stage, load);
	array_sort(load->modules, first_relocated_first);
	array_each(module, load->modules)
		put(stream, advance(&stage, module->relocated_ns), STAGE_RELOCATION, module);
}

void load_free(struct load *load)
{
	array_each(module, load->modules)
		sought_module_free(&module->sought);
	arrfree(load->modules);
	*load = (struct load){ 0 };
}
