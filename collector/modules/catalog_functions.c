/* Turns the numbers and addresses by which probes know functions into those of the trace. */
#include "collector/modules/catalog_state.h"
#include "formats/base/search.h"

#include <errno.h>

static struct module *owner_of_function(const struct module_catalog *catalog, uint32_t number)
{
	const size_t passed = partition_point(module, catalog->armed, arrlenu(catalog->armed),
					      (*module)->first_function <= number);

	return catalog->armed[passed - 1];
}

static uint32_t write_function(struct module_catalog *catalog, const struct module *module,
			       const struct prepared_function *entry)
{
	const char *name = prepared_name(&module->prepared, entry);
	const struct trace_function record = {
		.module = module->load.module,
		.name = name ? native_write_text(catalog->writer, name, strlen(name)) : NO_TEXT,
		.address = entry->address,
		.size = entry->size,
	};

	return native_write_function(catalog->writer, &record);
}

static uint32_t traced_number(struct module_catalog *catalog, struct module *module, size_t index)
{
	uint32_t *number;

	/* With two numbers, a library that is opened again would make its first calls twice. */
	while (module->earlier && module->earlier->has_functions &&
	       module->earlier->prepared.summary.checksum == module->prepared.summary.checksum)
		module = module->earlier;
	number = sparse_numbers_at(&module->traced_as, index);
	if (!*number)
		*number = 1 + write_function(catalog, module, &module->prepared.functions[index]);
	return *number - 1;
}

bool module_catalog_function(struct module_catalog *catalog, uint32_t number, uint32_t *function)
{
	struct module *module;

	if (number >= catalog->function_count)
		return false;
	module = owner_of_function(catalog, number);
	*function = traced_number(catalog, module, number - module->first_function);
	return true;
}

bool module_catalog_label(struct module_catalog *catalog, uint32_t number,
			  struct event_label *label)
{
	const struct prepared_function *entry;
	const struct module *module;

	if (number >= catalog->function_count)
		return false;
	module = owner_of_function(catalog, number);
	entry = &module->prepared.functions[number - module->first_function];
	label->name =
		native_intern_string(catalog->writer, prepared_name(&module->prepared, entry));
	label->module = native_intern_string(catalog->writer, module->path);
	label->address = entry->address;
	return true;
}

int module_catalog_function_at(struct module_catalog *catalog, uint32_t number, uint64_t address,
			       uint32_t *function)
{
	struct module *module =
		number < arrlenu(catalog->modules) ? catalog->modules[number] : NULL;
	int64_t index;

	if (!module || !module->has_functions || module->is_armed)
		return -EINVAL;
	index = prepared_find(&module->prepared, address);
	if (index >= 0 && !module->prepared.functions[index].name)
		return -ENOENT;
	if (index < 0 && hmgeti(module->unnamed, address) < 0)
		hmput(module->unnamed, address,
		      write_function(catalog, module,
				     &(struct prepared_function){ .address = address }));
	*function = index < 0 ? hmget(module->unnamed, address)
			      : traced_number(catalog, module, (size_t)index);
	return 0;
}
