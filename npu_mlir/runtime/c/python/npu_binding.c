/* A run as a built-in function of Python, for tiny models, beside which ctypes and numpy's copies
 * would take a third of the time. It needs no headers of either: binding.py hands it the functions
 * of Python's stable ABI, and it reads the fields that numpy's ABI fixes. */
#include "npu_runtime.h"

#include <string.h>

typedef struct object object;

typedef struct {
    void *(*PyLong_AsVoidPtr)(object *);
    object *(*PyObject_Type)(object *);
    int (*PyObject_RichCompareBool)(object *, object *, int);
    object *(*PyObject_CallObject)(object *, object *);
    object *(*PyDict_New)(void);
    ptrdiff_t (*PyDict_Size)(object *);
    object *(*PyDict_GetItem)(object *, object *);
    int (*PyDict_SetItem)(object *, object *, object *);
    void *(*PyEval_SaveThread)(void);
    void (*PyEval_RestoreThread)(void *);
    void (*Py_IncRef)(object *);
    void (*Py_DecRef)(object *);
    object *none, *dict, *ndarray, *empty;
    size_t header_bytes; /* of any object */
} interpreter;

/* What follows the header in an ndarray. */
typedef struct {
    void *data;
    int rank;
    ptrdiff_t *shape, *strides;
    object *base, *dtype;
    int flags;
} array;

/* `view` is an array over the model's own memory, and `form` its shape and dtype, as a tuple. */
typedef struct {
    object *name, *view, *form;
    size_t bytes;
} port;

typedef struct {
    npu_model *model;
    const port *ports; /* the inputs, then the outputs */
    ptrdiff_t inputs, outputs;
} binding;

enum { C_CONTIGUOUS = 1, EQUAL = 2, TAKES_ONE_OBJECT = 8 };

interpreter npu_python;
static const interpreter *const py = &npu_python;

static const array *fields(object *ndarray) {
    return (const array *)((char *)ndarray + py->header_bytes);
}

static int is_exactly(object *x, object *type) {
    object *found = py->PyObject_Type(x);
    py->Py_DecRef(found);
    return found == type;
}

static int take_input(const port *input, object *given) {
    if (!given || !is_exactly(given, py->ndarray)) return 0;
    const array *from = fields(given), *to = fields(input->view);
    if (from->rank != to->rank || !(from->flags & C_CONTIGUOUS)) return 0;
    for (int axis = 0; axis < to->rank; axis++)
        if (from->shape[axis] != to->shape[axis]) return 0;
    if (py->PyObject_RichCompareBool(from->dtype, to->dtype, EQUAL) != 1) return 0;
    memmove(to->data, from->data, input->bytes);
    return 1;
}

static int give_output(const port *output, object *results) {
    object *copy = py->PyObject_CallObject(py->empty, output->form);
    if (!copy) return 0;
    memcpy(fields(copy)->data, fields(output->view)->data, output->bytes);
    const int failed = py->PyDict_SetItem(results, output->name, copy);
    py->Py_DecRef(copy);
    return !failed;
}

/* Returns the outputs, or None unless the feed is just what the model takes. */
static object *run(object *address, object *feed) {
    const binding *b = py->PyLong_AsVoidPtr(address);
    int ready = is_exactly(feed, py->dict) && py->PyDict_Size(feed) == b->inputs;
    for (const port *input = b->ports; ready && input < b->ports + b->inputs; input++)
        ready = take_input(input, py->PyDict_GetItem(feed, input->name));
    if (!ready) {
        py->Py_IncRef(py->none);
        return py->none;
    }
    void *thread = py->PyEval_SaveThread();
    npu_model_run(b->model);
    py->PyEval_RestoreThread(thread);
    object *results = py->PyDict_New();
    for (ptrdiff_t i = 0; results && i < b->outputs; i++)
        if (!give_output(b->ports + b->inputs + i, results)) {
            py->Py_DecRef(results);
            return NULL;
        }
    return results;
}

/* A PyMethodDef. */
struct {
    const char *name;
    object *(*function)(object *, object *);
    int flags;
    const char *doc;
} npu_python_run = {"run", run, TAKES_ONE_OBJECT, NULL};
