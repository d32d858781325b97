# msgpack-c changed its pkg-config name in version 6.
MSGPACK := $(shell pkg-config --exists msgpack-c && echo msgpack-c || echo msgpack)
CFLAGS += -std=c11 -O2 -Wall -Wextra $(shell pkg-config --cflags $(MSGPACK))
LDLIBS += $(shell pkg-config --libs $(MSGPACK))

tiles: tiles.c
