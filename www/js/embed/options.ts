// What an element's attributes and children say.

function dedented(text: string): string {
  const lines = text
    .replace(/^\s*\n/, "")
    .trimEnd()
    .split("\n");
  const indent = Math.min(...lines.filter((line) => line.trim()).map((line) => line.search(/\S/)));
  return lines.map((line) => line.slice(indent)).join("\n");
}

/** The SQL that is shown, or else the hidden set-up. */
export function textOf(element: Element, isSetup: boolean): string {
  const isWanted = (node: Node) =>
    node instanceof Element
      ? !node.hasAttribute("data-file") && node.hasAttribute("data-setup") === isSetup
      : !isSetup && node instanceof Text;
  const texts = [...element.childNodes].filter(isWanted).map((node) => dedented(node.textContent ?? ""));
  return texts.filter(Boolean).join("\n");
}

/** Files that are written out in the element, by their paths in the lake. */
export function inlineFiles(element: Element): [string, string][] {
  const file = (child: Element): [string, string] => [
    child.getAttribute("data-file") ?? "",
    `${dedented(child.textContent)}\n`,
  ];
  return [...element.querySelectorAll("[data-file]")].map(file);
}

export function wordsOf(element: Element, attribute: string): string[] {
  return (
    element
      .getAttribute(attribute)
      ?.split(/[\s,]+/)
      .filter(Boolean) ?? []
  );
}

/** The files that `data` lists, each as `address` or `Files/path=address`. */
export function linkedFiles(element: Element): [string, string][] {
  return wordsOf(element, "data").map((word) => {
    const [, path, address = word] = /^(Files\/[^=]+)=(.+)$/.exec(word) ?? [];
    const name = new URL(address, document.baseURI).pathname.split("/").pop() ?? "";
    return [path ?? `Files/${decodeURIComponent(name)}`, address];
  });
}
