// Filled in by tools/build.mjs.

declare const MLV_BUILD_ID: string;
declare const MLV_ENGINE_BYTES: number;

/** The same in every file of one build. */
export const BUILD_ID = MLV_BUILD_ID;
/** The size of the engine's wasm, which a compressed answer's headers do not give. */
export const ENGINE_BYTES = MLV_ENGINE_BYTES;
