#include "collector/record/loading_intake.h"

#include "collector/record/process.h"
#include "formats/base/paths.h"

#include <sys/mman.h>
#include <sys/param.h>

enum {
	/* Shorter constructors are only counted. A C++ library has thousands. */
	LONG_CONSTRUCTOR_NS = 20000,
	/* A static program is never heard of, and may map files without end. */
	MAX_MAPPING_CHANGES = 16384,
};

/* A module whose constructors are due or running. */
struct constructed {
	uint32_t key; /* its slot in the probe */
	char *path;   /* NULL unless the collector finds the same file there */
	uint64_t bias;
	uint64_t address;	      /* of the one that runs, or 0 */
	struct loading_stage running; /* that one */
	struct loading_stage brief;   /* the short ones just before it */
};

struct loading_intake {
	char *program, *library_path; /* or NULL */
	struct load start_up;
	bool has_started; /* the probe has told all of `start_up` */
	struct dlopen_watch dlopens;
	struct constructed *constructed; /* a map */
};

static struct loading_intake *intake_of(struct image *image)
{
	return image->loading = image->loading ?: memory_zeroed(1, sizeof(*image->loading));
}

static struct stream_writer *stream_of(const struct image_reader *reader)
{
	struct stream_writer *stream = writers_get(&reader->image->streams, &loading_events);

	native_write_old_blocks(reader->writer, &reader->image->trace, stream, 1);
	return stream;
}

static void replace(char **text, const char *with)
{
	free(*text);
	*text = memory_copy(with, strlen(with));
}

void loading_intake_see_program(const struct image_reader *reader, const char *path)
{
	if (reader->loading)
		replace(&intake_of(reader->image)->program, path);
}

void loading_intake_see_call(const struct image_reader *reader, const struct seen_call *call)
{
	struct loading_intake *intake = reader->loading ? intake_of(reader->image) : NULL;

	if (intake)
		dlopen_watch_see(&intake->dlopens, call, intake->library_path);
}

void loading_intake_see_mapping(struct image *image, const struct perf_item *item)
{
	const struct perf_mapping *mapping = item->mapping;

	/* Once the probe has spoken, the start-up is over. */
	if (mapping->inode && image->source == IMAGE_FROM_KERNEL &&
	    image->kernel.origin == KERNEL_SAW_EXEC &&
	    arrlen(image->kernel.mappings) < MAX_MAPPING_CHANGES)
		arrput(image->kernel.mappings,
		       ((struct mapping_change){ item->time_ns, mapping->start, mapping->size,
						 mapping->protection & PROT_WRITE }));
}

static void end_start_up(const struct image_reader *reader, struct loading_intake *intake)
{
	struct sought_module **modules = NULL;

	if (intake->has_started)
		return;
	intake->has_started = true;
	array_each(module, intake->start_up.modules)
		arrput(modules, &module->sought);
	if (modules)
		library_search_replay(modules, intake->library_path, reader->loading->subfolders);
	arrfree(modules);
}

static void expect_constructors(struct loading_intake *intake, const struct loaded_module *module,
				char *real_path)
{
	const struct constructed *earlier =
		hmgetp_null(intake->constructed, (uint32_t){ module->facts.slot });
	const struct loading_stage stage = { STAGE_CONSTRUCTORS, .library = module->library };

	if (earlier)
		free(earlier->path);
	hmputs(intake->constructed, ((struct constructed){ module->facts.slot, real_path,
							   module->facts.bias, 0, stage, stage }));
}

static bool take_library(const struct image_reader *reader, struct loading_intake *intake,
			 struct byte_reader *body)
{
	struct load *load = intake->has_started ? &intake->dlopens.load : &intake->start_up;
	struct loaded_module module = { 0 };
	const char *folder, *name;
	char *real_path;

	if (!bytes_take_copy(body, &module.facts, sizeof(module.facts)) ||
	    module.facts.slot > NO_CONSTRUCTOR_SLOT || !(folder = bytes_take_string(body)) ||
	    !(name = bytes_take_string(body)))
		return false;
	replace(&module.sought.name, name);
	module.sought.path = memory_format(
		"%s%s%s", folder, *folder ? "/" : "",
		module.facts.role == LIBRARY_IS_PROGRAM ? intake->program ?: "" : name);
	real_path = path_resolve(module.sought.path, module.facts.inode);
	module.library = native_intern_string(reader->writer, real_path ?: module.sought.path);
	if (module.facts.slot != NO_CONSTRUCTOR_SLOT)
		expect_constructors(intake, &module, real_path);
	else
		free(real_path);
	if (intake->has_started && !load->thread)
		sought_module_free(&module.sought);
	else
		arrput(load->modules, module);
	return true;
}

static bool take_search_fact(struct loading_intake *intake, struct byte_reader *body)
{
	struct sought_module *module =
		intake->start_up.modules ? &arrlast(intake->start_up.modules).sought : NULL;
	const char *text;
	uint32_t tag;

	if (!bytes_take_copy(body, &tag, sizeof(tag)) || !(text = bytes_take_string(body)) ||
	    intake->has_started || (tag != DT_NULL && !module))
		return false;
	if (tag == DT_NULL)
		replace(&intake->library_path, text);
	else if (tag == DT_NEEDED)
		arrput(module->needed, memory_copy(text, strlen(text)));
	else
		replace(tag == DT_RPATH ? &module->rpath : &module->runpath, text);
	return true;
}

static void put_brief(const struct image_reader *reader, struct constructed *module)
{
	if (module->brief.count)
		loading_put(stream_of(reader), &module->brief);
	module->brief.count = 0;
}

static void end_constructor(const struct image_reader *reader, struct constructed *module,
			    uint64_t time_ns)
{
	struct loading_stage *running = &module->running, *brief = &module->brief;
	struct backing *file;

	running->end_ns = MAX(time_ns, running->start_ns);
	running->count = 1;
	running->has_function = false;
	if (running->end_ns - running->start_ns < LONG_CONSTRUCTOR_NS) {
		*brief = brief->count++ ? *brief : *running;
		brief->end_ns = running->end_ns;
		return;
	}
	put_brief(reader, module);
	file = module->path ? area_catalog_module_at(reader->loading->areas, module->path) : NULL;
	if (file) {
		running->has_function = file->has_frames = true;
		running->function.address = module->address - module->bias;
		running->function.area =
			area_catalog_touch(reader->loading->areas, file, running->function.address);
	}
	loading_put(stream_of(reader), running);
}

static bool take_constructor(const struct image_reader *reader, struct loading_intake *intake,
			     struct byte_reader *body, uint64_t time_ns)
{
	struct event_constructor event;
	struct constructed *module;

	if (!bytes_take_copy(body, &event, sizeof(event)))
		return false;
	if (intake->dlopens.load.modules && intake->dlopens.load.thread == event.thread)
		dlopen_watch_end(&intake->dlopens, time_ns, stream_of(reader));
	/* A fork's child has the rest of those that its parent began. */
	if (!(module = hmgetp_null(intake->constructed, (uint32_t){ event.slot })))
		return true;
	if (module->address)
		end_constructor(reader, module, time_ns);
	module->address = event.address;
	module->running.start_ns = time_ns;
	module->running.thread = event.thread;
	if (!event.address)
		put_brief(reader, module);
	return true;
}

bool loading_intake_take(const struct image_reader *reader, const struct ring_event *event)
{
	struct byte_reader body = { .next = event->body, .remaining = event->value };
	struct loading_intake *intake = reader->loading ? intake_of(reader->image) : NULL;

	if (!intake)
		return false;
	switch (event->kind) {
	case EVENT_LIBRARY:
		return take_library(reader, intake, &body);
	case EVENT_SEARCH_FACT:
		return take_search_fact(intake, &body);
	case EVENT_CONSTRUCTOR:
		end_start_up(reader, intake);
		return take_constructor(reader, intake, &body, event->time_ns);
	case EVENT_DLOPEN:
		dlopen_watch_expect(&intake->dlopens, event->value & ~DLOPEN_BINDS_NOW,
				    event->value & DLOPEN_BINDS_NOW);
		return true;
	case EVENT_LOADING:
		end_start_up(reader, intake);
		dlopen_watch_begin(&intake->dlopens, event->value, event->time_ns);
		return true;
	default:
		return false;
	}
}

void loading_intake_finish(const struct image_reader *reader)
{
	const struct image *image = reader->image;
	struct loading_intake *intake = image->loading;

	if (!intake)
		return;
	for (size_t index = 0; index < hmlenu(intake->constructed); index++) {
		if (intake->constructed[index].address)
			end_constructor(reader, &intake->constructed[index], image->trace.end_ns);
		put_brief(reader, &intake->constructed[index]);
	}
	if (!intake->start_up.modules)
		return;
	end_start_up(reader, intake);
	intake->start_up.thread = (uint32_t)image->process->pid;
	intake->start_up.start_ns = image->trace.start_ns;
	intake->start_up.end_ns = image->start_ns;
	load_time_by_mappings(&intake->start_up, image->kernel.mappings);
	load_put_stages(&intake->start_up, stream_of(reader));
}

void loading_intake_free(struct loading_intake *intake)
{
	if (!intake)
		return;
	for (size_t index = 0; index < hmlenu(intake->constructed); index++)
		free(intake->constructed[index].path);
	hmfree(intake->constructed);
	dlopen_watch_free(&intake->dlopens);
	load_free(&intake->start_up);
	free(intake->program);
	free(intake->library_path);
	free(intake);
}
