// Keeps one whole build of the site, and serves only that. A newer one waits until no page of the old one is open.

import { BUILD_ID } from "./build.js";

/** Each file that the offline copy holds, with its subresource integrity. Filled in by tools/build.mjs. */
declare const SITE_FILES: Record<string, string>;

interface Extendable extends Event {
  waitUntil(work: Promise<unknown>): void;
  respondWith(response: Promise<Response>): void;
  request: Request;
  ports: readonly MessagePort[];
}

interface Scope {
  registration: { scope: string };
  clients: { claim(): Promise<void>; matchAll(options: object): Promise<{ url: string }[]> };
  skipWaiting(): Promise<void>;
  addEventListener(type: string, listener: (event: Extendable) => void): void;
}

const worker = self as unknown as Scope;
const { scope } = worker.registration;
// Two copies of the site may share an origin.
const PREFIX = `mlv ${scope} `;
const CACHE = PREFIX + BUILD_ID;

/** A file of another build fails its integrity, and with it the whole install. */
async function install(): Promise<void> {
  const request = ([path, integrity]: [string, string]) => new Request(scope + path, { cache: "no-cache", integrity });
  await (await caches.open(CACHE)).addAll(Object.entries(SITE_FILES).map(request));
}

async function activate(): Promise<void> {
  const others = (await caches.keys()).filter((name) => name.startsWith(PREFIX) && name !== CACHE);
  await Promise.all(others.map((name) => caches.delete(name)));
  await worker.clients.claim();
}

async function answer(request: Request, path: string): Promise<Response> {
  const kept = await caches.match(scope + path, { cacheName: CACHE, ignoreVary: true });
  // Some hosts redirect index.html to its folder, and a page cannot be opened from a redirected response.
  return kept?.redirected ? new Response(kept.body, kept) : (kept ?? fetch(request));
}

/** Answers whether it could, which it cannot while another page would be left with the old build's scripts. */
async function takeOver(reply: MessagePort | undefined): Promise<void> {
  const pages = await worker.clients.matchAll({ type: "window", includeUncontrolled: true });
  const isAlone = pages.filter((page) => page.url.startsWith(scope)).length <= 1;
  reply?.postMessage(isAlone);
  if (isAlone) await worker.skipWaiting();
}

worker.addEventListener("install", (event) => event.waitUntil(install()));
worker.addEventListener("activate", (event) => event.waitUntil(activate()));
worker.addEventListener("message", (event) => event.waitUntil(takeOver(event.ports[0])));
worker.addEventListener("fetch", (event) => {
  const [address = ""] = event.request.url.split(/[?#]/);
  const path = address.slice(scope.length) || "index.html";
  if (event.request.method === "GET" && address.startsWith(scope) && Object.hasOwn(SITE_FILES, path)) {
    event.respondWith(answer(event.request, path));
  }
});
