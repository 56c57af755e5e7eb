import { once } from "node:events";
import { createServer } from "node:http";
import sirv from "sirv";

/** Serves each folder at its URL prefix, which starts and ends with "/", on the loopback address alone. */
export async function serveFolders(foldersByPrefix, port) {
  const mounts = Object.entries(foldersByPrefix)
    // In `dev` mode files are looked up on each request, so a rebuild shows at once.
    .map(([prefix, folder]) => ({ prefix, serveFile: sirv(folder, { dev: true, etag: true }) }))
    .sort((a, b) => b.prefix.length - a.prefix.length);

  const server = createServer((request, response) => {
    const mount = mounts.find(({ prefix }) => request.url.startsWith(prefix));
    if (!mount) return response.writeHead(404).end();
    request.url = request.url.slice(mount.prefix.length - 1);
    // So that a page of another origin can embed the playground.
    response.setHeader("Access-Control-Allow-Origin", "*");
    mount.serveFile(request, response);
  });
  await once(server.listen(port, "127.0.0.1"), "listening");

  return {
    origin: `http://127.0.0.1:${server.address().port}`,
    async close() {
      if (!server.listening) return;
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}
