// What the playground's Rust asks of the browser.

export { fit, makeMovable, reveal, standaloneSvg, zoom } from "./app/canvas.js";
export { askingFirst } from "./app/consent.js";
export { droppedFiles } from "./app/dropped.js";
export { askToPersist, keepOffline, update } from "./app/offline.js";
export { deleteSave, getSave, putSave } from "./app/saves.js";
export { createEditor } from "./editor.js";
