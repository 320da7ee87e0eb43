import { call, complain, filled, onKeys, tellNextPage, undo } from "./common.js";

const form = document.getElementById("verdict");
const series = Number(form.closest("main").dataset.series);
const report = Number(form.dataset.report);
let busy = false;

async function next() {
  const skipped = [...JSON.parse(sessionStorage.skipped ?? "[]"), series];
  const filters = { ...JSON.parse(sessionStorage.filters ?? "{}"), state: "open" };
  const waiting = (await (await call("/api/worklist", filters)).json()).series;
  const following = waiting.find((one) => !skipped.includes(one.id));
  sessionStorage.skipped = JSON.stringify(following ? skipped.filter((id) => waiting.some((one) => one.id === id)) : []);
  location.href = following ? `/series/${following.id}` : "/";
}

async function judge(faulty) {
  if (busy) return;
  busy = true;
  const rejected = new FormData(form).getAll("rejected");
  const decision = { ...filled(form), rejected, key_object: form.key_object.checked, faulty, report_id: report };
  try {
    const { report_id } = await (await call(`/api/series/${series}/verdict`, decision)).json();
    sessionStorage.lastVerdict = JSON.stringify({ series, report: report_id });
    tellNextPage(`${faulty ? "■ Fault confirmed" : "✓ No fault"}. Press U to undo.`);
    await next();
  } catch (error) {
    busy = false;
    if (error.status !== 409) return complain(error);
    tellNextPage(`✕ Your verdict was not kept: ${error.message}. This is how it stands now.`, 20);
    sessionStorage.draft = JSON.stringify({ series, comment: form.comment.value });
    location.reload();
  }
}

const buttons = {
  confirm: () => judge(true),
  dismiss: () => judge(false),
  skip: () => next().catch(complain),
  undo: () => undo("reviewed" in form.dataset ? { series, report } : undefined),
};
for (const [id, action] of Object.entries(buttons)) document.getElementById(id).addEventListener("click", action);
form.addEventListener("submit", (event) => event.preventDefault());

const draft = JSON.parse(sessionStorage.draft ?? "null");
if (draft?.series === series && draft.comment) form.comment.value = draft.comment;
delete sessionStorage.draft;

const boxes = [...document.querySelectorAll("[name=rejected]")];
onKeys({
  c: buttons.confirm,
  d: buttons.dismiss,
  n: buttons.skip,
  u: buttons.undo,
  a: () => form.anatomy.focus(),
  w: () => form.contrast.focus(),
  m: () => form.comment.focus(),
  k: () => form.key_object.click(),
  ...Object.fromEntries(boxes.map((box, at) => [at + 1, () => box.click()])),
});
