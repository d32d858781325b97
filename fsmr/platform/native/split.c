/* Takes packed rows apart, into their fields or their texts, without making an object of any value. */
#include "native.h"

#define ARRAY_32 0xDD
#define ARRAY_HEAD_BYTES 5
#define DEEPEST_TEXT 100

typedef struct {
    const unsigned char *at, *end;
} Rest;

static inline bool pass_bytes(Rest *rest, uint64_t size) {
    if (size > (uint64_t)(rest->end - rest->at)) return false;
    rest->at += size;
    return true;
}

static inline bool take_number(Rest *rest, int size, uint64_t *number) {
    if (size > rest->end - rest->at) return false;
    for (*number = 0; size > 0; size--) *number = *number << 8 | *rest->at++;
    return true;
}

/* Passes over one value. `left` counts the values to go, however deep they are. */
static inline bool pass_value(Rest *rest) {
    for (uint64_t left = 1; left > 0; left--) {
        if (left > (uint64_t)(rest->end - rest->at)) return false;
        int code = *rest->at++;
        uint64_t size = 0, items = 0;
        bool is_whole = true;
        if (code < 0x80 || code >= 0xE0 || code == 0xC0 || code == 0xC2 || code == 0xC3) continue;
        if (code < 0xA0) items = code & 15;                                /* a short map or array */
        else if (code < 0xC0) size = code & 31;                            /* short text */
        else if (code == 0xCA || code == 0xCB) size = 4 << (code & 1);     /* a float */
        else if (code >= 0xCC && code <= 0xD3) size = 1 << (code & 3);     /* an int */
        else if (code >= 0xC4 && code <= 0xC6) is_whole = take_number(rest, 1 << (code - 0xC4), &size);
        else if (code >= 0xD9 && code <= 0xDB) is_whole = take_number(rest, 1 << (code - 0xD9), &size);
        else if (code >= 0xDC) is_whole = take_number(rest, 2 << (code & 1), &items);
        else return false; /* an extension type */
        if (!is_whole || !pass_bytes(rest, size)) return false;
        left += code < 0x90 || code >= 0xDE ? 2 * items : items;
    }
    return true;
}

/* The value that follows `label` in each row. `out` has room for all that is left of the rows. */
static PyObject *next_column(Rest *rows, Py_ssize_t count, PyObject *label, unsigned char *out) {
    char *text;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(label, &text, &size) < 0) return NULL;
    unsigned char *end = out;
    *end++ = ARRAY_32;
    for (int shift = 24; shift >= 0; shift -= 8) *end++ = (unsigned char)(count >> shift);
    for (Rest *row = rows; row < rows + count; row++) {
        if (!pass_bytes(row, (uint64_t)size) || memcmp(row->at - size, text, (size_t)size)) return NULL;
        const unsigned char *value = row->at;
        if (!pass_value(row)) return NULL;
        memcpy(end, value, (size_t)(row->at - value));
        end += row->at - value;
    }
    return PyBytes_FromStringAndSize((const char *)out, end - out);
}

static PyObject *all_columns(Rest *rows, Py_ssize_t count, PyObject *labels, size_t size) {
    unsigned char *out = PyMem_Malloc(ARRAY_HEAD_BYTES + size);
    PyObject *columns = out ? PyList_New(PyTuple_Size(labels)) : PyErr_NoMemory();
    for (Py_ssize_t i = 0; columns && i < PyTuple_Size(labels); i++) {
        PyObject *column = next_column(rows, count, PyTuple_GetItem(labels, i), out);
        if (!column || PyList_SetItem(columns, i, column) < 0) Py_CLEAR(columns);
    }
    for (Py_ssize_t i = 0; i < count; i++)
        if (rows[i].at != rows[i].end) Py_CLEAR(columns);
    PyMem_Free(out);
    return columns;
}

PyObject *split_rows(PyObject *module, PyObject *arguments) {
    PyObject *given, *labels;
    if (!PyArg_ParseTuple(arguments, "O!O!", &PyTuple_Type, &given, &PyTuple_Type, &labels)) return NULL;
    Py_ssize_t count = PyTuple_Size(given), found = 0, size;
    Rest *rows = PyMem_New(Rest, (size_t)count);
    if (!rows) return PyErr_NoMemory();
    size_t total = 0;
    for (char *bytes; found < count; found++) {
        if (PyBytes_AsStringAndSize(PyTuple_GetItem(given, found), &bytes, &size) < 0) break;
        if ((size_t)size > INT32_MAX - total) break;
        rows[found] = (Rest){(unsigned char *)bytes, (unsigned char *)bytes + size};
        total += (size_t)size;
    }
    PyObject *columns = found == count ? all_columns(rows, count, labels, total) : NULL;
    PyMem_Free(rows);
    return columns || PyErr_Occurred() ? columns : Py_NewRef(Py_NotImplemented);
}

/* Passes over one value, and copies its packed texts to `*end`. A map's keys are left out. */
static bool copy_texts(Rest *rest, unsigned char **end, int depth) {
    if (rest->at == rest->end || depth > DEEPEST_TEXT) return false;
    const unsigned char *start = rest->at;
    int code = *start;
    if ((code & 0xE0) != 0x80 && (code & 0xFC) != 0xDC) { /* neither a map nor an array */
        if (!pass_value(rest)) return false;
        if ((code & 0xE0) == 0xA0 || (code >= 0xD9 && code <= 0xDB)) {
            memcpy(*end, start, (size_t)(rest->at - start));
            *end += rest->at - start;
        }
        return true;
    }
    uint64_t items = *rest->at++ & 15;
    if (code >= 0xDC && !take_number(rest, 2 << (code & 1), &items)) return false;
    for (bool is_map = code < 0x90 || code >= 0xDE; items > 0; items--)
        if ((is_map && !pass_value(rest)) || !copy_texts(rest, end, depth + 1)) return false;
    return true;
}

PyObject *texts_only(PyObject *module, PyObject *packed) {
    char *bytes;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(packed, &bytes, &size) < 0) return NULL;
    unsigned char *out = PyMem_Malloc((size_t)size), *end = out;
    if (!out) return PyErr_NoMemory();
    Rest rest = {(unsigned char *)bytes, (unsigned char *)bytes + size};
    bool is_whole = copy_texts(&rest, &end, 0) && rest.at == rest.end;
    PyObject *texts = is_whole ? PyBytes_FromStringAndSize((const char *)out, end - out) : Py_NewRef(packed);
    PyMem_Free(out);
    return texts;
}
