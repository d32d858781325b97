/* The module's functions as Python sees them. __init__.py says what each does. */
#include "native.h"

static PyObject *call_parse_yaml(PyObject *module, PyObject *arguments) {
    PyObject *content, *written = NULL, *floats = NULL;
    char *text;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "S|OO!", &content, &written, &PyList_Type, &floats)) return NULL;
    if (PyBytes_AsStringAndSize(content, &text, &size) < 0) return NULL;
    PyObject *data = parse_yaml(text, size, written, floats);
    return data || PyErr_Occurred() ? data : Py_NewRef(Py_NotImplemented);
}

typedef struct {
    PyObject *keys, *values;
    Py_ssize_t size;
    Buffer buffer;
} Batch;

static bool add_encoded(Batch *batch, PyObject *key, PyObject *value) {
    batch->size += PyBytes_Size(key) + PyBytes_Size(value);
    return PyList_Append(batch->keys, key) == 0 && PyList_Append(batch->values, value) == 0;
}

static bool add_usual_pair(Batch *batch, PyObject *pair) {
    if (!PyTuple_CheckExact(pair) || PyTuple_Size(pair) != 2) return false;
    PyObject *key = encode_key(&batch->buffer, PyTuple_GetItem(pair, 0));
    PyObject *value = key ? encode_value(&batch->buffer, PyTuple_GetItem(pair, 1)) : NULL;
    bool is_added = value && add_encoded(batch, key, value);
    Py_XDECREF(key);
    Py_XDECREF(value);
    return is_added;
}

static bool add_other_pair(Batch *batch, PyObject *pair, PyObject *encode_other) {
    PyObject *key, *value, *encoded = PyObject_CallFunctionObjArgs(encode_other, pair, NULL);
    if (!encoded) return false;
    bool is_added = PyArg_ParseTuple(encoded, "SS", &key, &value) && add_encoded(batch, key, value);
    Py_DECREF(encoded);
    return is_added;
}

static PyObject *call_encode_pairs(PyObject *module, PyObject *arguments) {
    PyObject *source, *encode_other, *pair;
    long long limit;
    int overhead;
    if (!PyArg_ParseTuple(arguments, "OOLi", &source, &encode_other, &limit, &overhead)) return NULL;
    Batch batch = {.keys = PyList_New(0), .values = PyList_New(0)};
    PyObject *pairs = batch.keys && batch.values ? PyObject_GetIter(source) : NULL;
    for (bool goes_on = pairs != NULL; goes_on && (pair = PyIter_Next(pairs));) {
        goes_on = add_usual_pair(&batch, pair) ||
                  (!PyErr_Occurred() && add_other_pair(&batch, pair, encode_other));
        Py_DECREF(pair);
        batch.size += overhead;
        goes_on = goes_on && batch.size <= limit;
    }
    PyObject *result = PyErr_Occurred() ? NULL : Py_BuildValue("OOn", batch.keys, batch.values, batch.size);
    Py_XDECREF(pairs);
    Py_XDECREF(batch.keys);
    Py_XDECREF(batch.values);
    PyMem_Free(batch.buffer.bytes);
    return result;
}

static PyMethodDef FUNCTIONS[] = {
    {"parse_yaml", call_parse_yaml, METH_VARARGS, NULL},
    {"encode_pairs", call_encode_pairs, METH_VARARGS, NULL},
    {"decode_keys", decode_keys, METH_VARARGS, NULL},
    {"cell_bounds", cell_bounds, METH_VARARGS, NULL},
    {"pack_cells", pack_cells, METH_VARARGS, NULL},
    {"unpack_cells", unpack_cells, METH_VARARGS, NULL},
    {"split_rows", split_rows, METH_VARARGS, NULL},
    {"texts_only", texts_only, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};

static struct PyModuleDef MODULE = {PyModuleDef_HEAD_INIT, .m_name = "_compiled", .m_methods = FUNCTIONS};

PyMODINIT_FUNC PyInit__compiled(void) {
    PyObject *module = PyModule_Create(&MODULE);
    if (module && PyModule_AddStringConstant(module, "SOURCE_DIGEST", Py_STRINGIFY(SOURCE_DIGEST)) < 0)
        Py_CLEAR(module);
    return module;
}
