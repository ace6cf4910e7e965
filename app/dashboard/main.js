// Shows the page that the address names, under the top bar.

import { here, keep, kept, link, reload } from "./core/address.js";
import { leavePage, leaving } from "./core/api.js";
import { fill, h } from "./core/dom.js";
import { forget, resume, signIn, signOut, workspace } from "./core/session.js";
import { switchTheme } from "./core/theme.js";
import { boundsPage } from "./pages/bounds.js";
import { datasetPage } from "./pages/dataset.js";
import { homePage } from "./pages/home.js";
import { importPage } from "./pages/import.js";
import { jobPage } from "./pages/job.js";
import { jobsPage } from "./pages/jobs.js";
import { newJobPage } from "./pages/new-job.js";
import { signInPage } from "./pages/sign-in.js";
import { entry, menu } from "./widgets/overlays.js";
import { action, empty, failure, region } from "./widgets/states.js";

const PAGES = [
  [/^$/, homePage],
  [/^import$/, importPage],
  [/^datasets\/(\w+)$/, datasetPage],
  [/^datasets\/(\w+)\/new$/, newJobPage],
  [/^jobs$/, jobsPage],
  [/^jobs\/(\w+)$/, jobPage],
  [/^bounds$/, boundsPage],
];

const [bar, main] = ["bar", "page"].map((id) => document.getElementById(id));
const home = () => h("a.button", { href: link("") }, "Go to the datasets");

function drawBar(path) {
  const section = path.match(/^(jobs|bounds)/)?.[0] ?? "";
  const tab = (text, to) => h("a", { href: link(to), "aria-current": to === section ? "page" : null }, text);
  const account = () => [
    h("p.muted", workspace.role === "write" ? "This key may read and write." : "This key may only read."),
    action("button", entry("Sign out"), () => signOut().then(reload)),
  ];
  fill(
    bar,
    h("a.brand", { href: link("") }, h("img", { src: "assets/icon.svg", alt: "" }), "Itemsmith"),
    h(
      "nav",
      { "aria-label": "Main" },
      workspace && [tab("Datasets", ""), tab("Jobs", "jobs"), tab("Bounds", "bounds")],
      h("a", { href: "docs" }, "API"),
    ),
    h("button.quiet.theme", {
      onclick: switchTheme,
      "aria-label": "Switch between light and dark",
      title: "Light or dark",
    }),
    workspace && menu(workspace.name, account, "button.quiet"),
  );
}

/** Resolves to why the link of `itemsmith serve` did not work, if that is how the user came. */
async function useSignInLink() {
  const token = here().path.match(/^sign-in\/(\w+)$/)?.[1];
  if (!token) return null;
  // After any other failure the link stays in the address, to be tried again.
  const refusal = await signIn(token).catch((error) =>
    error.status === 401
      ? "That link has been used already, or is over a day old. Sign in with your key."
      : Promise.reject(error),
  );
  history.replaceState(null, "", link(""));
  return refusal;
}

async function currentPage() {
  const refusal = await useSignInLink();
  await resume();
  const { path, query } = here();
  drawBar(path);
  if (!workspace) return signInPage(refusal);
  const [pattern, page] = PAGES.find(([each]) => each.test(path)) ?? [];
  return page ? page(query, path.match(pattern)[1]) : empty("There is no such page", home());
}

/** A page fills as its requests are answered, so the old place may come within reach only later. */
function returnTo(top) {
  const growth = new ResizeObserver(() => scrollTo(0, top));
  growth.observe(main);
  const signal = leaving();
  for (const type of ["wheel", "pointerdown", "keydown"])
    addEventListener(type, () => growth.disconnect(), { signal });
  signal.addEventListener("abort", () => growth.disconnect());
}

function show() {
  leavePage();
  fill(
    main,
    region(currentPage, {
      onFailure: (error, retry) => failure(error, error.status === 404 ? home() : retry),
    }),
  );
  scrollTo(0, 0);
  if (kept().top) returnTo(kept().top);
}

history.scrollRestoration = "manual";
addEventListener("click", () => keep({ top: scrollY }), true);
addEventListener("hashchange", () => {
  show();
  main.focus({ preventScroll: true });
});
addEventListener("signed-out", () => {
  if (!workspace) return;
  forget();
  reload();
});
show();
