/* A CPython extension that copies a feed in, runs a model and copies its results out. Through
 * ctypes, these steps take longer than a tiny model does. */
#define Py_LIMITED_API 0x030B0000
#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <Python.h>
#include <numpy/arrayobject.h>

#include <string.h>

static int take_input(PyArrayObject *view, PyObject *given) {
    if (!given || !PyArray_CheckExact(given)) return 0;
    PyArrayObject *array = (PyArrayObject *)given;
    if (!PyArray_IS_C_CONTIGUOUS(array) || !PyArray_SAMESHAPE(array, view)) return 0;
    if (!PyArray_EquivArrTypes(array, view)) return 0;
    memmove(PyArray_DATA(view), PyArray_DATA(array), (size_t)PyArray_NBYTES(view));
    return 1;
}

static int take_inputs(PyObject *views, PyObject *feed) {
    if (!PyDict_CheckExact(feed) || PyDict_Size(feed) != PyDict_Size(views)) return 0;
    PyObject *name, *view;
    for (Py_ssize_t next = 0; PyDict_Next(views, &next, &name, &view);)
        if (!take_input((PyArrayObject *)view, PyDict_GetItem(feed, name))) return 0;
    return 1;
}

static PyObject *give_outputs(PyObject *views) {
    PyObject *results = PyDict_New(), *name, *item;
    for (Py_ssize_t next = 0; results && PyDict_Next(views, &next, &name, &item);) {
        PyArrayObject *view = (PyArrayObject *)item;
        PyObject *copy = PyArray_NewLikeArray(view, NPY_CORDER, NULL, 0);
        if (copy)
            memcpy(PyArray_DATA((PyArrayObject *)copy), PyArray_DATA(view),
                   (size_t)PyArray_NBYTES(view));
        if (!copy || PyDict_SetItem(results, name, copy)) Py_CLEAR(results);
        Py_XDECREF(copy);
    }
    return results;
}

/* The runtime is a library of its own, which needs no Python, so its function comes by address. */
static PyObject *run_if_ready(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    enum { FUNCTION, MODEL, INPUTS, OUTPUTS, FEED, COUNT };
    (void)module;
    if (count != COUNT) return PyErr_Format(PyExc_TypeError, "takes %d arguments", COUNT);
    void (*run)(void *) = (void (*)(void *))(uintptr_t)PyLong_AsVoidPtr(args[FUNCTION]);
    void *model = PyLong_AsVoidPtr(args[MODEL]);
    if (!run || !model) return NULL;
    if (!take_inputs(args[INPUTS], args[FEED])) Py_RETURN_NONE;
    PyThreadState *thread = PyEval_SaveThread();
    run(model);
    PyEval_RestoreThread(thread);
    return give_outputs(args[OUTPUTS]);
}

static PyMethodDef methods[] = {
    {"run_if_ready", (PyCFunction)(void (*)(void))run_if_ready, METH_FASTCALL,
     "run_if_ready(function, model, inputs, outputs, feed): the results, or None."},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "npu_extension",
                                 .m_methods = methods};

PyMODINIT_FUNC PyInit_npu_extension(void) {
    if (PyArray_ImportNumPyAPI() < 0) return NULL;
    return PyModuleDef_Init(&definition);
}
