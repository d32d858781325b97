/* An fsmr mapper and reducer that count the tiles of levels drawn in ASCII. */

#include <msgpack.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

enum { TILES = 128 };

static msgpack_sbuffer outgoing;
static msgpack_packer packer;

static void die(const char *why) {
    fprintf(stderr, "tiles: %s\n", why);
    exit(1);
}

/* Returns the bytes that `frame` points into, for the caller to free, or NULL at the end of stdin. */
static char *receive(msgpack_unpacked *frame) {
    unsigned char head[4];
    if (fread(head, 1, 4, stdin) != 4) return NULL;
    size_t size = (size_t)head[0] << 24 | head[1] << 16 | head[2] << 8 | head[3];
    char *body = malloc(size);
    if (!body || fread(body, 1, size, stdin) != size) die("cannot read a frame");
    if (msgpack_unpack_next(frame, body, size, NULL) != MSGPACK_UNPACK_SUCCESS) die("cannot unpack a frame");
    return body;
}

static bool is_text(msgpack_object object, const char *text) {
    return object.type == MSGPACK_OBJECT_STR && object.via.str.size == strlen(text) &&
           memcmp(object.via.str.ptr, text, object.via.str.size) == 0;
}

/* The value of a map's field, or nil. */
static msgpack_object field(msgpack_object map, const char *name) {
    for (uint32_t i = 0; map.type == MSGPACK_OBJECT_MAP && i < map.via.map.size; i++)
        if (is_text(map.via.map.ptr[i].key, name)) return map.via.map.ptr[i].val;
    return (msgpack_object){.type = MSGPACK_OBJECT_NIL};
}

static void pack_text(const char *text) { msgpack_pack_str_with_body(&packer, text, strlen(text)); }

/* Starts a frame. If `name` is given, the caller packs that field's value next. */
static void begin_frame(const char *type, const char *name) {
    msgpack_sbuffer_clear(&outgoing);
    msgpack_pack_map(&packer, name ? 2 : 1);
    pack_text("type");
    pack_text(type);
    if (name) pack_text(name);
}

static void send_frame(void) {
    unsigned char head[4] = {outgoing.size >> 24, outgoing.size >> 16, outgoing.size >> 8, outgoing.size};
    fwrite(head, 1, 4, stdout);
    fwrite(outgoing.data, 1, outgoing.size, stdout);
    fflush(stdout);
}

static void send_error(const char *message) {
    begin_frame("error", "message");
    pack_text(message);
    send_frame();
}

static void greet(msgpack_object hello, bool ignored[TILES]) {
    msgpack_object ignore = field(field(hello, "params"), "ignore");
    for (uint32_t i = 0; ignore.type == MSGPACK_OBJECT_STR && i < ignore.via.str.size; i++) {
        unsigned char tile = ignore.via.str.ptr[i];
        if (tile < TILES) ignored[tile] = true;
    }
    begin_frame("hello", "version");
    msgpack_pack_int(&packer, 1);
    send_frame();
}

static void map(msgpack_object level, const bool ignored[TILES]) {
    if (level.type != MSGPACK_OBJECT_STR) {
        send_error("a level must be read with the loader text");
        return;
    }
    uint64_t counts[TILES] = {0};
    size_t kinds = 0;
    for (uint32_t i = 0; i < level.via.str.size; i++) {
        unsigned char tile = level.via.str.ptr[i];
        if (tile >= TILES) {
            send_error("a tile must be an ASCII character");
            return;
        }
        if (!ignored[tile] && counts[tile]++ == 0) kinds++;
    }

    begin_frame("rows", "rows");
    msgpack_pack_array(&packer, kinds);
    for (unsigned char tile = 0; tile < TILES; tile++) {
        if (!counts[tile]) continue;
        msgpack_pack_array(&packer, 2);
        msgpack_pack_str_with_body(&packer, &tile, 1);
        msgpack_pack_uint64(&packer, counts[tile]);
    }
    send_frame();
    begin_frame("done", NULL);
    send_frame();
}

/* A key's values may come in several frames, so `total` lasts until the one without `more`. */
static void reduce(msgpack_object request, uint64_t *total) {
    msgpack_object_array values = field(request, "values").via.array;
    for (uint32_t i = 0; i < values.size; i++) *total += values.ptr[i].via.u64;
    if (field(request, "more").via.boolean) return;

    begin_frame("done", "value");
    msgpack_pack_uint64(&packer, *total);
    send_frame();
    *total = 0;
}

int main(void) {
#ifdef _WIN32
    _setmode(_fileno(stdin), _O_BINARY);
    _setmode(_fileno(stdout), _O_BINARY);
#endif
    msgpack_sbuffer_init(&outgoing);
    msgpack_packer_init(&packer, &outgoing, msgpack_sbuffer_write);
    msgpack_unpacked frame;
    msgpack_unpacked_init(&frame);
    bool ignored[TILES] = {['\n'] = true, ['\r'] = true};
    uint64_t total = 0;

    for (char *body; (body = receive(&frame)); free(body)) {
        msgpack_object type = field(frame.data, "type");
        if (is_text(type, "hello")) greet(frame.data, ignored);
        else if (is_text(type, "map")) map(field(frame.data, "data"), ignored);
        else if (is_text(type, "reduce")) reduce(frame.data, &total);
        else die("unknown type of frame");
    }
    msgpack_unpacked_destroy(&frame);
    msgpack_sbuffer_destroy(&outgoing);
    return 0;
}
