import { element } from "../dom.js";

/** Asks once for each origin but the site's own whether it may be fetched from. `parent` holds the dialog. */
export function askingFirst(parent: ParentNode): (url: string) => Promise<boolean> {
  const answers = new Map([[new URL(import.meta.url).origin, Promise.resolve(true)]]);
  return (url) => {
    const { origin } = new URL(url);
    const answer = answers.get(origin) ?? ask(parent, origin);
    answers.set(origin, answer);
    return answer;
  };
}

function ask(parent: ParentNode, origin: string): Promise<boolean> {
  const choice = (value: string, label: string) => element("button", { onclick: () => dialog.close(value) }, label);
  const dialog = element(
    "dialog",
    { className: "consent", ariaLabel: "Fetch from another host?" },
    element("h2", {}, "Fetch from another host?"),
    element(
      "p",
      {},
      "This script wants to read from ",
      element("b", {}, origin),
      ". That host would learn of your visit.",
    ),
    element("div", { className: "actions" }, choice("no", "Don't fetch"), choice("yes", "Allow")),
  );
  parent.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}
