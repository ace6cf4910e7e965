// What is wrong with a spec, where the form can say it better than the server's reason would.

export function faultOf(spec) {
  const { kind, source_job_id, itemsets, group } = spec;
  return [
    kind === "recount" &&
      !source_job_id &&
      !itemsets &&
      "Choose an earlier job, or name the itemsets to count.",
    ["expand", "recommend"].includes(kind) && !source_job_id && "Choose an earlier job.",
    kind === "contrast" && !group && !spec.target && "Choose what to compare.",
    group && String(group) === String(spec.against) && "The two sides are the same.",
  ].find(Boolean);
}
