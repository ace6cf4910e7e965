// Loading, empty and error states, and buttons that wait for the server.

import { fill, h, refill, released } from "../core/dom.js";
import { explained, markFaulty } from "../core/wording.js";

const wasLeft = (error) => error.name === "AbortError";

const isOwnFault = ({ status, code }) => status === 422 || code === "invalid_parameter"; // no retry mends it

const loading = (text = "Loading") => h(".loading", { role: "status" }, h("span.spinner"), `${text}…`);

export const empty = (title, ...rest) => h(".empty", h("strong", title), ...rest);

export const notice = (tone, ...contents) =>
  h(`.notice.${tone}`, { role: tone === "bad" && "alert" }, ...contents);

export const failure = (error, ...remedies) => notice("bad", explained(error), h(".row", remedies));

/** Shows what `load` resolves to. `refresh()` loads again, and keeps the old content, dimmed, meanwhile. */
export function region(
  load,
  { waiting, onFailure = (error, retry) => failure(error, !isOwnFault(error) && retry) } = {},
) {
  const element = h(".region", loading(waiting));
  let latest = 0;
  element.refresh = async () => {
    const turn = ++latest;
    element.ariaBusy = "true";
    const retry = h("button", { type: "button", onclick: element.refresh }, "Try again");
    const isLatest = () => turn === latest;
    const content = await load(isLatest).catch(async (error) => {
      await released();
      return !wasLeft(error) && isLatest() && onFailure(error, retry);
    });
    await released();
    if (!isLatest()) return;
    refill(element, content).ariaBusy = "false";
  };
  element.refresh();
  return element;
}

export function toast(error) {
  document.querySelector(".toast")?.remove();
  const element = h(
    ".toast",
    { popover: "auto" },
    failure(error, h("button", { onclick: () => element.remove() }, "Dismiss")),
  );
  document.body.append(element);
  element.showPopover();
}

/** Runs `work` with `button` marked busy, and not twice at once. */
export async function busy(button, work, onFailure = toast) {
  if (button.ariaBusy === "true") return;
  button.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    if (!wasLeft(error)) onFailure(error);
  } finally {
    button.ariaBusy = "false";
  }
}

export function action(selector, contents, work) {
  const button = h(selector, { type: "button", onclick: () => busy(button, work) }, contents);
  return button;
}

/** A form whose errors appear above its submit button, which `layOut` places. */
export function form(label, work, layOut) {
  const [button, error] = [h("button.primary", label), h(".form-error")];
  function onsubmit(event) {
    event.preventDefault();
    fill(error);
    markFaulty(element);
    busy(button, work, (problem) => {
      markFaulty(element, problem.parameters);
      fill(error, failure(problem)).scrollIntoView({ block: "nearest" });
    });
  }
  // The browser cannot point at a wrong field inside a closed section.
  const element = h("form.stack", { onsubmit }, layOut(button, error));
  element.addEventListener(
    "invalid",
    (event) => event.target.closest("details")?.setAttribute("open", ""),
    true,
  );
  return element;
}
