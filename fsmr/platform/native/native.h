/* What the module's files share.
 *
 * A function that gives up returns NULL, or false, with no exception set. With one set, memory ran out.
 */
#define Py_LIMITED_API 0x030B0000
#include <Python.h>

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Deeper data is left to Python, which has the limits that users are told of. */
#define MAX_DEPTH 100

/* `written` and `floats` keep spelling, as __init__.py says. Each may be NULL. */
Py_LOCAL_SYMBOL PyObject *parse_yaml(const char *text, Py_ssize_t size, PyObject *written, PyObject *floats);

/* Room to encode in. It starts as zeros, may be used many times, and its owner frees `bytes`. */
typedef struct {
    unsigned char *bytes;
    size_t size, capacity;
} Buffer;

Py_LOCAL_SYMBOL PyObject *encode_key(Buffer *out, PyObject *key);
Py_LOCAL_SYMBOL PyObject *encode_value(Buffer *out, PyObject *value);

/* These take their arguments as Python passes them. */
Py_LOCAL_SYMBOL PyObject *decode_keys(PyObject *module, PyObject *arguments);
Py_LOCAL_SYMBOL PyObject *cell_bounds(PyObject *module, PyObject *arguments);
Py_LOCAL_SYMBOL PyObject *pack_cells(PyObject *module, PyObject *arguments);
Py_LOCAL_SYMBOL PyObject *unpack_cells(PyObject *module, PyObject *arguments);
Py_LOCAL_SYMBOL PyObject *split_rows(PyObject *module, PyObject *arguments);
Py_LOCAL_SYMBOL PyObject *texts_only(PyObject *module, PyObject *packed);
