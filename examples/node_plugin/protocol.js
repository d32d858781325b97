// Speaks fsmr's plugin protocol on stdin and stdout, for any mapper and reducer.

import { decode, encode } from "@msgpack/msgpack";

const ROWS_PER_FRAME = 1000;

// map(input, { params, lookup, warn }) yields [key, value] pairs.
// reduce(key, values) returns the row's value, or undefined for no row.
export async function serve({ map, reduce }) {
  console.log = console.error; // stdout is for frames only
  const incoming = frames(process.stdin);
  const receive = async () => (await incoming.next()).value ?? process.exit();

  const context = {
    params: (await receive()).params,
    warn: (message) => send({ type: "warn", message }),
    async lookup(table, key) {
      send({ type: "lookup", table, key });
      return (await receive()).value; // undefined when the answer is "missing"
    },
  };
  send({ type: "hello", version: 1 });

  for await (const request of incoming) {
    try {
      if (request.type === "map") send(await answerMap(map(request, context)));
      else send(await answerReduce(reduce, request, receive));
    } catch (error) {
      send({ type: "error", message: error.message ?? String(error) });
    }
  }
}

async function answerMap(pairs) {
  const rows = [];
  for await (const pair of pairs) {
    if (rows.push(pair) === ROWS_PER_FRAME) send({ type: "rows", rows: rows.splice(0) });
  }
  send({ type: "rows", rows });
  return { type: "done" };
}

async function answerReduce(reduce, frame, receive) {
  async function* values() {
    yield* frame.values;
    while (frame.more) yield* (frame = await receive()).values;
  }
  try {
    const value = await reduce(frame.key, values());
    return value === undefined ? { type: "done" } : { type: "done", value };
  } finally {
    // The answer may come only after the key's last frame, even if the reducer stopped early.
    while (frame.more) frame = await receive();
  }
}

function send(message) {
  const body = encode(message);
  const length = Buffer.alloc(4);
  length.writeUInt32BE(body.length);
  process.stdout.write(Buffer.concat([length, body]));
}

async function* frames(stream) {
  let chunks = [];
  let size = 0;
  let wanted = 4;
  let inBody = false;
  for await (const chunk of stream) {
    chunks.push(chunk);
    size += chunk.length;
    while (size >= wanted) {
      const held = chunks.length > 1 ? Buffer.concat(chunks) : chunks[0];
      const part = held.subarray(0, wanted);
      chunks = [held.subarray(wanted)];
      size -= wanted;
      if (inBody) yield decode(part);
      wanted = inBody ? 4 : part.readUInt32BE();
      inBody = !inBody;
    }
  }
}
