// Reads the lessons and the samples. docs/writing-lessons.md has their formats.

import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import MarkdownIt from "markdown-it";

// With HTML off, markup in a lesson is text. An image would be a request that works neither offline nor in private.
const markdown = new MarkdownIt({ html: false }).disable("image");
const BLOCKS = ["setup", "starter", "solution", "wrong", "check"];
const SAMPLE_PARTS = ["about.md", "bronze.sql", "pipeline.sql", "schedules.sql"];

export async function readContent(folder) {
  const each = async (kind, read) => {
    const names = (await readdir(join(folder, kind))).filter((name) => !name.startsWith(".")).sort();
    return Promise.all(names.map((name) => read(join(folder, kind, name), name)));
  };
  return { lessons: await each("lessons", readLesson), samples: await each("samples", readSample) };
}

const plainText = (inline) =>
  inline.children.map((token) => token.content || (token.type === "softbreak" ? " " : "")).join("");

async function readLesson(path, name) {
  const tokens = markdown.parse(await readFile(path, "utf8"), {});
  const [lesson, sections] = [
    { name: name.replace(/^\d+-|\.md$/g, ""), files: [] },
    { prose: [], task: [], hint: [] },
  ];
  if (tokens[0]?.tag !== "h1" || tokens[3]?.tag !== "p")
    throw new Error(`${name} must start with a # title and a sentence.`);
  [lesson.title, lesson.summary] = [plainText(tokens[1]), plainText(tokens[4])];
  for (let [at, section] = [3, "prose"]; at < tokens.length; at++) {
    const token = tokens[at];
    const [role = "", heading = ""] = [
      token.info.split(/\s+/)[1],
      token.type === "heading_open" ? tokens[at + 1].content : "",
    ];
    if (role.startsWith("file=")) lesson.files.push([role.slice("file=".length), token.content]);
    else if (BLOCKS.includes(role)) lesson[role] = token.content;
    else if (role)
      throw new Error(`${name}, line ${token.map[0] + 1}: a block is one of ${BLOCKS.join(", ")} or file=PATH.`);
    else if (/^(Task|Hint)$/.test(heading)) [section, at] = [heading.toLowerCase(), at + 2];
    else sections[section].push(token);
  }
  for (const [section, own] of Object.entries(sections)) {
    own.filter((token) => token.type.startsWith("heading_")).forEach((token) => (token.tag = "h3"));
    lesson[section] = markdown.renderer.render(own, markdown.options, {});
  }
  const missing = [...BLOCKS.slice(1), "task", "hint"].filter((part) => !lesson[part]);
  if (missing.length > 0) throw new Error(`${name} has no ${missing.join(" and no ")}.`);
  return { setup: "", ...lesson };
}

async function readSample(folder, name) {
  const files = await readdir(folder);
  const text = (file) => readFile(join(folder, file), "utf8");
  const about = markdown.parse(await text("about.md"), {});
  const data = files.filter((file) => !SAMPLE_PARTS.includes(file)).sort();
  return {
    name,
    title: plainText(about[1]),
    summary: plainText(about[4]),
    files: await Promise.all(data.map(async (file) => [`Files/${name}/${file}`, await text(file)])),
    setup: await text("bronze.sql"),
    script: await text("pipeline.sql"),
    schedules: files.includes("schedules.sql") ? await text("schedules.sql") : "",
  };
}
