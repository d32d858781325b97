/* The loops of pack/columns.py, over an array of 64-bit cells. Sums wrap around, as the pack's format has it. */
#include "native.h"

#define SIGN ((uint64_t)1 << 63)

static inline uint64_t cell_at(const Py_buffer *cells, Py_ssize_t index) {
    uint64_t cell;
    memcpy(&cell, (const char *)cells->buf + 8 * index, sizeof cell);
    return cell;
}

PyObject *cell_bounds(PyObject *module, PyObject *arguments) {
    Py_buffer cells;
    unsigned long long line, step;
    int is_signed;
    if (!PyArg_ParseTuple(arguments, "y*KKp", &cells, &line, &step, &is_signed)) return NULL;
    /* With its sign flipped, a signed number sorts as an unsigned one. */
    uint64_t flip = is_signed ? SIGN : 0, low = UINT64_MAX, high = 0;
    for (Py_ssize_t i = 0; i < cells.len / 8; i++, line += step) {
        uint64_t cell = (cell_at(&cells, i) - line) ^ flip;
        if (cell < low) low = cell;
        if (cell > high) high = cell;
    }
    PyBuffer_Release(&cells);
    if (is_signed) return Py_BuildValue("LL", (long long)(low ^ flip), (long long)(high ^ flip));
    return Py_BuildValue("KK", (unsigned long long)low, (unsigned long long)high);
}

PyObject *pack_cells(PyObject *module, PyObject *arguments) {
    Py_buffer cells;
    unsigned long long line, step;
    int width;
    if (!PyArg_ParseTuple(arguments, "y*KKi", &cells, &line, &step, &width)) return NULL;
    Py_ssize_t count = cells.len / 8;
    PyObject *packed = width < 0 || width > 32
                           ? PyErr_Format(PyExc_ValueError, "a cell cannot have %d bits", width)
                           : PyBytes_FromStringAndSize(NULL, count / 8 * width + (count % 8 * width + 7) / 8);
    if (packed) {
        unsigned char *out = (unsigned char *)PyBytes_AsString(packed);
        uint64_t mask = ((uint64_t)1 << width) - 1, held = 0;
        int bits = 0; /* that are held */
        for (Py_ssize_t i = 0; i < count; i++, line += step) {
            held |= ((cell_at(&cells, i) - line) & mask) << bits;
            for (bits += width; bits >= 8; bits -= 8, held >>= 8) *out++ = (unsigned char)held;
        }
        if (bits) *out = (unsigned char)held;
    }
    PyBuffer_Release(&cells);
    return packed;
}

PyObject *unpack_cells(PyObject *module, PyObject *arguments) {
    Py_buffer packed;
    Py_ssize_t count;
    unsigned long long line, step;
    int width;
    if (!PyArg_ParseTuple(arguments, "y*nKKi", &packed, &count, &line, &step, &width)) return NULL;
    bool is_there = width >= 0 && width <= 32 && count >= 0 && count <= PY_SSIZE_T_MAX / 64 &&
                    (count * width + 7) / 8 <= packed.len;
    PyObject *cells = is_there ? PyBytes_FromStringAndSize(NULL, 8 * count)
                               : PyErr_Format(PyExc_ValueError, "no %zd cells of %d bits are there", count, width);
    if (cells) {
        const unsigned char *in = packed.buf;
        char *out = PyBytes_AsString(cells);
        uint64_t mask = ((uint64_t)1 << width) - 1, held = 0;
        int bits = 0; /* that are held */
        for (Py_ssize_t i = 0; i < count; i++, line += step, held >>= width, bits -= width) {
            for (; bits < width; bits += 8) held |= (uint64_t)*in++ << bits;
            uint64_t cell = line + (held & mask);
            memcpy(out + 8 * i, &cell, sizeof cell);
        }
    }
    PyBuffer_Release(&packed);
    return cells;
}
