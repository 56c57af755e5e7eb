import { serveFolders } from "./static-server.mjs";

const [folder, port] = process.argv.slice(2);
if (!folder || !/^\d+$/.test(port)) {
  console.error("usage: npm run serve -- DIR PORT");
  process.exit(2);
}

try {
  const { origin } = await serveFolders({ "/": folder }, Number(port));
  console.log(`Serving ${folder} at ${origin}/`);
} catch (error) {
  console.error(`Cannot serve on port ${port}: ${error.message}`);
  process.exit(1);
}
