// A static file host with the habits of real ones. A path is /KIND/FILE, for a kind in `KINDS`. It never lists a
// folder, and refuses a CORS preflight. GET /_stats gives {requests, bytes} since it was last asked.
//
// `node http-host.mjs DIR` prints the host's origin, and serves until stdin closes.

import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";

const ALLOW = { "access-control-allow-origin": "*" };
const EXPOSE = { ...ALLOW, "access-control-expose-headers": "Accept-Ranges, Content-Encoding, Content-Range, ETag" };
const APP_PAGE = { status: 200, headers: { "content-type": "text/html; charset=utf-8" }, body: "<!doctype html>App" };

const PLAIN = { ranges: true, gzip: false, missing: { status: 404 }, cors: () => EXPOSE, admits: () => true };

/** How each kind of host differs from the plain one. */
export const KINDS = {
  plain: {},
  "no-range": { ranges: false },
  gzip: { gzip: true },
  forbidden: { missing: { status: 403 } },
  fallback: { missing: APP_PAGE },
  "no-cors": { cors: () => ({}) },
  "cors-on-success": { cors: (status) => (status < 400 ? EXPOSE : {}) },
  "no-expose": { cors: () => ALLOW },
  signed: { admits: (query) => query.get("sig") === "letmein" },
};

/** Serves a folder on a free port of 127.0.0.1. Resolves with `{ origin, stats(), close() }`. */
export async function startHost(folder) {
  let counts = { requests: 0, bytes: 0 };
  function stats() {
    const taken = counts;
    counts = { requests: 0, bytes: 0 };
    return taken;
  }

  const server = createServer(async (request, response) => {
    if (request.url === "/_stats") {
      return response.writeHead(200, { ...ALLOW, "content-type": "application/json" }).end(JSON.stringify(stats()));
    }
    const { status, headers, body = "" } = await answer(resolve(folder), request);
    const length = Buffer.byteLength(body);
    counts.requests++;
    if (request.method === "GET") counts.bytes += length;
    response.writeHead(status, { ...headers, "content-length": length }).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    origin: `http://127.0.0.1:${server.address().port}`,
    stats,
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}

async function answer(root, request) {
  if (!["GET", "HEAD"].includes(request.method)) return { status: 405 };
  const { pathname, searchParams } = new URL(`http://127.0.0.1${request.url}`);
  const [, kind, ...segments] = pathname.split("/");
  if (!Object.hasOwn(KINDS, kind)) return { status: 404 };
  const habits = { ...PLAIN, ...KINDS[kind] };

  let reply = { status: 403 };
  if (habits.admits(searchParams)) {
    const contents = await contentsOf(root, segments.join("/")).catch(() => undefined);
    reply = contents ? fileReply(contents, request.headers, habits) : habits.missing;
  }
  return { ...reply, headers: { ...reply.headers, ...habits.cors(reply.status) } };
}

async function contentsOf(root, encodedPath) {
  const path = join(root, decodeURIComponent(encodedPath));
  return path.startsWith(root + sep) ? readFile(path) : undefined;
}

function fileReply(contents, asked, { ranges, gzip }) {
  // As HTTP has it, a range of a compressed file counts the compressed bytes.
  const body = gzip ? gzipSync(contents) : contents;
  const headers = {
    "content-type": "application/octet-stream",
    "cache-control": "max-age=600",
    etag: `"${createHash("sha1").update(body).digest("hex")}"`,
    ...(gzip && { "content-encoding": "gzip" }),
    ...(ranges && { "accept-ranges": "bytes" }),
  };
  if (asked["if-none-match"] === headers.etag) return { status: 304, headers };
  const range = ranges && rangeOf(asked.range, body.length);
  if (!range) return { status: 200, headers, body };
  const { start, end } = range;
  if (start >= end) return { status: 416, headers: { "content-range": `bytes */${body.length}` } };
  headers["content-range"] = `bytes ${start}-${end - 1}/${body.length}`;
  return { status: 206, headers, body: body.subarray(start, end) };
}

/** `end` is exclusive. */
function rangeOf(header, size) {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/.exec(header ?? "") ?? [];
  if (first) return { start: Number(first), end: last ? Math.min(Number(last) + 1, size) : size };
  return last ? { start: Math.max(size - Number(last), 0), end: size } : undefined;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  if (process.argv.length !== 3) {
    console.error("usage: node http-host.mjs DIR");
    process.exit(2);
  }
  const host = await startHost(process.argv[2]);
  console.log(host.origin);
  await once(process.stdin.resume(), "end");
  await host.close();
}
