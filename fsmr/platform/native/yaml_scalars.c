/* Finds the text of a YAML scalar, in each of its styles. */
#include "yaml.h"

static char *append(char *out, const char *start, const char *end) {
    memcpy(out, start, (size_t)(end - start));
    return out + (end - start);
}

static char *line_ends(char *out, Py_ssize_t count) {
    memset(out, '\n', (size_t)count);
    return out + count;
}

/* One line end reads as a space. Of several, the first is dropped. */
static char *fold(char *out, Py_ssize_t breaks) {
    if (breaks > 1) return line_ends(out, breaks - 1);
    *out = ' ';
    return out + 1;
}

static PyObject *scratch_text(const Parser *p, const char *end) {
    return PyUnicode_DecodeUTF8(p->scratch, end - p->scratch, NULL);
}

static const char *without_last_spaces(const char *start, const char *end) {
    while (end > start && end[-1] == ' ') end--;
    return end;
}

/* Plain scalars */

enum { ENDS_IN_BLOCK = 1, ENDS_IN_FLOW = 2, ENDS = 3, CANNOT_START = 4 };

/* Where a colon or a # ends a scalar depends on its neighbour. Parsers disagree about a ? in flow style. */
static const unsigned char ROLES[256] = {
    [0] = ENDS | CANNOT_START,           ['\n'] = ENDS | CANNOT_START,
    [':'] = ENDS | CANNOT_START,         ['#'] = ENDS | CANNOT_START,
    ['['] = ENDS_IN_FLOW | CANNOT_START, [']'] = ENDS_IN_FLOW | CANNOT_START,
    ['{'] = ENDS_IN_FLOW | CANNOT_START, ['}'] = ENDS_IN_FLOW | CANNOT_START,
    [','] = ENDS_IN_FLOW | CANNOT_START, ['?'] = ENDS_IN_FLOW | CANNOT_START,
    ['&'] = CANNOT_START, ['*'] = CANNOT_START, ['!'] = CANNOT_START, ['|'] = CANNOT_START,
    ['>'] = CANNOT_START, ['%'] = CANNOT_START, ['@'] = CANNOT_START, ['`'] = CANNOT_START,
};

static bool has_role(char c, int role) { return ROLES[(unsigned char)c] & role; }
static bool separates(char c, bool in_flow) { return is_blank(c) || (in_flow && has_role(c, ENDS_IN_FLOW)); }

static bool can_start_plain(const Parser *p, bool in_flow) {
    const char *at = p->at;
    if (*at == '?') return !in_flow && !is_blank(at[1]); /* as in the name ??? */
    if (has_role(*at, CANNOT_START) || (*at == '-' && separates(at[1], in_flow))) return false;
    bool marks_document = at == p->line && (*at == '-' || *at == '.') && at[1] == *at && at[2] == *at;
    return !marks_document;
}

/* Passes what this line holds of a plain scalar, and returns where its text ends. */
static inline const char *pass_plain(Parser *p, bool in_flow) {
    const char *start = p->at, *at = start;
    for (int ends = in_flow ? ENDS_IN_FLOW : ENDS_IN_BLOCK;; at++) {
        while (!has_role(*at, ends)) at++;
        if (*at == ':' ? separates(at[1], in_flow) : *at != '#' || at[-1] == ' ') break;
    }
    p->at = at;
    return without_last_spaces(start, at);
}

/* How many line ends lie before the scalar's next line. 0 if it has none. */
static inline Py_ssize_t continuation(Parser *p, Py_ssize_t indent) {
    Py_ssize_t breaks = next_line(p);
    return column(p) > indent && *p->at != '#' ? breaks : 0;
}

PyObject *plain_scalar(Parser *p, Py_ssize_t indent, bool in_flow) {
    if (!can_start_plain(p, in_flow)) return NULL;
    const char *start = p->at, *end = pass_plain(p, in_flow);
    Py_ssize_t breaks = in_flow ? 0 : continuation(p, indent);
    if (!breaks) return word_value(p, start, end - start);

    char *out = append(p->scratch, start, end);
    for (; breaks; breaks = continuation(p, indent)) {
        start = p->at;
        out = append(fold(out, breaks), start, pass_plain(p, false));
    }
    return scratch_text(p, out);
}

/* Quoted scalars */

static char *append_utf8(char *out, uint32_t code) {
    static const unsigned char LEADS[] = {0, 0xC0, 0xE0, 0xF0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(LEADS[more] | code >> 6 * more);
    while (more--) *out++ = (char)(0x80 | (code >> 6 * more & 0x3F));
    return out;
}

/* Passes what follows a backslash. \L and \P are left out, as they are longer read than written. */
static char *append_escaped(Parser *p, char *out) {
    static const char NAMES[] = "nt\"\\/ r0abvfeN_", CODES[] = "\n\t\"\\/ \r\0\a\b\v\f\x1B\x85\xA0";
    char name = *p->at++;
    const char *known = memchr(NAMES, name, sizeof NAMES - 1);
    if (known) return append_utf8(out, (unsigned char)CODES[known - NAMES]);

    int digits = name == 'x' ? 2 : name == 'u' ? 4 : name == 'U' ? 8 : 0;
    uint32_t code = 0;
    for (int i = 0; i < digits; i++) {
        char c = *p->at++, letter = c | 0x20;
        if (c >= '0' && c <= '9') code = code << 4 | (uint32_t)(c - '0');
        else if (letter >= 'a' && letter <= 'f') code = code << 4 | (uint32_t)(letter - 'a' + 10);
        else return NULL;
    }
    bool is_character = code < 0xD800 || (code > 0xDFFF && code <= 0x10FFFF);
    return digits && is_character ? append_utf8(out, code) : NULL;
}

PyObject *quoted_scalar(Parser *p, Py_ssize_t indent) {
    char quote = *p->at++, escape = quote == '"' ? '\\' : quote;
    for (char *out = p->scratch; out;) {
        const char *start = p->at, *at = start;
        while (*at && *at != '\n' && *at != quote && *at != escape) at++;
        if (!*at) break;
        out = append(out, start, *at == '\n' ? without_last_spaces(start, at) : at);
        p->at = *at == '\n' ? at : at + 1;

        if (*at == '\'' && at[1] == '\'') {
            *out++ = *p->at++;
        } else if (*at == quote) {
            return scratch_text(p, out);
        } else if (*p->at != '\n') {
            out = append_escaped(p, out);
        } else {
            Py_ssize_t breaks = next_line(p);
            if (column(p) <= indent || column(p) <= 0) break;
            out = *at == '\\' ? line_ends(out, breaks - 1) : fold(out, breaks);
        }
    }
    return NULL;
}

/* Literal and folded scalars, whose first line sets their margin */

PyObject *block_scalar(Parser *p, Py_ssize_t indent) {
    bool folds = *p->at++ == '>';
    char chomping = *p->at == '-' || *p->at == '+' ? *p->at++ : 0;
    p->at = after_spaces(p->at);
    if (*p->at == '#' && p->at[-1] == ' ') p->at += strcspn(p->at, "\n");
    if (next_line(p) != 1 || column(p) <= indent) return NULL;

    Py_ssize_t margin = column(p), breaks = 0;
    bool could_fold = false;
    char *out = p->scratch;
    for (;; breaks++, start_line(p, p->at + 1)) {
        Py_ssize_t spaces = p->at - p->line;
        if (spaces > margin || (spaces == margin && !is_blank(*p->at))) {
            const char *start = p->line + margin;
            bool can_fold = folds && spaces == margin;
            out = could_fold && can_fold ? fold(out, breaks) : line_ends(out, breaks);
            p->at += strcspn(p->at, "\n");
            out = append(out, start, p->at);
            could_fold = can_fold;
            breaks = 0;
        }
        if (*p->at != '\n') break;
    }
    if (!*p->at && p->at == p->first && p->at != p->line) return NULL; /* parsers disagree on last spaces */
    return scratch_text(p, line_ends(out, chomping == '+' ? breaks : chomping == '-' ? 0 : breaks > 0));
}
