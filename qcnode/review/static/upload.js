import { call } from "./common.js";

const drop = document.getElementById("drop");
const progress = document.getElementById("progress");
const refusals = document.getElementById("refused");

function refuse(name, why) {
  refusals.append(Object.assign(document.createElement("li"), { textContent: `✕ ${name}: ${why}` }));
}

async function upload(files) {
  let stored = 0;
  refusals.replaceChildren();
  for (const [index, file] of files.entries()) {
    progress.textContent = `Sending file ${index + 1} of ${files.length}…`;
    try {
      const taken = await (await call("/api/upload", file)).json();
      stored += taken.stored.length;
      for (const [name, why] of taken.refused) refuse(name || file.name, why);
    } catch (error) {
      refuse(file.name, error.message);
    }
  }
  progress.textContent = stored ? `✓ Images stored: ${stored}. They are analysed once they are complete.` : "Nothing was stored.";
}

drop.querySelector("input").addEventListener("change", ({ target }) => upload([...target.files]));
drop.addEventListener("dragover", (event) => event.preventDefault());
drop.addEventListener("drop", (event) => (event.preventDefault(), upload([...event.dataTransfer.files])));
