import type { Reply } from "../engine/mlv_engine.js";

export async function httpGet(url: string, range: string | undefined, redirect: RequestRedirect): Promise<Reply> {
  // The cache would make the ranges of one file wait for each other, and would keep a key in a query string on disk.
  const cache = range || url.includes("?") ? "no-store" : "no-cache";
  const headers = range ? { range } : undefined;
  const attempt = () => fetch(url, { cache, redirect, credentials: "omit", headers }).catch(() => {});

  let response = await attempt();
  if (!response) {
    // The browser's own error may quote the address, with its key.
    if (redirect === "error" || !(await isAnswering(url))) {
      throw new Error("the host did not answer, or the browser blocked the request");
    }
    // A dropped connection must not pass for a hidden 404, which would end a table's log early.
    response = await attempt();
  }
  if (!response) return { status: 0, body: new Uint8Array(), headers: "{}" };
  const body = new Uint8Array(await response.arrayBuffer());
  return { status: response.status, body, headers: JSON.stringify(Object.fromEntries(response.headers)) };
}

/** A refusal by CORS looks like a network failure, except to a request that does not ask to read the answer. */
async function isAnswering(url: string): Promise<boolean> {
  const download = new AbortController();
  try {
    await fetch(url, { mode: "no-cors", cache: "no-store", credentials: "omit", signal: download.signal });
    return true;
  } catch {
    return false;
  } finally {
    download.abort();
  }
}
