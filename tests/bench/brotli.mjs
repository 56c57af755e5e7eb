// Prints a file after Brotli at its best quality, with the largest window that browsers read.

import { readFileSync } from "node:fs";
import { brotliCompressSync, constants } from "node:zlib";

const params = {
  [constants.BROTLI_PARAM_QUALITY]: constants.BROTLI_MAX_QUALITY,
  [constants.BROTLI_PARAM_LGWIN]: constants.BROTLI_MAX_WINDOW_BITS,
};
process.stdout.write(brotliCompressSync(readFileSync(process.argv[2]), { params }));
