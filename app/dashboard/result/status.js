// A job without a result: under way, failed or cancelled.

import { reload } from "../core/address.js";
import { follow, get, post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { duration, plural, whole } from "../core/format.js";
import { formLink, repeatableSpec, start } from "../core/jobs.js";
import { mayWrite } from "../core/session.js";
import { explained } from "../core/wording.js";
import { action, failure } from "../widgets/states.js";

async function whyQueued() {
  const workers = (await get("workers")).data;
  if (!workers.length) return "No worker is running yet. The job starts when one does.";
  return workers.some((worker) => worker.ready)
    ? "Waiting for a free worker."
    : "The worker is compiling, which takes up to a minute on a first start.";
}

export function progressOf(job) {
  const [title, bar, note] = [h("h2"), h("progress", { "aria-label": "Progress" }), h("p.muted")];
  const promise = h("small", "You can leave this page. The job goes on.");
  const cancel = action("button", "Cancel", () => post(`jobs/${job.id}/cancel`));
  const element = h("section.card.progress", title, bar, note, promise, mayWrite() && cancel);
  function show(latest) {
    job = latest;
    promise.hidden = cancel.hidden = false;
    const { status, progress, estimated_seconds_left: left } = job;
    fill(title, status === "queued" ? "Queued" : `Running, ${Math.floor(progress * 100)}%`);
    if (progress) bar.value = progress;
    fill(note, left != null && `About ${duration(Math.max(left, 1))} left`);
    if (status === "queued")
      whyQueued().then(
        (why) => job.status === "queued" && fill(note, why),
        () => {},
      );
  }
  function lost() {
    job = { ...job, status: null };
    promise.hidden = cancel.hidden = true;
    bar.removeAttribute("value");
    fill(title, "The connection is lost");
    fill(note, "The server does not answer, so the job's state is unknown. Still trying…");
  }
  show(job);
  follow(job, show, lost).then(reload, (error) =>
    fill(element, failure(error, h("button", { onclick: reload }, "Try again"))),
  );
  return element;
}

const LIMITS = { result_limit: "Too many rows", time_limit: "Out of time", memory_limit: "Out of memory" };

export function setbackOf(job) {
  const { error } = job;
  const spec = repeatableSpec(job, job.source);
  const isCancelled = job.status === "cancelled";
  const mayPass = !LIMITS[error?.code] && error?.code !== "invalid_parameter";
  const suggested = error?.suggested_min_count;
  const retry = suggested
    ? action(
        "button.primary",
        `Run with a count of ${whole(suggested)}${error.suggested_result_count ? ` (${plural(error.suggested_result_count, "row")})` : ""}`,
        () => start({ ...spec, min_support: null, top_k: null, min_count: suggested }),
      )
    : mayPass && action("button.primary", "Run again", () => start(spec));
  return h(
    isCancelled ? "section.card" : "section.card.failed",
    h("h2", isCancelled ? "Cancelled" : (LIMITS[error.code] ?? "The job failed")),
    isCancelled ? h("p", "Nothing was kept.") : explained(error),
    mayWrite() && h(".row", retry, h("a.button", { href: formLink(spec) }, "Change the settings")),
  );
}
