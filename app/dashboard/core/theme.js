// Light or dark: the system's, until the user chooses.

const system = matchMedia("(prefers-color-scheme: dark)");
const current = () => localStorage.theme ?? (system.matches ? "dark" : "light");

function apply() {
  document.documentElement.dataset.theme = current();
  dispatchEvent(new Event("theme"));
}

export function switchTheme() {
  localStorage.theme = current() === "dark" ? "light" : "dark";
  apply();
}

system.addEventListener("change", apply);
apply();
