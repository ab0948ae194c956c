/*
 * CPython's imports. Each goes through importlib's _find_and_load, which `-X importtime` times too.
 * An audit hook learns of the first, and puts a C function around that one. So the program has no
 * other environment, path, module or stack frame, and -I, -S and -E make no difference.
 */
#include "probe/core/recorder.h"
#include "probe/core/symbols.h"
#include "probe/preload/imports.h"

#include <stdatomic.h>
#include <string.h>

/* As in Python.h, where these have been the same since 3.8. */
typedef struct python_object PyObject;

struct python_method {
	const char *name;
	PyObject *(*call)(PyObject *self, PyObject *arguments, PyObject *keywords);
	int flags;
	const char *help;
};

struct python_allocator {
	void *context;
	void *(*allocate)(void *context, size_t size);
	void *allocate_zeroed, *resize;
	void (*release)(void *context, void *memory);
};

enum {
	TAKES_ARGUMENTS_AND_KEYWORDS = 3,
	RAW_ALLOCATOR = 0,
};

/* clang-format off */
#define PYTHON_API(F) \
	F(int, PySys_AddAuditHook, (int (*)(const char *, PyObject *, void *), void *)) \
	F(int, Py_IsInitialized, (void)) \
	F(void, PyMem_GetAllocator, (int, struct python_allocator *)) \
	F(void, PyMem_SetAllocator, (int, struct python_allocator *)) \
	F(PyObject *, PySys_GetObject, (const char *)) \
	F(PyObject *, PyDict_GetItem, (PyObject *, PyObject *)) \
	F(PyObject *, PyDict_GetItemString, (PyObject *, const char *)) \
	F(PyObject *, PyTuple_GetItem, (PyObject *, long)) \
	F(const char *, PyUnicode_AsUTF8, (PyObject *)) \
	F(PyObject *, PyObject_GetAttrString, (PyObject *, const char *)) \
	F(int, PyObject_SetAttrString, (PyObject *, const char *, PyObject *)) \
	F(PyObject *, PyObject_Call, (PyObject *, PyObject *, PyObject *)) \
	F(PyObject *, PyCFunction_NewEx, (struct python_method *, PyObject *, PyObject *)) \
	F(void, PyErr_Clear, (void)) \
	F(void, Py_DecRef, (PyObject *))
/* clang-format on */

static struct {
	PYTHON_API(API_MEMBER)
} api;

/* NULL for a module that is loaded already, which importlib.import_module asks for too. */
static const char *name_if_new(PyObject *arguments)
{
	PyObject *modules = api.PySys_GetObject("modules");
	PyObject *name = api.PyTuple_GetItem(arguments, 0);
	const char *text = name ? api.PyUnicode_AsUTF8(name) : NULL;

	if (!text)
		api.PyErr_Clear();
	return text && modules && !api.PyDict_GetItem(modules, name) ? text : NULL;
}

/* Functions since 3.9, and NULL before. */
static int (*enter_recursive_call)(const char *where);
static void (*leave_recursive_call)(void);

/* Python has counted the call of our function towards its recursion limit, so this gives it back.
 */
static PyObject *call_at_plain_depth(PyObject *original, PyObject *arguments, PyObject *keywords)
{
	PyObject *module;

	if (!enter_recursive_call || !leave_recursive_call)
		return api.PyObject_Call(original, arguments, keywords);
	leave_recursive_call();
	module = api.PyObject_Call(original, arguments, keywords);
	enter_recursive_call("");
	return module;
}

static PyObject *find_and_load(PyObject *original, PyObject *arguments, PyObject *keywords)
{
	const char *name = name_if_new(arguments);
	const uint32_t token = name && recorder_is_ready() ? import_begin(name, recorder_now()) : 0;
	PyObject *module = call_at_plain_depth(original, arguments, keywords);

	if (token)
		import_end(token, !module);
	return module;
}

static void wrap_find_and_load(void)
{
	static struct python_method method = { "_find_and_load", find_and_load,
					       TAKES_ARGUMENTS_AND_KEYWORDS, NULL };
	PyObject *modules = api.PySys_GetObject("modules");
	PyObject *importlib =
		modules ? api.PyDict_GetItemString(modules, "_frozen_importlib") : NULL;
	PyObject *original = importlib ? api.PyObject_GetAttrString(importlib, method.name) : NULL;
	PyObject *wrapper = original ? api.PyCFunction_NewEx(&method, original, NULL) : NULL;

	if (!wrapper || api.PyObject_SetAttrString(importlib, method.name, wrapper)) {
		api.PyErr_Clear();
		recorder_note(NOTE_PYTHON_IMPORTS_UNSEEN, 1);
	}
	api.Py_DecRef(wrapper);
	api.Py_DecRef(original);
}

/*
 * Python allocates the hook's entry now, and frees it at its end. By then `-X dev` or PYTHONMALLOC
 * may have changed the allocator, and the new one would abort. So that one free is left out.
 */
static struct python_allocator allocator;
static void *hook_entry;

static void *allocate_hook_entry(void *context, size_t size)
{
	return hook_entry = allocator.allocate(context, size);
}

static void release_unless_hook_entry(void *context, void *memory)
{
	if (memory == hook_entry)
		api.PyMem_SetAllocator(RAW_ALLOCATOR, &allocator);
	else
		allocator.release(context, memory);
}

static void spare_hook_entry(void)
{
	struct python_allocator sparing;

	api.PyMem_GetAllocator(RAW_ALLOCATOR, &sparing);
	if (sparing.release == allocator.release || sparing.release == release_unless_hook_entry)
		return;
	allocator = sparing;
	sparing.release = release_unless_hook_entry;
	api.PyMem_SetAllocator(RAW_ALLOCATOR, &sparing);
}

static int audit(const char *event, PyObject *arguments, void *context)
{
	static bool has_wrapped;

	(void)arguments, (void)context;
	if (!has_wrapped && !strcmp(event, "import")) {
		has_wrapped = true;
		wrap_find_and_load();
	} else if (!strcmp(event, "cpython._PySys_ClearAuditHooks")) {
		spare_hook_entry();
	}
	return 0;
}

static _Atomic bool is_accounted_for; /* the program's Python is followed, or has its note */

static void note_unseen(void)
{
	if (!atomic_exchange(&is_accounted_for, true))
		recorder_note(NOTE_PYTHON_IMPORTS_UNSEEN, 1);
}

void python_note_if_loading(const char *path)
{
	if (path && !strncmp(base_name(path), "libpython", strlen("libpython")) &&
	    recorder_wants(POOL_RECORD_IMPORTS))
		note_unseen();
}

void python_note_if_missed(void)
{
	if (recorder_wants(POOL_RECORD_IMPORTS) && symbol_find_first("Py_Initialize"))
		note_unseen();
}

void python_follow_imports(void)
{
	struct python_allocator watching;

	if (!symbol_find_first("Py_Initialize"))
		return;
	if (!(PYTHON_API(API_FIND) true) || api.Py_IsInitialized()) {
		note_unseen();
		return;
	}
	is_accounted_for = true;
	enter_recursive_call = symbol_find_first("Py_EnterRecursiveCall");
	leave_recursive_call = symbol_find_first("Py_LeaveRecursiveCall");
	api.PyMem_GetAllocator(RAW_ALLOCATOR, &allocator);
	watching = allocator;
	watching.allocate = allocate_hook_entry;
	api.PyMem_SetAllocator(RAW_ALLOCATOR, &watching);
	api.PySys_AddAuditHook(audit, NULL);
	api.PyMem_SetAllocator(RAW_ALLOCATOR, &allocator);
}
