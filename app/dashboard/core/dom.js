// Builds elements. Strings only ever become text nodes, so a user's text cannot become markup.

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function build(element, classes, contents) {
  const attributes = contents[0]?.constructor === Object ? contents.shift() : {};
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("aria-")) element.setAttribute(name, value);
    else if (value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(contents));
  return element;
}

/** `h("a.button", { href }, "Text", child)`. Attributes are optional, and false or null children are skipped. */
export function h(selector, ...contents) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag || "div"), classes, contents);
}

export function svg(selector, ...contents) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, contents);
}

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
  return element;
}

let ids = 0;
export const newId = () => `id-${++ids}`;

/** As `fill`, but the focus goes back to the new element with the same `data-focus`. */
export function refill(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement.dataset.focus;
  fill(element, ...children);
  if (focused) element.querySelector(`[data-focus="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
  return element;
}

let press = null;
// An open <select> keeps the release to itself.
addEventListener(
  "pointerdown",
  ({ target }) => target.closest("select") || (press ??= Promise.withResolvers()),
  true,
);
for (const type of ["pointerup", "pointercancel", "contextmenu", "blur"])
  addEventListener(type, () => {
    if (press) setTimeout(press.resolve);
    press = null;
  });

/** A button that is replaced while it is held down never gets its click, so redrawing waits for this. */
export const released = () => press?.promise;
