import { call, complain, filled, onKeys, undo } from "./common.js";

const filters = document.getElementById("filters");
const rows = document.getElementById("rows");
let page = 0, shown, chosen, asked = 0;

const entries = () => [...rows.querySelectorAll("tr[data-id]")];
const open = (id) => id && (location.href = `/series/${id}`);

function choose(step) {
  const all = entries();
  const index = Math.max(0, all.findIndex((row) => row.dataset.id === chosen));
  const row = all[Math.min(all.length - 1, Math.max(0, index + step))];
  if (step) chosen = row?.dataset.id;
  for (const one of all) one.classList.toggle("chosen", one === row);
  if (step) row?.scrollIntoView({ block: "nearest" });
}

async function update() {
  const turn = ++asked;
  const { search, ...kept } = filled(filters);
  sessionStorage.filters = JSON.stringify(kept);
  try {
    const html = await (await call("/api/worklist/rows", { ...kept, search, page })).text();
    if (turn !== asked || html === shown) return;
    rows.innerHTML = shown = html; // made by a template that escapes every value
    choose(0);
  } catch (error) {
    complain(error);
  }
}

for (const [name, value] of Object.entries(JSON.parse(sessionStorage.filters ?? "{}"))) filters[name].value = value;
filters.addEventListener("submit", (event) => event.preventDefault());
filters.addEventListener("input", () => ((page = 0), update()));
rows.addEventListener("click", ({ target }) => {
  if (target.dataset.page) (page = Number(target.dataset.page)), update();
  else if (!target.matches("a")) open(target.closest("tr")?.dataset.id);
});
onKeys({
  ArrowDown: () => choose(1),
  ArrowUp: () => choose(-1),
  Enter: () => open(rows.querySelector(".chosen")?.dataset.id),
  "/": () => filters.search.focus(),
  u: () => undo(),
});
setInterval(update, 3000);
update();
