// Calls to the API, the notice, forms with data-post, and the keyboard.

const notice = document.getElementById("notice");
let hiding;

export function tell(text, seconds = 6) {
  notice.textContent = text;
  notice.hidden = !text;
  clearTimeout(hiding);
  hiding = setTimeout(() => (notice.hidden = true), seconds * 1000);
}

export const complain = (error) => tell(`✕ ${error.message[0].toUpperCase()}${error.message.slice(1)}.`, 15);

export function tellNextPage(text, seconds = 6) {
  sessionStorage.notice = JSON.stringify([text, seconds]);
}

export async function call(url, body) {
  const raw = body instanceof Blob;
  const options = body && {
    method: "POST",
    headers: { "X-Requested-With": "qcnode", "Content-Type": raw ? "application/octet-stream" : "application/json" },
    body: raw ? body : JSON.stringify(body),
  };
  const response = await fetch(url, options).catch(() => {
    throw new Error("the node does not answer");
  });
  if (response.status === 401) location.reload();
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: `the node answered ${response.status}` }));
  throw Object.assign(new Error(error), { status: response.status });
}

export const filled = (form) => Object.fromEntries([...new FormData(form)].filter(([, value]) => value));

export function onKeys(actions) {
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target.matches("select, input:not([type=checkbox])")) {
      if (!["Enter", "Escape"].includes(event.key)) return;
      event.preventDefault();
      setTimeout(() => event.target.blur());
    } else if (!(event.key === "Enter" && event.target.matches("a, button"))) {
      const action = actions[event.key.length === 1 ? event.key.toLowerCase() : event.key];
      if (!action || (event.repeat && !event.key.startsWith("Arrow"))) return;
      event.preventDefault();
      action();
    }
  });
}

export async function undo(last = JSON.parse(sessionStorage.lastVerdict ?? "null")) {
  if (!last) return tell("There is no verdict to undo.");
  try {
    await call(`/api/series/${last.series}/undo`, { report_id: last.report });
    delete sessionStorage.lastVerdict;
    tellNextPage("The verdict was taken back.");
    location.href = `/series/${last.series}`;
  } catch (error) {
    complain(error);
  }
}

document.addEventListener("submit", async (event) => {
  const { post, ask } = event.target.dataset;
  if (!post) return;
  event.preventDefault();
  if (ask && !confirm(ask)) return;
  try {
    const answer = await (await call(post, filled(event.target))).json();
    if (answer?.message) return tell(`✓ ${answer.message}.`);
    if (answer?.token) tellNextPage(`Copy it now, it is shown only once: ${answer.token}`, 300);
    location.reload();
  } catch (error) {
    complain(error);
  }
});

async function refresh() {
  try {
    const page = new DOMParser().parseFromString(await (await call(location.href)).text(), "text/html");
    const fresh = page.querySelector("main[data-refresh]");
    if (!fresh) return location.reload();
    document.querySelector("main").replaceWith(fresh);
  } catch (error) {
    complain(error);
  }
}

if (document.querySelector("main[data-refresh]")) setInterval(refresh, 5000);
if (sessionStorage.notice) tell(...JSON.parse(sessionStorage.notice));
delete sessionStorage.notice;
